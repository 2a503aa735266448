#include "schema/manifest/manifest.h"

#include <absl/strings/match.h>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "schema/manifest/bodies.h"
#include "schema/manifest/digest.h"
#include "schema/manifest/host_fields.h"

namespace berth::schema {
namespace {

struct ObjectType {
  std::string_view api_version;
  std::string_view kind;
};

// "PodList" holds Pods; a plain "List" says nothing about its items.
ObjectType TypeOfItems(ObjectType list) {
  if (list.kind == "List" || !list.kind.ends_with("List")) return {};
  return {list.api_version, list.kind.substr(0, list.kind.size() - 4)};
}

bool IsObjectList(const Value& value) {
  if (value.is_array() || value["items"].is_array()) return true;
  return value["kind"].text.ends_with("List") && value["metadata"]["name"].is_null();
}

const NameForm& NameFormOf(std::string_view kind) {
  if (FamilyOf(kind) != Family::kPolicies) return kDnsSubdomain;
  if (kind == "Namespace" || kind == "Service") return kDnsLabel;
  return IsOneOf(kind, "PriorityClass RuntimeClass StorageClass CSINode ConfigMap Secret") ? kDnsSubdomain
                                                                                           : kPathSegment;
}

Strictness StrictnessOf(const ReadOptions& options) {
  if (options.stored) return options.accepted ? Strictness::kAccepted : Strictness::kStored;
  return options.strict ? Strictness::kStrict : Strictness::kWarn;
}

// "; did you mean Pod?", if `word` looks like a kind that berth interprets.
std::string InterpretedKindLike(std::string_view word) {
  for (const Kind& known : KnownKinds()) {
    if (known.body == fb::Body::NONE || known.has_group_in_name()) continue;
    if (std::string hint = Suggestion(word, known.kind); !hint.empty()) return hint;
  }
  return {};
}

// The same for any known kind in the wrong case or in the plural, and for any slip of Secret. Other slips are not
// looked for, since Kubernetes has kinds that berth does not know, and some of them are spelt much like those it does.
std::string KnownKindLike(std::string_view word) {
  for (const Kind& known : KnownKinds()) {
    if (known.has_group_in_name()) continue;
    if (absl::EqualsIgnoreCase(ToAbsl(word), ToAbsl(known.name())) ||
        absl::EqualsIgnoreCase(ToAbsl(word), ToAbsl(known.plural))) {
      return Cat("; did you mean ", known.name(), "?");
    }
  }
  return Suggestion(word, "Secret");
}

bool MayHoldSecrets(const Value& value, ObjectType implied) {
  const std::string_view kind = value["kind"].text.empty() ? implied.kind : value["kind"].text;
  return absl::StartsWithIgnoreCase(ToAbsl(kind), "secret") || LooksLike(kind, "Secret") ||
         !value["stringData"].is_null();
}

// An API server checks generateName as a name that may end in '-', and makes names from its first 58 bytes.
bool IsNamePrefix(std::string_view prefix, const NameForm& form) {
  if (form.accepts(Cat(prefix, "x"))) return true;
  const std::string whole = prefix.ends_with('-') ? Cat(prefix.substr(0, prefix.size() - 1), "x") : std::string(prefix);
  return form.accepts(whole) && form.accepts(Cat(prefix.substr(0, 58), "x"));
}

// These kinds put their name into a label or a host name of what they make, where there is room for only 63 bytes.
void CheckNameFitsChildren(std::string_view kind, const Value& manifest, Checker& checker) {
  const Value& name = manifest["metadata"]["name"];
  const Value& spec = manifest["spec"];
  if (name.text.empty()) return;
  if (kind == "StatefulSet") checker.Name(name, kDnsLabel);
  if (kind == "CronJob" && name.text.size() > 52) checker.Fail(name, "must be at most 52 bytes in a CronJob");
  if (kind != "Job") return;
  if (name.text.size() > 63 && !spec["manualSelector"].is_true())
    checker.Fail(name, "must be at most 63 bytes in a Job");
  const int64_t completions =
      spec["completionMode"].text == "Indexed" ? checker.Integer(spec["completions"]).value_or(0) : 0;
  if (const std::string host = Cat(name.text, "-", completions - 1); completions > 0 && !kDnsLabel.accepts(host)) {
    checker.Fail(name, Cat("would give a pod the host name ", Quote(host), ", which is not ", kDnsLabel.description));
  }
}

class ManifestReader {
 public:
  ManifestReader(const ReadOptions& options, const ManifestTaker& take)
      : options_(options), take_(take), checker_(options.source, StrictnessOf(options)), mapper_(checker_) {}

  absl::Status Read(const Document& document) {
    if (!document.root.is_null()) {
      ReadObjectOrList(document, document.root, TypeOfItems({document.list_api_version, document.list_kind}));
    }
    return checker_.status();
  }

  ReadSummary TakeSummary() { return {checker_.TakeWarnings(), skipped_secrets_}; }

 private:
  void ReadObjectOrList(const Document& document, const Value& value, ObjectType implied) {
    checker_.Begin(document, value);
    if (MayHoldSecrets(value, implied)) checker_.Conceal();
    if (value["kind"].repeated)
      return checker_.FailKey(value["kind"], "given twice; is a \"---\" missing between two objects?");
    if (!IsObjectList(value)) return ReadObject(document, value, implied);
    if (value["items"].repeated) return checker_.FailKey(value["items"], "given twice");
    const ObjectType of_items = TypeOfItems({value["apiVersion"].text, value["kind"].text});
    for (const Value& item : value.is_array() ? value : checker_.List(value["items"])) {
      if (checker_.ok() && !item.is_null()) ReadObjectOrList(document, item, of_items);
    }
  }

  void ReadObject(const Document& document, const Value& manifest, ObjectType implied) {
    if (!manifest.is_object())
      return checker_.Fail(manifest, "expected a Kubernetes object: a mapping with apiVersion and kind");
    const ObjectType type = {TypeField(manifest, "apiVersion", kApiVersion, implied.api_version),
                             TypeField(manifest, "kind", kKindName, implied.kind)};
    if (!checker_.ok()) return;
    auto object = std::make_unique<fb::ObjectT>();
    object->kind = CanonicalKind(type.api_version, type.kind);
    const Value& metadata = manifest["metadata"];
    std::string_view namespace_name;
    if (IsNamespaced(object->kind))
      namespace_name = metadata["namespace"].text.empty() ? DefaultNamespace() : metadata["namespace"].text;
    checker_.SetSubject(type.kind, namespace_name,
                        metadata[metadata["name"].text.empty() ? "generateName" : "name"].text);
    if (object->kind == "Secret" && !options_.keep_secrets && !options_.stored) {
      ++skipped_secrets_;
      return checker_.Warn(manifest, "skipped: Secrets are stored only on request");
    }
    CheckType(manifest, type, object->kind);
    if (document.repeats_keys) checker_.WarnOfRepeatedKeys(manifest);
    ReadMetadata(manifest, namespace_name, *object);
    if (!checker_.ok()) return;
    if (checker_.Forgives([&] { ReadBody(type.api_version, manifest, mapper_, *object); })) {
      // The first release took a null amount for an absent one, and so accepted `limits: {cpu: null}` beside a request.
      mapper_.set_null_amounts_are_absent(true);
      ReadBody(type.api_version, manifest, mapper_, *object);
      mapper_.set_null_amounts_are_absent(false);
    }
    if (checker_.ok() && !checker_.stored()) {
      CheckNameFitsChildren(object->kind, manifest, checker_);
      CheckHostFields(object->kind, manifest, checker_);
    }
    if (checker_.ok()) Add(manifest, type, std::move(object));
  }

  std::string_view DefaultNamespace() const {
    return options_.default_namespace.empty() ? std::string_view("default") : options_.default_namespace;
  }

  std::string_view TypeField(const Value& manifest, std::string_view key, const NameForm& form,
                             std::string_view implied) {
    if (const std::string_view given = checker_.Name(manifest[key], form); !given.empty()) return given;
    if (implied.empty()) {
      NoteMisspelling(manifest, key);
      checker_.Require(manifest, key);
    } else if (!form.accepts(implied)) {
      checker_.Fail(manifest, key, Cat("the list's ", Quote(implied), " is not ", form.description));
    }
    return implied;
  }

  void NoteMisspelling(const Value& mapping, std::string_view key) {
    for (const Value& member : mapping) {
      if (member.key != key && LooksLike(member.key, key)) checker_.NoteNearMiss(member, Suggestion(member.key, key));
    }
  }

  // After a slip in the kind or the apiVersion, a workload would be kept and never scheduled, and a Secret would be
  // stored without being asked for.
  void CheckType(const Value& manifest, ObjectType type, std::string_view canonical_kind) {
    if (type.kind == "KubeSchedulerConfiguration") {
      return checker_.Fail(manifest, "is not a manifest; pass it as the scheduler's configuration (--config)");
    }
    const std::string_view current = CurrentApiVersion(canonical_kind);
    if (current == type.api_version) return;
    const std::string_view group = ApiGroupOf(type.api_version);
    // The groups of custom resources have a dot, and may reuse the names of Kubernetes' kinds.
    const bool custom = canonical_kind != type.kind && group.find('.') != std::string_view::npos;
    const Kind* known = FindKind(type.kind);
    if (known && (known->body != fb::Body::NONE || (known->kind == "Secret" && !checker_.stored()))) {
      const bool former = group == "extensions" && IsOneOf(type.kind, "Deployment ReplicaSet DaemonSet");
      if (custom || former || (!group.empty() && group == ApiGroupOf(current))) return;
      checker_.Fail(manifest, "apiVersion",
                    Cat("there is no ", type.kind, " in ", type.api_version, "; use ", CurrentApiVersion(type.kind)));
    } else if (type.kind == "PodGroup") {
      if (FindKind(canonical_kind) != nullptr) return;
      checker_.Warn(manifest["apiVersion"], "is not a PodGroup dialect that berth knows; the object is only kept");
    } else if (canonical_kind == "ResourceFlavor.kueue.x-k8s.io") {
      for (const Value& member : manifest["spec"])
        checker_.Warn(member, "is not honoured: a pod may go to any node, whatever its queue's flavors");
    } else if (!known && type.kind != "ResourceClass") {  // No slip for ResourceClaim: Kubernetes had it until 1.30.
      std::string hint = canonical_kind == type.kind ? InterpretedKindLike(type.kind) : "";
      if (hint.empty() && !checker_.stored()) {
        if (!custom) hint = KnownKindLike(type.kind);
        if (hint.empty() && FindKind(Cat("PodGroup.", group))) hint = Suggestion(type.kind, "PodGroup");
      }
      if (!hint.empty()) checker_.Fail(manifest, "kind", Cat(Quote(type.kind), " is not a kind", hint));
    }
  }

  void ReadMetadata(const Value& manifest, std::string_view namespace_name, fb::ObjectT& object) {
    const Value& from = manifest["metadata"];
    if (from.is_null()) NoteMisspelling(manifest, "metadata");
    object.metadata = std::make_unique<fb::ObjectMetaT>();
    fb::ObjectMetaT& metadata = *object.metadata;
    mapper_.Read("ObjectMeta", from, metadata);
    metadata.namespace_name = namespace_name;
    if (!namespace_name.empty() && !kDnsLabel.accepts(namespace_name)) {
      checker_.Fail(manifest, "metadata.namespace", Cat(Quote(namespace_name), " is not ", kDnsLabel.description));
    }
    const NameForm& form = checker_.accepted() ? kPathSegment : NameFormOf(object.kind);
    if (!metadata.name.empty() || metadata.generate_name.empty()) {
      checker_.Name(checker_.Require(manifest, "metadata.name"), form);
    } else if (!IsNamePrefix(metadata.generate_name, form)) {
      checker_.Fail(from["generateName"], Cat(Quote(metadata.generate_name), " does not begin ", form.description));
    }
  }

  void Add(const Value& manifest, ObjectType type, std::unique_ptr<fb::ObjectT> object) {
    WriteManifest(manifest, type);
    if (json_.size() > kMaxObjectBytes) return checker_.Fail(manifest, TooLargeCause());
    if (++count_ > kMaxObjects) return checker_.Fail(manifest, TooManyCause());
    if (object->body.type == fb::Body::NONE) object->metadata->annotations = Labels();
    object->digest = DigestOf(type.api_version, type.kind, manifest);
    const Value& status = manifest["status"];
    take_({std::move(object), json_, !status.is_null() && !(status.is_object() && status.size == 0),
           checker_.PositionOfObject()});
  }

  void WriteManifest(const Value& manifest, ObjectType type) {
    json_.assign(R"({"apiVersion":")").append(type.api_version).append(R"(","kind":")").append(type.kind) += '"';
    for (const Value& member : manifest) {
      if (member.key == "apiVersion" || member.key == "kind") continue;
      AppendQuoted(member.key, json_ += ',');
      AppendJson(member, json_ += ':');
    }
    json_ += '}';
  }

  const ReadOptions& options_;
  const ManifestTaker& take_;
  Checker checker_;
  Mapper mapper_;
  size_t count_ = 0;
  int skipped_secrets_ = 0;
  // Reused, so that each manifest's copy has no spare capacity.
  std::string json_;
};

}  // namespace

absl::StatusOr<ReadSummary> ForEachManifest(std::string_view text, const ReadOptions& options,
                                            const ManifestTaker& take) {
  ManifestReader reader(options, take);
  const auto visit = [&](const Document& document) { return reader.Read(document); };
  BERTH_RETURN_IF_ERROR(ReadDocuments({text, options.source, true, visit}));
  return reader.TakeSummary();
}

absl::StatusOr<Manifest> ReadManifest(const Json& object, const ReadOptions& options) {
  Manifest result;
  const ManifestTaker take = [&](Manifest manifest) { result = std::move(manifest); };
  ManifestReader reader(options, take);
  BERTH_RETURN_IF_ERROR(VisitAsDocument(object, options.source, [&](const Document& document) {
    const bool one = !document.root.is_null() && !IsObjectList(document.root);
    return one ? reader.Read(document) : ErrorAt(options.source, {}, "expected one Kubernetes object");
  }));
  if (!result.object) return ErrorAt(options.source, {}, "Secrets are stored only on request");
  return result;
}

absl::StatusOr<ReadResult> ReadManifests(std::string_view text, const ReadOptions& options) {
  ReadResult result;
  const auto take = [&](Manifest manifest) { result.manifests.push_back(std::move(manifest)); };
  BERTH_ASSIGN_OR_RETURN(ReadSummary summary, ForEachManifest(text, options, take));
  result.warnings = std::move(summary.warnings);
  return result;
}

}  // namespace berth::schema

#include <absl/hash/hash.h>

#include "engine/api/batch_contents.h"
#include "schema/base/limits.h"
#include "schema/base/status_macros.h"
#include "schema/flat.h"
#include "schema/json/documents.h"
#include "schema/kinds.h"

namespace berth {
namespace {

using Verb = BatchContents::Rollout::Verb;

void Add(Batch& batch, BatchContents::Change change) { BatchContents::Of(batch).changes.push_back(std::move(change)); }

// It has nothing but white space and a byte order mark, in any encoding.
bool IsBlank(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_not_of(" \t\r\n\0\xef\xbb\xbf\xfe\xff"sv) == std::string_view::npos;
}

// For the changes from `first` on, which have come from the last source.
void WarnOfRepeats(BatchContents& contents, size_t first) {
  constexpr size_t kMostWarnings = 100;
  const auto manifest_at = [&](size_t index) -> const schema::Manifest& {
    return std::get<BatchContents::Apply>(contents.changes[index]).manifest;
  };
  for (size_t index = first; index < contents.changes.size(); ++index) {
    const schema::Manifest& manifest = manifest_at(index);
    const fb::ObjectMetaT& metadata = *manifest.object->metadata;
    if (metadata.name.empty()) continue;
    const BatchContents::Mention here{static_cast<uint32_t>(index), static_cast<uint32_t>(contents.sources.size() - 1)};
    const auto [entry, added] = contents.mentions.try_emplace(
        absl::HashOf(manifest.object->kind, metadata.namespace_name, metadata.name), here);
    const BatchContents::Mention before = std::exchange(entry->second, here);
    if (added || contents.warnings.size() >= kMostWarnings || RefOf(manifest_at(before.change)) != RefOf(manifest))
      continue;
    contents.warnings.push_back(Cat(
        schema::PlaceIn(contents.sources.back(), manifest.position), ": ", Describe(RefOf(manifest)),
        " was given before, at ", schema::PlaceIn(contents.sources[before.source], manifest_at(before.change).position),
        "; the last one counts"));
  }
}

}  // namespace

BatchContents& BatchContents::Of(Batch& batch) {
  if (batch.contents_ == nullptr) batch.contents_ = std::make_unique<BatchContents>();
  return *batch.contents_;
}

void AddManifest(Batch& batch, schema::Manifest manifest) {
  BatchContents::Of(batch).changes.emplace_back(BatchContents::Apply{std::move(manifest)});
}

std::string Describe(const ObjectRef& ref) {
  return Cat(ref.kind, " ", ref.namespace_name, ref.namespace_name.empty() ? "" : "/", ref.name);
}

std::string ManifestKeyOf(const ObjectRef& ref) { return Cat(ref.kind, "/", ref.namespace_name, "/", ref.name); }

ObjectRef RefOfManifestKey(std::string_view key) {
  const auto [kind, path] = SplitKey(key);
  const auto [namespace_name, name] = SplitKey(path);
  return {std::string(kind), std::string(namespace_name), std::string(name)};
}

absl::StatusOr<schema::Manifest> ReadStored(const ObjectRef& ref, std::string_view json) {
  BERTH_ASSIGN_OR_RETURN(schema::ReadResult read, schema::ReadManifests(json, {.source = "the stored manifest",
                                                                               .default_namespace = ref.namespace_name,
                                                                               .stored = true}));
  if (read.manifests.size() != 1 || read.manifests[0].object->kind != ref.kind) {
    return absl::InvalidArgumentError(Cat("the stored manifest of ", Describe(ref), " holds something else"));
  }
  read.manifests[0].object->metadata->name = ref.name;
  // The first release gave a namespace to queues that have none.
  if (RefOf(read.manifests[0]) != ref && schema::IsNamespaced(ref.kind)) {
    return absl::InvalidArgumentError(Cat("the stored manifest of ", Describe(ref), " is of another namespace"));
  }
  return std::move(read.manifests[0]);
}

Batch::Batch() = default;
// A batch that has been moved from is empty, and can be used again.
Batch::Batch(Batch&& other) noexcept = default;
Batch& Batch::operator=(Batch&& other) noexcept = default;
Batch::~Batch() = default;

absl::Status Batch::Apply(std::string_view manifests, const ApplyOptions& options) {
  BatchContents& contents = BatchContents::Of(*this);
  const size_t before = contents.changes.size();
  const bool trusted = options.validation == Validation::kTrusted;
  const schema::ReadOptions how{.source = options.source,
                                .default_namespace = options.default_namespace,
                                .keep_secrets = options.keep_secrets,
                                .strict = options.validation == Validation::kStrict,
                                .stored = trusted,
                                .accepted = trusted};
  // Should memory run out part of the way, the objects that were read until then must not be committed alone.
  const absl::Status earlier = contents.first_error;
  contents.first_error.Update(absl::Status(absl::StatusCode::kInternal, ""));
  absl::StatusOr<schema::ReadSummary> read = schema::ForEachManifest(manifests, how, [&](schema::Manifest manifest) {
    contents.changes.emplace_back(BatchContents::Apply{std::move(manifest), options.if_uid});
  });
  if (read.ok() && contents.changes.size() > schema::kMaxObjects) {
    read = absl::InvalidArgumentError(
        Cat(options.source, ": the batch has more objects than the limit of ", schema::kMaxObjects));
  }
  contents.first_error = earlier.ok() ? read.status() : earlier;
  if (!read.ok()) {
    contents.changes.resize(before);
    return read.status();
  }
  std::ranges::move(read->warnings, std::back_inserter(contents.warnings));
  contents.skipped_secrets += read->skipped_secrets;
  contents.sources.push_back(options.source);
  if (IsBlank(manifests) && !contents.empty_source) contents.empty_source = options.source;
  WarnOfRepeats(contents, before);
  return absl::OkStatus();
}

void Batch::MakeSet(std::string name, SetOptions options) { BatchContents::Of(*this).set = {std::move(name), options}; }

void Batch::Delete(ObjectRef object, std::string if_uid, DeleteOptions options) {
  BatchContents::Of(*this).changes.emplace_back(
      BatchContents::Delete{std::move(object), std::move(if_uid), true, options});
}

void Batch::DeleteIfPresent(ObjectRef object, std::string if_uid, DeleteOptions options) {
  BatchContents::Of(*this).changes.emplace_back(
      BatchContents::Delete{std::move(object), std::move(if_uid), false, options});
}

void Batch::Settle(EffectId id, Outcome outcome, std::string reason) {
  reason = Abridged(reason);
  BatchContents::Of(*this).changes.emplace_back(BatchContents::Settle{id, outcome, std::move(reason)});
}

void Batch::SetPhase(ObjectRef pod, std::string uid, PodPhase phase, std::string message) {
  Add(*this, BatchContents::Report{std::move(pod), std::move(uid), phase, std::move(message)});
}

void Batch::Report(ObjectRef pod, std::string uid, PodPhase phase, PodHealth health, std::string message) {
  Add(*this, BatchContents::Report{std::move(pod), std::move(uid), phase, std::move(message), std::move(health)});
}

void Batch::Evict(ObjectRef pod, std::string if_uid) {
  Add(*this, BatchContents::Evict{std::move(pod), std::move(if_uid)});
}

void Batch::Patch(ObjectRef object, std::string merge_patch, std::string if_uid) {
  Add(*this, BatchContents::Patch{std::move(object), std::move(merge_patch), std::move(if_uid)});
}

void Batch::Label(ObjectRef object, std::string key, std::optional<std::string> value, EditOptions options) {
  Add(*this, BatchContents::Label{std::move(object), std::move(key), std::move(value), std::move(options), false});
}

void Batch::Annotate(ObjectRef object, std::string key, std::optional<std::string> value, EditOptions options) {
  Add(*this, BatchContents::Label{std::move(object), std::move(key), std::move(value), std::move(options), true});
}

void Batch::Taint(std::string node, std::string taint, TaintOptions options) {
  Add(*this, BatchContents::Taint{std::move(node), std::move(taint), std::move(options), false});
}

void Batch::Untaint(std::string node, std::string taint, TaintOptions options) {
  Add(*this, BatchContents::Taint{std::move(node), std::move(taint), std::move(options), true});
}

void Batch::Cordon(std::string node, bool unschedulable, std::string by) {
  Add(*this, BatchContents::Cordon{std::move(node), unschedulable, std::move(by)});
}

void Batch::Scale(ObjectRef workload, int replicas) {
  Add(*this, BatchContents::Rollout{std::move(workload), Verb::kScale, replicas});
}

void Batch::PauseRollout(ObjectRef deployment, bool paused) {
  Add(*this, BatchContents::Rollout{std::move(deployment), paused ? Verb::kPause : Verb::kResume});
}

void Batch::RestartRollout(ObjectRef workload) {
  Add(*this, BatchContents::Rollout{std::move(workload), Verb::kRestart});
}

void Batch::UndoRollout(ObjectRef workload, int64_t to_revision) {
  Add(*this, BatchContents::Rollout{std::move(workload), Verb::kUndo, to_revision});
}

bool Batch::empty() const { return contents_ == nullptr || contents_->changes.empty(); }

std::vector<ObjectRef> Batch::applied() const {
  std::vector<ObjectRef> refs;
  if (empty()) return refs;
  for (const BatchContents::Change& change : contents_->changes) {
    if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) refs.push_back(RefOf(apply->manifest));
  }
  return refs;
}

const std::vector<std::string>& Batch::warnings() const {
  static const auto* const kNone = new std::vector<std::string>();
  return contents_ == nullptr ? *kNone : contents_->warnings;
}

}  // namespace berth

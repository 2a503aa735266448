#include "engine/controllers/workloads/pod_maker.h"

#include <algorithm>

#include "engine/controllers/workloads/revisions.h"
#include "engine/controllers/workloads/tolerations.h"
#include "schema/kinds.h"

namespace berth::workloads {
namespace {

using schema::Json;

constexpr size_t kMaxLabelValue = 63;
// A generated name has 63 characters at most, of which five are made up.
constexpr size_t kMaxNamePrefix = 58;

// A name that is too long for a label must not cost the pod.
void SetLabelIfItFits(Json& manifest, std::string_view key, std::string_view value) {
  if (value.size() <= kMaxLabelValue) manifest["metadata"]["labels"][key] = value;
}

// As much of `name` as leaves room for `suffix`.
std::string NamePrefix(std::string_view name, std::string_view suffix) {
  name = name.substr(0, kMaxNamePrefix - suffix.size());
  return Cat(name.substr(0, name.find_last_not_of(".-") + 1), suffix);
}

Json FromTemplate(std::string_view kind, std::string_view namespace_name, const Json& from) {
  Json manifest = Json::Object({{"apiVersion", "v1"},
                                {"kind", kind},
                                {"metadata", Json::Object({{"namespace", namespace_name}})},
                                {"spec", from.At("spec")}});
  for (const std::string_view field : {"labels", "annotations"}) {
    if (const Json& map = from.At("metadata").At(field); !map.is_null()) manifest["metadata"][field] = map;
  }
  return manifest;
}

absl::StatusOr<schema::Manifest> ReadMade(const Json& manifest) {
  // The template was checked when it was applied, perhaps by a release that checked less.
  return schema::ReadManifest(manifest, {.source = "template", .stored = true});
}

void AddDaemonTolerations(const fb::PodSpec& spec, Json& manifest) {
  Json& tolerations = manifest["spec"]["tolerations"];
  for (const auto& [key, effect] : DaemonTolerations(spec)) {
    const Json added =
        Json::Object({{"key", key}, {"operator", "Exists"}, {"effect", fb::EnumNameTaintEffect(effect)}});
    std::erase_if(tolerations.items(), [&](const Json& own) {
      return std::ranges::all_of(added.members(),
                                 [&](const auto& f) { return own.At(f.first).text() == f.second.text(); });
    });
    tolerations.Append(added);
  }
}

// A pod with spec.nodeName would count as bound, with no check that it fits and no bind for the host. So it is sent to
// its node by affinity. That narrows each of the template's own terms, or with `replace` takes their place.
void PinToNode(std::string_view node, bool replace, Json& manifest) {
  Json field = Json::Object({{"key", "metadata.name"}, {"operator", "In"}});
  field["values"].Append(node);
  Json& required = manifest["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  if (replace) required = Json();
  Json& terms = required["nodeSelectorTerms"];
  if (terms.items().empty()) terms.Append(Json());
  for (Json& term : terms.items()) term["matchFields"].Append(field);
}

}  // namespace

PodMaker::PodMaker(const StoredObject& workload, int64_t revision, std::string_view template_json)
    : workload_(workload), kind_(View(workload->kind())) {
  const auto& spec = workload.body<fb::Workload>();
  const std::string_view kind = kind_;
  prototype_ = FromTemplate("Pod", workload.namespace_name(), Json::Parse(template_json).value_or(Json()));
  const std::string node_name = prototype_.At("spec").At("nodeName").text();
  if (!node_name.empty()) PinToNode(node_name, false, prototype_);
  prototype_["spec"].Erase("nodeName");
  if (const std::string_view key = RevisionLabelOf(kind); !key.empty())
    SetLabelIfItFits(prototype_, key, FormatHash(revision));
  prototype_["metadata"]["generateName"] =
      NamePrefix(workload.name(), kind == "Deployment" ? Cat("-", FormatHash(revision), "-") : "-");
  prototype_["metadata"]["ownerReferences"].Append(Json::Object({{"apiVersion", schema::CurrentApiVersion(kind)},
                                                                 {"kind", kind},
                                                                 {"name", workload.name()},
                                                                 {"uid", workload.uid()},
                                                                 {"controller", true}}));
  if (kind == "DaemonSet") AddDaemonTolerations(OrEmpty(OrEmpty(spec.pod_template()).spec()), prototype_);
  if (kind == "Job") {
    for (const std::string_view prefix : {"batch.kubernetes.io/", ""}) {
      SetLabelIfItFits(prototype_, Cat(prefix, "job-name"), workload.name());
      SetLabelIfItFits(prototype_, Cat(prefix, "controller-uid"), workload.uid());
    }
  }
  if (kind != "StatefulSet") return;
  for (const flatbuffers::String* claim : Each(spec.claim_template_json())) {
    claim_templates_.push_back(Json::Parse(View(claim)).value_or(Json()));
  }
}

std::string PodMaker::NameOf(const NewPod& pod) const {
  return kind_ == "StatefulSet" ? Cat(workload_.name(), "-", pod.index.value_or(0)) : std::string();
}

void PodMaker::AddOrdinal(const NewPod& pod, Json& manifest) const {
  const std::string name = NameOf(pod);
  manifest["metadata"]["name"] = name;
  SetLabelIfItFits(manifest, "statefulset.kubernetes.io/pod-name", name);
  SetLabelIfItFits(manifest, "apps.kubernetes.io/pod-index", Cat(pod.index.value_or(0)));
  manifest["spec"]["hostname"] = name;
  if (const std::string_view service = View(workload_.body<fb::Workload>().service_name()); !service.empty()) {
    manifest["spec"]["subdomain"] = service;
  }
  for (const Json& claim : claim_templates_) {
    const std::string& volume = claim.At("metadata").At("name").text();
    Json& volumes = manifest["spec"]["volumes"];
    std::erase_if(volumes.items(), [&](const Json& own) { return own.At("name").text() == volume; });
    volumes.Append(Json::Object({{"name", volume}}))["persistentVolumeClaim"]["claimName"] = Cat(volume, "-", name);
  }
}

void PodMaker::AddCompletionIndex(int64_t index, Json& manifest) const {
  constexpr std::string_view kVariable = "JOB_COMPLETION_INDEX";
  manifest["metadata"]["generateName"] = NamePrefix(workload_.name(), Cat("-", index, "-"));
  manifest["metadata"]["annotations"][kCompletionIndex] = Cat(index);
  SetLabelIfItFits(manifest, kCompletionIndex, Cat(index));
  manifest["spec"]["hostname"] = Cat(workload_.name(), "-", index);
  for (const std::string_view list : {"initContainers", "containers"}) {
    if (manifest.At("spec").At(list).is_null()) continue;
    for (Json& container : manifest["spec"][list].items()) {
      if (std::ranges::none_of(container.At("env").items(),
                               [&](const Json& e) { return e.At("name").text() == kVariable; })) {
        container["env"].Append(Json::Object({{"name", kVariable}, {"value", Cat(index)}}));
      }
    }
  }
}

absl::StatusOr<schema::Manifest> PodMaker::MakePod(const NewPod& pod) {
  const bool replica = !pod.index && pod.node.empty();
  if (replica && !replica_json_.empty()) {
    const auto* packed = flatbuffers::GetRoot<fb::Object>(replica_.GetBufferPointer());
    return schema::Manifest{std::unique_ptr<fb::ObjectT>(packed->UnPack()), replica_json_};
  }
  Json manifest = prototype_;
  if (!pod.node.empty()) PinToNode(pod.node, true, manifest);
  if (pod.index) kind_ == "Job" ? AddCompletionIndex(*pod.index, manifest) : AddOrdinal(pod, manifest);
  absl::StatusOr<schema::Manifest> made = ReadMade(manifest);
  if (replica && made.ok()) {
    replica_json_ = made->json;
    replica_.Finish(fb::Object::Pack(replica_, made->object.get()));
  }
  return made;
}

std::vector<schema::Manifest> PodMaker::MakeClaims(const NewPod& pod) const {
  std::vector<schema::Manifest> claims;
  for (const Json& from : claim_templates_) {
    Json claim = FromTemplate("PersistentVolumeClaim", workload_.namespace_name(), from);
    claim["metadata"]["name"] = Cat(from.At("metadata").At("name").text(), "-", NameOf(pod));
    for (const fb::Label* label : Each(OrEmpty(workload_.body<fb::Workload>().selector()).match_labels())) {
      SetLabelIfItFits(claim, View(label->key()), View(label->value()));
    }
    // Without it the pod waits for its claim, and says so.
    if (absl::StatusOr<schema::Manifest> made = ReadMade(claim); made.ok()) claims.push_back(*std::move(made));
  }
  return claims;
}

}  // namespace berth::workloads

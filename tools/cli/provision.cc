#include "tools/cli/provision.h"

#include "schema/base/status_macros.h"
#include "tools/cli/open.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using schema::Json;

absl::StatusOr<Json> AffinityToNode(const Target& target, const std::string& name) {
  constexpr const char* kHostname = "kubernetes.io/hostname";
  BERTH_ASSIGN_OR_RETURN(const Json node, GetManifest(target, {"Node", "", name}));
  const Json& hostname = AtPath(node, "metadata.labels").At(kHostname);
  const bool labelled = !hostname.is_null();

  Json requirement = Json::Object({{"key", labelled ? kHostname : "metadata.name"}, {"operator", "In"}});
  requirement["values"].Append(labelled ? hostname.text() : name);
  Json term;
  term[labelled ? "matchExpressions" : "matchFields"].Append(std::move(requirement));
  Json affinity;
  affinity["required"]["nodeSelectorTerms"].Append(std::move(term));
  return affinity;
}

void SetFromClass(const Json& storage_class, const std::string& volume_name, Json& spec) {
  const Json& policy = storage_class.At("reclaimPolicy");
  spec["persistentVolumeReclaimPolicy"] = policy.is_null() ? "Delete" : policy.text();
  // A CSI driver's name has no slash, and its volumes count against the node's limit.
  const std::string& provisioner = storage_class.At("provisioner").text();
  if (provisioner.find('/') == std::string::npos) {
    spec["csi"] = Json::Object({{"driver", provisioner}, {"volumeHandle", volume_name}});
  } else {
    spec["hostPath"]["path"] = "/var/lib/berth/volumes/" + volume_name;
  }
}

}  // namespace

absl::StatusOr<std::string> ProvisionedVolume(const Target& target, const Effect& effect) {
  BERTH_ASSIGN_OR_RETURN(const Object claim, target.Get(effect.claim));
  BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(claim));
  const Json& wanted = manifest.At("spec");
  const Json& annotated_class = AtPath(manifest, "metadata.annotations").At("volume.beta.kubernetes.io/storage-class");
  const std::string& class_name = (annotated_class.is_null() ? wanted.At("storageClassName") : annotated_class).text();
  BERTH_ASSIGN_OR_RETURN(const Json storage_class, GetManifest(target, {"StorageClass", "", class_name}));

  const std::string name = "pvc-" + claim.uid;
  Json spec;
  spec["storageClassName"] = class_name;
  spec["capacity"]["storage"] = AtPath(wanted, "resources.requests.storage");
  spec["accessModes"] = wanted.At("accessModes");
  if (!wanted.At("volumeMode").is_null()) spec["volumeMode"] = wanted.At("volumeMode");
  spec["claimRef"] =
      Json::Object({{"namespace", claim.ref.namespace_name}, {"name", claim.ref.name}, {"uid", claim.uid}});
  SetFromClass(storage_class, name, spec);
  if (!effect.node.empty()) {
    BERTH_ASSIGN_OR_RETURN(spec["nodeAffinity"], AffinityToNode(target, effect.node));
  }

  Json volume = Json::Object({{"apiVersion", "v1"}, {"kind", "PersistentVolume"}});
  volume["metadata"]["name"] = name;
  volume["spec"] = std::move(spec);
  return volume.ToJson();
}

}  // namespace berth::cli

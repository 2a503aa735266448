#include "engine/controllers/workloads/revision.h"

#include "schema/base/scalars.h"
#include "schema/json/json.h"

namespace berth::workloads {
namespace {

using schema::Json;

// No hash of Kubernetes' begins with a zero.
constexpr char kOwnMark = '0';
constexpr size_t kLabelSize = 10;

uint64_t HashOfJson(const Json& json) {
  uint64_t hash = schema::StableHash(json.text());
  for (const Json& item : json.items()) hash = schema::StableHash(Cat(hash, ",", HashOfJson(item)));
  for (const auto& [key, value] : json.members()) {
    if (!value.is_null()) hash += schema::StableHash(Cat(key, ":", HashOfJson(value)));
  }
  return hash;
}

std::string_view RevisionLabelOf(std::string_view kind) {
  if (kind == "Deployment") return "pod-template-hash";
  return kind == "StatefulSet" || kind == "DaemonSet" ? "controller-revision-hash" : "";
}

}  // namespace

int64_t RevisionOf(const fb::Workload& spec) {
  constexpr uint64_t kValues = uint64_t{1} << 4 * (kLabelSize - 1);
  return static_cast<int64_t>(HashOfJson(Json::Parse(View(spec.template_json())).value_or(Json())) % (kValues - 1) + 1);
}

Revision::Revision(const Workload& workload)
    : label_key_(RevisionLabelOf(workload.kind())),
      label_value_(Cat(absl::Hex(workload.notes.revision, absl::kZeroPad10))),
      revised_at_(workload.notes.revised_at),
      replaces_(!label_key_.empty() && !workload.spec().paused() && !workload.spec().on_delete()) {}

std::string_view Revision::LabelOf(const Pod& pod) const {
  if (std::exchange(last_shape_, pod.shape.get()) != pod.shape.get()) {
    last_label_ = FindLabel(pod.shape->record().labels(), label_key_).value_or("");
  }
  return last_label_;
}

bool Revision::IsOwn(const Pod& pod) const { return LabelOf(pod).size() == kLabelSize && LabelOf(pod)[0] == kOwnMark; }

bool Revision::IsOutdated(const Pod& pod) const {
  return replaces_ && (IsOwn(pod) ? LabelOf(pod) != label_value_ : pod.arrival <= revised_at_);
}

}  // namespace berth::workloads

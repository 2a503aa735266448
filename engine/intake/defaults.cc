#include "engine/intake/defaults.h"

#include <absl/strings/str_cat.h>

#include "engine/cluster/group.h"
#include "schema/kinds.h"

namespace berth::intake {
namespace {

constexpr int32_t kClusterCriticalPriority = 2'000'000'000;
constexpr int32_t kNodeCriticalPriority = 2'000'001'000;

// SplitMix64's finaliser: a bijection, so different inputs give different UIDs.
uint64_t Scramble(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

void TakePriority(const fb::PriorityClass& priority_class, fb::PodSpecT& spec) {
  spec.priority = priority_class.value();
  if (spec.preemption_policy == fb::PreemptionPolicy::Unset)
    spec.preemption_policy = priority_class.preemption_policy();
}

std::string TakePriorityOf(const cluster::Catalog& catalog, std::string_view name, fb::PodSpecT& spec) {
  if (const StoredObject* object = catalog.Find("PriorityClass", "", name)) {
    TakePriority(object->body<fb::PriorityClass>(), spec);
  } else if (name == "system-cluster-critical") {
    spec.priority = kClusterCriticalPriority;
  } else if (name == "system-node-critical") {
    spec.priority = kNodeCriticalPriority;
  } else {
    return Cat("PriorityClass \"", name, "\"");
  }
  return {};
}

template <typename Native>
using List = std::vector<std::unique_ptr<Native>>;

bool Same(const fb::AmountT& a, const fb::AmountT& b) { return a.name == b.name; }
// A selector that contradicts the pod's is kept beside it, so that no node matches.
bool Same(const fb::LabelT& a, const fb::LabelT& b) { return a.key == b.key && a.value == b.value; }
bool Same(const fb::TolerationT& a, const fb::TolerationT& b) {
  return std::tie(a.key, a.op, a.value, a.effect) == std::tie(b.key, b.op, b.value, b.effect);
}

// Adds to `own` each of `offered` that is in neither `own` nor `except`.
template <typename Table, typename Native>
void Merge(const flatbuffers::Vector<flatbuffers::Offset<Table>>* offered, List<Native>& own,
           const List<Native>& except = {}) {
  for (const Table* table : Each(offered)) {
    std::unique_ptr<Native> item(table->UnPack());
    const auto same = [&](const auto& other) { return Same(*other, *item); };
    if (std::ranges::none_of(own, same) && std::ranges::none_of(except, same)) own.push_back(std::move(item));
  }
}

const fb::PodGroup* PodGroupOver(const cluster::Catalog& catalog, std::string_view namespace_name,
                                 const fb::PodSpecT& spec) {
  if (spec.group == nullptr) return nullptr;
  const StoredObject* object =
      FindPodGroup(catalog, cluster::Group{{}, spec.group->dialect, std::string(namespace_name), spec.group->path});
  return object == nullptr ? nullptr : &object->body<fb::PodGroup>();
}

}  // namespace

std::string ResolvePriority(const cluster::Catalog& catalog, fb::PodSpecT& spec) {
  if (spec.priority) return {};
  if (!spec.priority_class_name.empty()) return TakePriorityOf(catalog, spec.priority_class_name, spec);
  const fb::PriorityClass* lowest_default = nullptr;
  catalog.ForEach("PriorityClass/", [&](const StoredObject& object) {
    const auto& candidate = object.body<fb::PriorityClass>();
    if (candidate.global_default() && (lowest_default == nullptr || candidate.value() < lowest_default->value())) {
      lowest_default = &candidate;
    }
  });
  TakePriority(OrEmpty(lowest_default), spec);
  return {};
}

std::string ResolveRuntimeClass(const cluster::Catalog& catalog, fb::PodSpecT& spec) {
  if (spec.runtime_class_name.empty()) return {};
  const StoredObject* object = catalog.Find("RuntimeClass", "", spec.runtime_class_name);
  if (object == nullptr) return Cat("RuntimeClass \"", spec.runtime_class_name, "\"");
  const auto& runtime_class = object->body<fb::RuntimeClass>();
  Merge(runtime_class.overhead(), spec.overhead);
  Merge(runtime_class.node_selector(), spec.node_selector);
  Merge(runtime_class.tolerations(), spec.tolerations);
  return {};
}

void KeepRuntimeClass(const fb::PodSpec& admitted, const fb::PodSpecT& given_before, fb::PodSpecT& spec) {
  Merge(admitted.overhead(), spec.overhead);
  Merge(admitted.node_selector(), spec.node_selector, given_before.node_selector);
  Merge(admitted.tolerations(), spec.tolerations, given_before.tolerations);
}

bool InheritsPriority(const cluster::Catalog& catalog, std::string_view namespace_name, const fb::PodSpecT& spec) {
  const fb::PodGroup& group = OrEmpty(PodGroupOver(catalog, namespace_name, spec));
  return group.priority() || !View(group.priority_class_name()).empty() ||
         group.preemption_policy() != fb::PreemptionPolicy::Unset;
}

std::string InheritFromGroup(const cluster::Catalog& catalog, std::string_view namespace_name, fb::PodSpecT& spec) {
  const fb::PodGroup& group = OrEmpty(PodGroupOver(catalog, namespace_name, spec));
  if (group.preemption_policy() != fb::PreemptionPolicy::Unset) spec.preemption_policy = group.preemption_policy();
  if (group.priority()) {
    spec.priority = group.priority();
  } else if (!View(group.priority_class_name()).empty()) {
    // An API server writes the usual policy into every pod, so that must not outweigh the class's.
    if (group.preemption_policy() == fb::PreemptionPolicy::Unset &&
        spec.preemption_policy != fb::PreemptionPolicy::Never)
      spec.preemption_policy = fb::PreemptionPolicy::Unset;
    return TakePriorityOf(catalog, View(group.priority_class_name()), spec);
  }
  return {};
}

void JoinGangOfOwner(const cluster::Catalog& catalog, const fb::ObjectMetaT& metadata, fb::PodSpecT& spec) {
  if (spec.group != nullptr && !spec.group->from_owner) return;
  spec.group.reset();
  for (const auto& owner : metadata.owner_references) {
    const StoredObject* workload =
        owner->controller ? catalog.Find(owner->kind, metadata.namespace_name, owner->name) : nullptr;
    const fb::PodGroup* gang = workload == nullptr ? nullptr : workload->body<fb::Workload>().gang();
    if (gang == nullptr || workload->uid() != owner->uid) continue;
    spec.group = std::make_unique<fb::MembershipT>();
    spec.group->dialect = gang->dialect();
    spec.group->path = gang->dialect() == fb::Dialect::Volcano ? schema::VolcanoGroupOf(owner->uid)
                                                               : Cat(owner->name, "-", owner->uid.substr(0, 8));
    spec.group->implied.reset(gang->UnPack());
    spec.group->from_owner = true;
  }
}

bool GiveDefaultClass(const cluster::Catalog& catalog, fb::ClaimSpecT& spec) {
  if (spec.names_storage_class || !spec.storage_class_name.empty() || !spec.volume_name.empty()) return false;
  const StoredObject* newest = nullptr;
  catalog.ForEach("StorageClass/", [&](const StoredObject& object) {
    if (!object.body<fb::StorageClass>().is_default()) return;
    if (newest == nullptr || object.metadata().creation_timestamp() > newest->metadata().creation_timestamp()) {
      newest = &object;
    }
  });
  if (newest != nullptr) spec.storage_class_name = newest->name();
  return newest != nullptr;
}

std::string MakeUid(uint64_t seed, uint64_t sequence) {
  const uint64_t high = Scramble(seed + sequence);
  const uint64_t low = Scramble(high ^ Scramble(seed));
  // All of `high` is kept, around the version and variant digits of a version 8 UUID.
  // Not StrFormat, which allocates in a destructor, and so aborts the process if memory has run out.
  return absl::StrCat(absl::Hex(high >> 32, absl::kZeroPad8), "-", absl::Hex(high >> 16 & 0xffff, absl::kZeroPad4),
                      "-8", absl::Hex(high >> 4 & 0xfff, absl::kZeroPad3), "-8",
                      absl::Hex((high & 0xf) << 8 | low >> 56, absl::kZeroPad3), "-",
                      absl::Hex(low & 0xffffffffffff, absl::kZeroPad12));
}

std::string MakeName(std::string_view prefix, uint64_t sequence) {
  // No vowels, so no words.
  constexpr std::string_view kAlphabet = "bcdfghjklmnpqrstvwxz2456789";
  constexpr size_t kMaxPrefix = 58;
  std::string name(prefix.substr(0, kMaxPrefix));
  for (uint64_t bits = Scramble(sequence + 1), i = 0; i < 5; ++i, bits /= kAlphabet.size()) {
    name += kAlphabet[bits % kAlphabet.size()];
  }
  return name;
}

}  // namespace berth::intake

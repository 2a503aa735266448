#include "engine/state/verifier.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "schema/kinds.h"

namespace berth::state {
namespace {

constexpr std::string_view kMalformed = "is malformed";
constexpr std::string_view kOrphan = "refers to a pod that is not there";

// The parts that are used without asking whether they are there.
bool HasItsParts(const fb::Object& object, Family family) {
  if (object.body_type() != fb::Body::NONE && object.body() == nullptr) return false;
  if (family == Family::kPvs) return object.body_as_PersistentVolume() != nullptr;
  if (family == Family::kPvcs) return OrEmpty(object.body_as_PersistentVolumeClaim()).spec() != nullptr;
  const fb::Workload* workload = object.body_as_Workload();
  const fb::PodTemplate& pod_template = OrEmpty(OrEmpty(workload).pod_template());
  return workload == nullptr || (pod_template.metadata() != nullptr && pod_template.spec() != nullptr);
}

// Clock readings that berth cannot have written, and that would overflow when added to or converted.
bool AreInRange(std::initializer_list<int64_t> values) {
  constexpr int64_t kLimit = int64_t{1} << 52;
  return std::ranges::all_of(values, [](int64_t value) { return value > -kLimit && value < kLimit; });
}

bool IsWallTime(int64_t seconds) {
  constexpr int64_t kLimit = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds::max()).count();
  return seconds >= -kLimit && seconds <= kLimit;
}

bool IsSound(const fb::Header& header) {
  return AreInRange({header.hold_clock_ms(), header.retry_clock_ms(), header.monotonic_ms()}) &&
         IsWallTime(header.wall_ms() / 1000) && header.feed_since() <= header.commit() && header.commit() <= INT64_MAX;
}

bool AreKnown(const flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>* reservation) {
  return std::all_of(Each(reservation).begin(), Each(reservation).end(), [](const fb::VolumeMatch* promise) {
    if (promise->kind() != fb::PromiseKind::Device) return promise->kind() <= fb::PromiseKind::MAX;
    return OrEmpty(VerifiedNested<fb::DevicePromise>(promise->devices())).allocation() != nullptr;
  });
}

bool IsSound(const fb::Assumed& assumed) {
  const auto& waits = Each(assumed.waits());
  return !View(assumed.node()).empty() && AreKnown(assumed.volumes()) &&
         std::all_of(waits.begin(), waits.end(), [](const auto* wait) { return AreInRange({wait->deadline_ms()}); });
}

bool IsSound(const fb::QueueEntry& entry) {
  return entry.queue() <= fb::QueueName::MAX &&
         AreInRange({entry.backoff_until_ms(), entry.avoid_until_ms(), entry.waiting_since_ms().value_or(0)});
}

bool IsSound(const fb::Binding& binding) { return !View(binding.node()).empty(); }
bool IsSound(const fb::Nomination& nomination) {
  return !View(nomination.node()).empty() && AreKnown(nomination.reservation());
}
bool IsSound(const fb::Timer& timer) { return AreInRange({timer.due_ms().value_or(0)}); }

template <typename Table>
std::string_view FaultOfTable(std::string_view value) {
  const auto* record = Verified<Table>(value);
  return record != nullptr && IsSound(*record) ? "" : kMalformed;
}

std::string_view FaultOfObject(const State& state, Family family, std::string_view key, std::string_view value) {
  const auto* object = Verified<fb::Object>(value);
  if (object == nullptr || object->metadata() == nullptr || !HasItsParts(*object, family)) return kMalformed;
  const std::string_view kind = View(object->kind());
  const fb::ObjectMeta& metadata = *object->metadata();
  if (schema::FamilyOf(kind) != family ||
      schema::RecordKey(kind, View(metadata.namespace_name()), View(metadata.name())) != key) {
    return "holds another object";
  }
  if (family != Family::kNodes) return {};
  const fb::Node* node = object->body_as_Node();
  return node != nullptr && state.cluster().nodes().IsFree(node->slot()) ? "" : "has no slot of its own";
}

std::string_view FaultOfPod(const State& state, std::string_view key, std::string_view value) {
  // The shape is most of the record, and is verified only the first time that it is seen.
  flatbuffers::Verifier::Options shallow;
  shallow.check_nested_flatbuffers = false;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(value.data()), value.size(), shallow);
  if (!verifier.VerifyBuffer<fb::PodRecord>(nullptr)) return kMalformed;
  const auto* nested = flatbuffers::GetRoot<fb::PodRecord>(value.data())->shape();
  if (nested == nullptr) return kMalformed;
  const std::string_view bytes(reinterpret_cast<const char*>(nested->data()), nested->size());
  if (reinterpret_cast<uintptr_t>(bytes.data()) % 8 != 0) return kMalformed;
  const cluster::ShapePtr known = state.cluster().FindShape(bytes);
  const fb::PodShape* shape = known != nullptr ? &known->record() : Verified<fb::PodShape>(bytes);
  if (shape == nullptr || shape->spec() == nullptr) return kMalformed;
  return View(shape->namespace_name()) == SplitKey(key).first ? "" : "holds another object";
}

template <typename Table>
std::string_view FaultOfPodPart(const State& state, std::string_view key, std::string_view value) {
  if (!FaultOfTable<Table>(value).empty()) return kMalformed;
  return state.cluster().FindPod(key) != nullptr ? "" : kOrphan;
}

std::string_view FaultOfEffect(const State& state, std::string_view key, std::string_view value) {
  const auto* effect = Verified<fb::Effect>(value);
  EffectId id = 0;
  if (effect == nullptr || !IsWallTime(effect->time()) || effect->type() > fb::EffectType::MAX ||
      !AreKnown(effect->volumes()) || !absl::SimpleAtoi(ToAbsl(key), &id) || id == 0 || NumberKey(id) != key) {
    return kMalformed;
  }
  const Pod* pod = state.cluster().FindPod(View(effect->pod()));
  if (effect->type() == fb::EffectType::Deprovision) {
    if (effect->pod() != nullptr) return kMalformed;
    if (state.volumes().FindVolume(View(effect->volume())) == nullptr) return "refers to a volume that is not there";
    return state.effects().DeprovisionOf(View(effect->volume())) == 0 ? "" : "is its volume's second";
  }
  if (effect->type() == fb::EffectType::Provision) {
    if (state.volumes().FindClaim(View(effect->claim())) == nullptr) return "refers to a claim that is not there";
    if (state.effects().ProvisionOf(View(effect->claim())) != 0) return "is its claim's second";
    if (effect->pod() == nullptr) return {};
  }
  if (pod == nullptr) return kOrphan;
  if (pod->uid != View(effect->uid())) return "is for an earlier pod of that name";
  if (effect->type() == fb::EffectType::Evict) return pod->evict_effect == 0 ? "" : "is its pod's second";
  if (effect->type() == fb::EffectType::Resize) return state.effects().ResizeOf(*pod) == 0 ? "" : "is its pod's second";
  if (effect->type() == fb::EffectType::Bind && pod->bind_effect != 0) return "is its pod's second";
  return pod->assumed != nullptr ? "" : "is for a pod that is not assumed";
}

std::string_view FaultOf(const State& state, Family family, std::string_view key, std::string_view value) {
  switch (family) {
    case Family::kDefault:
      return key == kHeaderKey ? FaultOfTable<fb::Header>(value) : "";
    case Family::kPods:
      return FaultOfPod(state, key, value);
    case Family::kBindings:
      return FaultOfPodPart<fb::Binding>(state, key, value);
    case Family::kAssumed:
      return FaultOfPodPart<fb::Assumed>(state, key, value);
    case Family::kNominated:
      return FaultOfPodPart<fb::Nomination>(state, key, value);
    case Family::kQueue:
      return FaultOfPodPart<fb::QueueEntry>(state, key, value);
    case Family::kEffects:
      return FaultOfEffect(state, key, value);
    case Family::kTimers:
      return FaultOfTable<fb::Timer>(value);
    case Family::kHistory:
      return ReadHistoryRecord(value) != nullptr ? "" : kMalformed;
    case Family::kManifests:
      return {};
    default:
      return FaultOfObject(state, family, key, value);
  }
}

}  // namespace

const fb::History* ReadHistoryRecord(std::string_view value) {
  const auto* record = Verified<fb::History>(value);
  return record != nullptr && IsWallTime(record->time()) ? record : nullptr;
}

bool Verifier::ClaimArrival(uint64_t arrival) {
  uint64_t& taken = arrivals_[arrival / 64];
  const uint64_t bit = uint64_t{1} << (arrival % 64);
  return (std::exchange(taken, taken | bit) & bit) == 0;
}

absl::Status Verifier::Check(const State& state, Family family, std::string_view key, std::string_view value) {
  std::string_view fault = FaultOf(state, family, key, value);
  // The queue and the indexes tell pods apart by their arrival.
  if (fault.empty() && family == Family::kPods &&
      !ClaimArrival(flatbuffers::GetRoot<fb::PodRecord>(value.data())->arrival())) {
    fault = "has another pod's place of arrival";
  }
  if (fault.empty()) return absl::OkStatus();
  return absl::DataLossError(Cat("record \"", absl::CHexEscape(ToAbsl(key)), "\" in ", NameOf(family), " ", fault));
}

}  // namespace berth::state

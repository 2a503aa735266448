// Making a restored or repaired store safe to go on from.
#include "engine/core/core.h"

namespace berth::core {

void Core::BeginEpoch(const Epoch& epoch) {
  // No store gives out this many ids between a backup and its loss.
  constexpr uint64_t kGap = uint64_t{1} << 32;
  state::Header header = state_.header();
  header.paused = true;
  header.epoch = std::max(header.epoch, epoch.after) + 1;
  header.next_effect = std::max(header.next_effect + kGap, epoch.first_number) + epoch.randomness % kGap;
  // A reader of the change feed must not take a commit of this store for the one of that number which it last saw.
  header.commit = std::max(header.commit + kGap, epoch.first_number) + epoch.randomness % kGap;
  header.feed_since = header.commit + 1;
  header.next_feed = 0;
  // UIDs and generated names come from the sequence, and UIDs from the seed as well.
  header.sequence += kGap + (epoch.randomness >> 24);
  header.uid_seed += epoch.randomness;
  journal_.PutHeader(header);
  journal_.BeginTurn();

  const auto holds_room = [](const cluster::Pod& pod) { return pod.assumed != nullptr || pod.nominated != nullptr; };
  for (const cluster::Pod* pod : state_.cluster().PodsWhere(holds_room)) {
    if (pod->assumed != nullptr) lifecycle_.Release(*pod, "released", "the store was restored");
    journal_.ClearNomination(*pod);
  }
  while (!state_.effects().all().empty()) journal_.DeleteEffect(state_.effects().all().begin()->first);
  Converge();
}

std::vector<std::string> Core::MendHeader() {
  state::Header header = state_.header();
  std::vector<std::string> losses;
  for (size_t family = 0; family < std::min(kRecoveredFamilyCount, header.counts.size()); ++family) {
    const uint64_t now = state_.count(static_cast<Family>(family));
    const uint64_t before = header.counts[family];
    if (now == before) continue;
    losses.push_back(
        Cat(kFamilyNames[family], " has ", now, " records, and had ", before, ": at least ",
            now > before ? Cat(now - before, " that had been deleted came back") : Cat(before - now, " went missing")));
  }
  // The header may be older than the records, or gone. Then nothing says which reader made them.
  if (header.counts.empty()) header.reader = 1;
  state_.cluster().ForEachPod([&](const cluster::Pod& pod) {
    header.sequence = std::max({header.sequence, pod.arrival, pod.entry ? pod.entry->sequence : 0});
  });
  if (!state_.effects().all().empty())
    header.next_effect = std::max(header.next_effect, state_.effects().all().rbegin()->first + 1);
  header.paused = true;
  journal_.PutHeader(header);
  return losses;
}

}  // namespace berth::core

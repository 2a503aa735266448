#include "engine/report/history.h"

#include "engine/api/batch_contents.h"
#include "engine/state/verifier.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::report {
namespace {

// With its canonical kind. History has only kinds that berth knows.
ObjectRef Canonical(const ObjectRef& ref) {
  const std::vector<std::string> kinds = schema::ResolveKind(ref.kind.empty() ? "Pod" : ref.kind, {});
  const std::string& kind = kinds.empty() ? ref.kind : kinds.front();
  const std::string_view given = ref.namespace_name.empty() ? "default" : std::string_view(ref.namespace_name);
  return {kind, std::string(schema::IsNamespaced(kind) ? given : ""), ref.name};
}

class HistoryReader {
 public:
  HistoryReader(const std::optional<ObjectRef>& object, std::optional<std::chrono::system_clock::time_point> since)
      : wanted_(object ? ManifestKeyOf(Canonical(*object)) : ""), since_(since) {}

  absl::Status Add(std::string_view key, std::string_view value) {
    const fb::History* record = state::ReadHistoryRecord(value);
    if (record == nullptr) return absl::DataLossError(Cat("history record ", key, " is malformed; use `berth repair`"));
    // A record of format 1 has no commit, and comes after all that went into the shared ring before it.
    latest_ = std::max(latest_, record->commit());
    const bool numbered = record->commit() != 0;
    const auto time = std::chrono::system_clock::from_time_t(record->time());
    if (since_ && time < *since_) return absl::OkStatus();
    const std::string_view subject = View(record->subject());
    uint32_t place = 0;
    for (const fb::HistoryEntry* entry : Each(record->entries())) {
      place = entry->place() != 0 ? entry->place() : place + 1;
      const std::string own = Cat(entry->kind() != nullptr ? View(entry->kind()) : "Pod", "/", View(entry->pod()));
      const bool on_node =
          wanted_.starts_with("Node//") && View(entry->node()) == SplitKey(SplitKey(wanted_).second).second;
      if (!wanted_.empty() && own != wanted_ && subject != wanted_ && View(entry->owner()) != wanted_ && !on_node)
        continue;
      const std::string_view workload =
          subject.empty() || subject.starts_with("Node/") ? View(entry->owner()) : subject;
      found_.push_back(
          {numbered ? std::pair(record->commit(), place) : std::pair(latest_, UINT32_MAX),
           {time, RefOfManifestKey(own), std::string(View(entry->event())), std::string(View(entry->node())),
            std::string(View(entry->detail())), workload.empty() ? ObjectRef() : RefOfManifestKey(workload)}});
    }
    return absl::OkStatus();
  }

  std::vector<HistoryEntry> Take() {
    std::ranges::stable_sort(found_, {}, &Found::order);
    std::vector<HistoryEntry> entries;
    entries.reserve(found_.size());
    for (Found& found : found_) entries.push_back(std::move(found.entry));
    return entries;
  }

 private:
  struct Found {
    std::pair<uint64_t, uint32_t> order;
    HistoryEntry entry;
  };

  const std::string wanted_;
  const std::optional<std::chrono::system_clock::time_point> since_;
  uint64_t latest_ = 0;
  std::vector<Found> found_;
};

}  // namespace

absl::StatusOr<std::vector<HistoryEntry>> ReadHistory(const state::HistorySource& stored,
                                                      const std::optional<ObjectRef>& object,
                                                      std::optional<std::chrono::system_clock::time_point> since) {
  HistoryReader reader(object, since);
  const auto add = [&](std::string_view key, std::string_view value) { return reader.Add(key, value); };
  BERTH_RETURN_IF_ERROR(stored(state::kSharedHistoryPrefix, add));
  BERTH_RETURN_IF_ERROR(stored(state::kSubjectHistoryPrefix, add));
  return reader.Take();
}

}  // namespace berth::report

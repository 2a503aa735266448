#include "tests/crash/simulation/follower.h"

#include <algorithm>
#include <set>

#include "schema/json/json.h"
#include "tests/crash/simulation/basics.h"

namespace berth::test {
namespace {

// Why a pod or gang waits, and until when, is worked out when someone asks. The feed does not follow that.
std::string LessWordsOfWaiting(const std::string& text) {
  schema::Json json = Must(schema::Json::Parse(text));
  schema::Json& status = json["status"];
  status.Erase("rescheduleTimes");
  std::erase_if(status["conditions"].items(), [](const schema::Json& condition) {
    return condition.At("type").text() == "Unschedulable" ||
           (condition.At("type").text().ends_with("Scheduled") && condition.At("status").text() == "False");
  });
  if (status["conditions"].items().empty()) status.Erase("conditions");
  return json.ToJson();
}

}  // namespace

void Follower::CatchUp(const Scheduler& scheduler) {
  uint64_t listed_at = 0;
  std::map<ObjectRef, std::string> fresh;
  for (Object& object : Must(scheduler.List({}, &listed_at))) fresh[object.ref] = std::move(object.json);
  if (!commit_) {
    commit_ = listed_at;
    objects_ = std::move(fresh);
    return;
  }

  const ChangeList feed = Must(scheduler.Changes(commit_));
  Require(feed.commit == listed_at, "the feed is at commit ", feed.commit, ", and the list at ", listed_at);
  std::set<std::tuple<uint64_t, ObjectRef, Change::Type>> seen;
  uint64_t earliest = *commit_ + 1;
  for (const Change& change : feed.changes) {
    Require(change.commit >= earliest && change.commit <= feed.commit, "out of order: ", ToJson(change));
    earliest = change.commit;
    Require(seen.emplace(change.commit, change.object, change.type).second, "repeated: ", ToJson(change));
    Require(objects_.contains(change.object) != (change.type == Change::Type::kAdded), "after a gap: ", ToJson(change));
    objects_.erase(change.object);
    if (change.type != Change::Type::kDeleted)
      objects_[change.object] = fresh.contains(change.object) ? fresh.at(change.object) : "{}";
  }
  commit_ = feed.commit;
  Require(objects_.size() == fresh.size(), "the feed leaves ", objects_.size(), " objects of ", fresh.size());
  for (const auto& [ref, json] : fresh) {
    const std::string& known = objects_[ref];
    Require(known == json || (!known.empty() && LessWordsOfWaiting(known) == LessWordsOfWaiting(json)),
            "the feed missed a change\n  from ", known, "\n  to   ", json);
  }
}

void Follower::ExpectRestored(const Scheduler& scheduler) {
  if (const std::optional<uint64_t> place = std::exchange(commit_, std::nullopt))
    Require(absl::IsOutOfRange(scheduler.Changes(place).status()), "the feed goes on across a restore");
}

}  // namespace berth::test

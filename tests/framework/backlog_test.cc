// A change costs the same attempts and writes, however many pods wait that it cannot help.
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "schema/base/text.h"
#include "tests/scenarios/host/host.h"

namespace berth::test {
namespace {

struct Case {
  std::string name;
  std::string site;
  // One waiting pod or gang, with $ for its number.
  std::string waiting;
  std::string change;
  // Pods that the change wakes, and attempts that it leads to.
  uint64_t woken;
  uint64_t attempts;
};

const Case kCases[] = {
    {"RoomGoesToTheFirst", "node n1 cpu=1\npod running cpu=1 on=n1", "pod w$ cpu=1 memory=$Mi", "delete pod running", 1,
     1},
    {"RoomPassesOverThoseThatAreTooLarge", "node n1\npod running cpu=1 on=n1\npod stays cpu=3 on=n1",
     "pod w$ cpu=2 priority=-$", "delete pod running", 0, 0},
    {"RoomPassesOverThoseThatWantAnotherNode", "node n1,n2 cpu=1\npod a cpu=1 on=n1\npod b cpu=1 on=n2",
     "pod w$ cpu=1 only=n2 tolerate=t$", "delete pod a", 0, 0},
    {"ANodeJoinsThatHoldsOne", "node n1 cpu=1\npod running cpu=1 on=n1", "pod w$ cpu=1", "node n2 cpu=1", 1, 1},
    {"GangsStayShortOfSeats", "node n1..2\npod running cpu=1 on=n1", "gang g$ min=3\npod g$-1..3 gang=g$ cpu=4",
     "delete pod running\npod small cpu=1", 0, 1},
    {"GangsStayStuckOnAffinity", "node n1..2\npod running cpu=1 on=n1",
     "gang g$ min=3\npod g$-1..3 gang=g$ app=g$ avoid=g$", "delete pod running\npod small cpu=1", 0, 1},
    {"ALabelThatNobodyReads", "node n1\npod running app=db on=n1", "pod w$ avoid=db", "update node n1 label=firmware:2",
     0, 0},
    {"ACountedPodGoesAndAnotherStays", "node n1\npod a,b app=db on=n1", "pod w$ app=w$ avoid=db", "delete pod a", 0, 0},
    {"APolicyComesAndGoes", "node n1\npod a app=db on=n1", "pod w$ app=w$ avoid=db",
     "namespace team\ndelete namespace team", 0, 0},
    {"AVolumeOfAnotherClass", "node n1\nstorage-class ssd,hdd delayed", "claim c$ class=hdd\npod w$ claim=c$",
     "volume v class=ssd", 0, 0},
};

class Backlog : public testing::TestWithParam<Case> {
 protected:
  static Metrics CostWith(int waiting) {
    Host host;
    host.Run(GetParam().site);
    for (int i = 1; i <= waiting; ++i) host.Run(absl::StrReplaceAll(GetParam().waiting, {{"$", Cat(i)}}));
    host.Run("run\nsleep 20s");
    const Metrics before = host.scheduler().metrics();
    EXPECT_GE(before.unschedulable_pods, waiting);
    host.Run(GetParam().change + "\nrun");
    const Metrics after = host.scheduler().metrics();
    return {.attempts_scheduled = after.attempts_scheduled - before.attempts_scheduled,
            .attempts_unschedulable = after.attempts_unschedulable - before.attempts_unschedulable,
            .pods_woken = after.pods_woken - before.pods_woken,
            .bytes_written = after.bytes_written - before.bytes_written};
  }
};
INSTANTIATE_TEST_SUITE_P(Of, Backlog, testing::ValuesIn(kCases), [](const auto& info) { return info.param.name; });

TEST_P(Backlog, AddsNothingToTheCostOfAChange) {
  const Metrics few = CostWith(2);
  const Metrics many = CostWith(30);
  EXPECT_EQ(many.pods_woken, GetParam().woken);
  EXPECT_EQ(many.attempts_scheduled, GetParam().attempts);
  EXPECT_EQ(many.attempts_unschedulable, 0);
  EXPECT_GT(few.bytes_written, 0);
  // The key of a record of the change feed has more digits after more commits.
  EXPECT_NEAR(many.bytes_written, few.bytes_written, 8);
}

}  // namespace
}  // namespace berth::test

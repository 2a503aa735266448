// History and the change feed: what they keep, and their bounds. The crash simulation follows the feed too.
#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

Names StoryOf(Site& site, const ObjectRef& object) {
  Names lines;
  const std::vector<HistoryEntry> entries = site->History(object).value();
  for (const HistoryEntry& entry : entries)
    lines.push_back(Cat(entry.pod.kind, " ", entry.event, entry.detail.empty() ? "" : ": ", entry.detail));
  return lines;
}

Names ChangesSince(Site& site, uint64_t since) {
  Names lines;
  const ChangeList list = site->Changes(since).value();
  for (const Change& change : list.changes)
    lines.push_back(Cat(change.commit - since, " ", change.object.name, " ", NameOf(change.type)));
  return lines;
}

void LetPodsComeAndGo(Site& site, int count) {
  for (int i = 0; i < count; ++i) {
    site.Apply(PodYaml("name: passing", PodSpecYaml("v1", "", "1m")));
    site.Bind();
    site.Delete("Pod", "passing");
  }
}

TEST(History, SaysWhyAPodFailedLongAfter) {
  Site site;
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 1));
  site.Bind();
  const std::string first = site.Pods().at(0);
  site.Tell(first,
            {.ready = true, .containers = {{.name = "main", .restarts = 1, .last_exit_code = 1, .reason = "Error"}}});
  site.Report(
      first,
      "{phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}");
  site.Wait(1s);
  site.Run();
  const Names story = StoryOf(site, {"deploy", "", "web"});
  EXPECT_THAT(
      story,
      ElementsAre("Deployment created", "Pod assumed", "Pod bound", "Pod restarted: main: Error, exit 1, restart 1",
                  "Pod failed: main: OOMKilled, exit 137", StartsWith("Pod deleted"), "Pod assumed", "Pod bound"));
  LetPodsComeAndGo(site, 400);
  EXPECT_EQ(StoryOf(site, {"Deployment", "default", "web"}), story);
  EXPECT_THAT(StoryOf(site, {"Pod", "", first}), SizeIs(5));

  for (int replicas = 0; replicas < 100; ++replicas) site.Scale("Deployment", 1 + replicas % 2);
  const Names later = StoryOf(site, {"Deployment", "", "web"});
  EXPECT_THAT(later, testing::Contains("Pod failed: main: OOMKilled, exit 137"));
  EXPECT_THAT(later, testing::Not(testing::Contains("Deployment created")));
}

TEST(History, GoesOnInOrderAcrossRestarts) {
  Site site(Site::Store::kDisk);
  site.Apply(Replicas("Deployment", 0, ", paused: true"));
  for (int replicas = 1; replicas <= 70; ++replicas) {
    if (replicas % 33 == 0) site.Reopen();
    site.Scale("Deployment", replicas);
  }
  const Names story = StoryOf(site, {"Deployment", "", "web"});
  ASSERT_THAT(story, SizeIs(64));
  for (size_t i = 0; i < story.size(); ++i)
    EXPECT_EQ(story[i], Cat("Deployment updated: from ", i + 6, " to ", i + 7, " replicas"));
}

TEST(History, OfADeletedWorkloadLastsOnlyAWhile) {
  Site site;
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 1));
  site.Bind();
  site.Delete("Deployment", "web");
  site.Run();
  EXPECT_THAT(StoryOf(site, {"Deployment", "", "web"}),
              ElementsAre("Deployment created", "Pod assumed", "Pod bound", "Deployment deleted",
                          "Pod evicting: scaled down", "Pod deleted: evicted"));
  LetPodsComeAndGo(site, 350);
  EXPECT_THAT(StoryOf(site, {"Deployment", "", "web"}), IsEmpty());
}

TEST(History, OfANodeHasItsHealthAndItsPods) {
  Site site;
  site.Apply(NodeThatIs("True", "n1") + PodYaml("name: lone", PodSpecYaml("v1")));
  site.Bind();
  site.Wait(1min);
  ASSERT_TRUE(site->Cordon("n1").ok());
  site.Apply(NodeThatIs("Unknown", "n1") + NodeThatIs("False", "n2"));
  EXPECT_THAT(StoryOf(site, {"node", "", "n1"}),
              ElementsAre("Pod assumed", "Pod bound", "Node cordoned", "Node down: unreachable"));
  EXPECT_THAT(*site->History({}, site->History()->back().time), SizeIs(3));
}

TEST(Feed, SaysWhatEachCommitDidOnce) {
  Site site;
  uint64_t start = 0;
  ASSERT_TRUE(site->List({}, &start).ok());
  site.Apply(NodeYaml("n1") + PodYaml("name: a", PodSpecYaml("v1")));
  site.Bind();
  site.Apply(NodeYaml("n1"));
  Batch batch;
  batch.Delete({"Pod", "", "a"});
  ASSERT_TRUE(batch.Apply(PodYaml("name: a", PodSpecYaml("v2")) + PodYaml("name: brief", PodSpecYaml("v1"))).ok());
  batch.Delete({"Pod", "", "brief"});
  ASSERT_TRUE(site->Commit(std::move(batch)).ok());
  EXPECT_THAT(ChangesSince(site, start),
              ElementsAre("1 n1 added", "1 a added", "2 a modified", "3 a modified", "4 a deleted", "4 a added"));
  EXPECT_THAT(ChangesSince(site, start + 4), IsEmpty());
  EXPECT_TRUE(absl::IsOutOfRange(site->Changes(start + 5).status()));
}

TEST(Feed, IsTooOldPastItsBoundAndAfterARestore) {
  Site site;
  site.Apply(NodeYaml("n1"));
  const uint64_t start = site->info().commit_number;
  for (int i = 0; i < 2100; ++i) ASSERT_TRUE(site->Cordon("n1", i % 2 == 0).ok());
  EXPECT_THAT(site->Changes(start).status().ToString(), HasSubstr("too old: list again"));
  EXPECT_THAT(ChangesSince(site, start + 100), SizeIs(2000));
  const std::vector<Change> kept = site->Changes({})->changes;
  EXPECT_THAT(ChangesSince(site, kept.front().commit - 1), SizeIs(kept.size()));

  Site other(Site::Store::kDisk);
  other.Apply(NodeYaml("n1"));
  const uint64_t place = other->info().commit_number;
  other.Restore();
  const uint64_t restored = other->info().commit_number;
  other.Apply(NodeYaml("n2"));
  for (const uint64_t since : {place - 1, place, place + 1})
    EXPECT_TRUE(absl::IsOutOfRange(other->Changes(since).status()));
  EXPECT_THAT(ChangesSince(other, restored), ElementsAre("1 n2 added"));
}

TEST(Feed, SplitsALargeCommitAndLosesNothing) {
  Site site;
  const uint64_t start = site->info().commit_number;
  site.Apply(Replicas("Deployment", 600));
  Names names;
  const ChangeList list = site->Changes(start).value();
  for (const Change& change : list.changes) {
    if (change.object.kind == "Pod") names.push_back(change.object.name);
  }
  EXPECT_THAT(names, testing::WhenSorted(site.Pods()));
}

}  // namespace
}  // namespace berth::test

// What a host relies on, through the public headers alone.
#include <berth/objects.h>
#include <berth/scheduler.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

namespace berth {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const ObjectRef kWeb = {"Pod", "default", "web"};

Node OneCpuNode(const std::string& name) { return {{name}, {{"cpu", "1"}, {"pods", "10"}}}; }

Pod OneCpuPod(const std::string& name) {
  return {{name}, {.containers = {{.name = "main", .image = "app", .requests = {{"cpu", "1"}}}}}};
}

std::unique_ptr<Scheduler> Holding(const std::string& manifests, Options options = {.mode = OpenMode::kInMemory}) {
  std::unique_ptr<Scheduler> scheduler = Scheduler::Open(std::move(options)).value();
  EXPECT_EQ(scheduler->Apply(manifests), absl::OkStatus());
  return scheduler;
}

Effect BindOne(Scheduler& scheduler) {
  Effect bind = scheduler.Step().value().effects.at(0);
  EXPECT_TRUE(scheduler.Settle(bind.id, Outcome::kDone).value());
  return bind;
}

TEST(Objects, EveryFieldOfAPodSurvivesTheStore) {
  const Pod pod{
      {"web", "shop", "uid-1", {{"app", "web"}}, {{"note", "\"é\"\n"}}},
      {{{"main", "app:1", {"run", ""}, {"1"}, {{"MODE", "on"}, {"NONE", ""}}, {{"cpu", "1"}}, {{"cpu", "2"}}}},
       "n1",
       {{"disk", "ssd"}},
       {{"gpu", "yes", "NoSchedule"}, {"", "", ""}},
       "missing-class",
       {{"data", "web-data"}}}};
  const Pod read = ParsePod(Holding(ToJson(pod))->Get({"Pod", "shop", "web"}).value().json).value();
  EXPECT_EQ(ToJson(read), ToJson(pod));
  EXPECT_EQ(ToJson(read),
            R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop","uid":"uid-1",)"
            R"("labels":{"app":"web"},"annotations":{"note":"\"é\"\n"}},"spec":{"containers":[{"name":"main",)"
            R"("image":"app:1","command":["run",""],"args":["1"],"env":[{"name":"MODE","value":"on"},)"
            R"({"name":"NONE","value":""}],"resources":{"requests":{"cpu":"1"},"limits":{"cpu":"2"}}}],)"
            R"("nodeName":"n1","nodeSelector":{"disk":"ssd"},"tolerations":[{"key":"gpu","value":"yes",)"
            R"("effect":"NoSchedule","operator":"Equal"},{"operator":"Exists"}],"priorityClassName":"missing-class",)"
            R"("volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"web-data"}}]}})");
}

TEST(Objects, OnlyAToleratingPodGetsATaintedNode) {
  Node node = OneCpuNode("n1");
  node.taints = {{"gpu", "yes"}};
  Pod tolerant = OneCpuPod("tolerant");
  tolerant.spec.tolerations = {{"gpu"}};
  const auto scheduler = Holding(ToJson(node) + ToJson(OneCpuPod("web")) + ToJson(tolerant));
  EXPECT_EQ(BindOne(*scheduler).pod.name, "tolerant");
  EXPECT_THAT(scheduler->GetPodStatus(kWeb).value().message, HasSubstr("untolerated taint"));
}

TEST(Objects, ADeploymentSelectsItsTemplate) {
  Deployment deployment{{"web"}, 3, OneCpuPod("")};
  EXPECT_THAT(std::string(Batch().Apply(ToJson(deployment)).message()), HasSubstr("selector"));
  deployment.pod_template.metadata.labels = {{"app", "web"}};
  EXPECT_THAT(Holding(ToJson(deployment))->Get({"Deployment", "", "web"}).value().json,
              HasSubstr(R"("replicas":3,"selector":{"matchLabels":{"app":"web"}})"));
}

TEST(Objects, OnlyAPodParsesAsOne) {
  EXPECT_TRUE(absl::IsInvalidArgument(ParsePod(ToJson(OneCpuNode("n1"))).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(ParsePod("{").status()));
}

TEST(SetPhase, AFinishedPodGivesUpItsRoomAndKeepsItsFirstResult) {
  const auto scheduler = Holding(ToJson(OneCpuNode("n1")) + ToJson(OneCpuPod("web")));
  const Effect bind = BindOne(*scheduler);
  ASSERT_EQ(scheduler->SetPhase(kWeb, bind.uid, PodPhase::kRunning), absl::OkStatus());
  EXPECT_THAT(scheduler->Get(kWeb).value().json, AllOf(HasSubstr(R"("phase":"Running")"), HasSubstr("startTime")));
  EXPECT_EQ(scheduler->ListNodeUsage().value().at(0).resources.at("cpu").requested, 1000);
  const uint64_t commits = scheduler->info().commit_number;
  ASSERT_EQ(scheduler->SetPhase(kWeb, bind.uid, PodPhase::kRunning), absl::OkStatus());
  EXPECT_EQ(scheduler->info().commit_number, commits);

  ASSERT_EQ(scheduler->SetPhase(kWeb, bind.uid, PodPhase::kFailed, "exit 3"), absl::OkStatus());
  ASSERT_EQ(scheduler->SetPhase(kWeb, bind.uid, PodPhase::kSucceeded), absl::OkStatus());
  EXPECT_THAT(scheduler->Get(kWeb).value().json,
              AllOf(HasSubstr(R"("phase":"Failed")"), HasSubstr("exit 3"), HasSubstr(R"("nodeName":"n1")")));
  EXPECT_EQ(scheduler->ListNodeUsage().value().at(0).resources.at("cpu").requested, 0);
}

TEST(SetPhase, FindsAPodWhoseManifestHadNoName) {
  const auto scheduler = Holding(ToJson(OneCpuNode("n1")) + R"({"apiVersion": "v1", "kind": "Pod",
      "metadata": {"generateName": "job-"}, "spec": {"containers": [{"name": "main", "image": "app"}]}})");
  const Effect bind = BindOne(*scheduler);
  ASSERT_EQ(scheduler->SetPhase(bind.pod, bind.uid, PodPhase::kSucceeded), absl::OkStatus());
  EXPECT_THAT(scheduler->ListPodStatus().value(),
              testing::ElementsAre(testing::Field(&PodStatus::state, PodState::kSucceeded)));
}

TEST(SetPhase, RefusesAReportAboutAnotherPodOrOneThatIsNowhere) {
  const auto scheduler = Holding(ToJson(OneCpuPod("web")));
  const std::string uid = scheduler->Get(kWeb).value().uid;
  EXPECT_TRUE(absl::IsAborted(scheduler->SetPhase(kWeb, "earlier", PodPhase::kFailed)));
  EXPECT_TRUE(absl::IsFailedPrecondition(scheduler->SetPhase(kWeb, uid, PodPhase::kRunning)));
  EXPECT_TRUE(absl::IsNotFound(scheduler->SetPhase({"Pod", "", "other"}, uid, PodPhase::kFailed)));
}

TEST(Embedding, AnExceptionInsideACallCountsAsAFailedWrite) {
  bool exhausted = false;
  const Options options{.mode = OpenMode::kInMemory,
                        .clock = [&] { return exhausted ? throw std::bad_alloc() : Time::Now(); }};
  const auto scheduler = Holding(ToJson(OneCpuNode("n1")), options);
  exhausted = true;
  EXPECT_TRUE(absl::IsInternal(scheduler->Cordon("n1")));
  EXPECT_TRUE(absl::IsInternal(Scheduler::Open(options).status()));
  exhausted = false;
  EXPECT_TRUE(absl::IsInternal(scheduler->Step().status()));
  EXPECT_TRUE(absl::IsInternal(scheduler->List({}).status()));
}

std::vector<void (*)(int)> SignalHandlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

TEST(Embedding, SchedulersShareNothingAndLeaveTheProcessAlone) {
  std::string root = testing::TempDir() + "berth-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  const auto handlers = SignalHandlers();
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  std::string log;
  {
    const std::string pod =
        "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostname: a, hostname: b, containers: "
        "[{name: main, image: app}]}}";
    const auto east = Holding(pod, {.directory = root + "/east",
                                    .mode = OpenMode::kCreateIfMissing,
                                    .log = [&](LogLevel, std::string_view message) { log += message; }});
    const auto west = Holding(pod, {.directory = root + "/west", .mode = OpenMode::kCreateIfMissing});
    EXPECT_EQ(east->Apply(ToJson(OneCpuNode("e1"))), absl::OkStatus());
    EXPECT_EQ(west->Apply(ToJson(OneCpuNode("w1"))), absl::OkStatus());
    EXPECT_EQ(BindOne(*east).node, "e1");
    EXPECT_EQ(BindOne(*west).node, "w1");
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(log, HasSubstr("hostname"));
  EXPECT_EQ(SignalHandlers(), handlers);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace berth

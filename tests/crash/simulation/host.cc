#include "tests/crash/simulation/host.h"

#include <algorithm>

#include "schema/base/status_macros.h"
#include "schema/json/json.h"
#include "tests/crash/simulation/devices.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr int kPodNames = 10;
// With no change from outside, there are at most this many effects for each object that the store holds. A pod may
// be placed, preempted and placed again, each time with its volumes, and a workload stands for several pods.
constexpr size_t kEffectsPerObject = 5;

// Holds the pods of one app at Permit.
class Doorman : public Plugin {
 public:
  std::string name() const override { return "Doorman"; }
  Verdict Permit(const PodView& pod, std::string_view /*node*/) override {
    return pod.label("app") == "c" ? Verdict::Wait(20s) : Verdict::Ok();
  }
};

absl::StatusOr<std::string> Said(const absl::Status& status) {
  BERTH_RETURN_IF_ERROR(status);
  return "ok";
}

}  // namespace

Host::Host(const RigOptions& options)
    : random_(options.seed),
      manifests_(random_, options.seed % 3 == 2),
      options_(ChooseOptions()),
      has_outages_(random_.Percent(25)),
      rig_(options, options_) {
  std::string site = kClasses;
  if (options_.device_claims) {
    manifests_.UseDevices();
    site += DeviceObjects() + SharedDeviceClaim();
    for (int node = 0; node < 3; ++node) site += DeviceSlice(Cat("n", node));
  }
  for (int node = 0; node < 3; ++node) site += manifests_.Node(Cat("n", node));
  for (int queue = 0; queue < kQueueNames && manifests_.has_queues(); ++queue) site += manifests_.Queue(queue);
  for (int claim = 0; claim < kClaimNames; claim += 2) {
    site += manifests_.Claim(Cat("c", claim));
    site += manifests_.Volume();
  }
  for (int workload = 0; workload < kWorkloadNames; ++workload) {
    if (random_.Percent(25)) site += manifests_.Workload(workload);
  }
  Apply(site);
  if (random_.Percent(20)) ChangeCronJob();
}

Host::Host(const RigOptions& options, const std::string& site) : random_(options.seed), rig_(options, options_) {
  Apply(kClasses + site);
}

Options Host::ChooseOptions() {
  Options options;
  options.deprovision_effects = random_.Percent(60);
  options.resize_effects = true;
  options.device_claims = random_.Percent(40);
  options.default_toleration = 30s;
  options.readiness_reports = random_.Percent(20);
  if (random_.Percent(40)) options.plugins.push_back(std::make_shared<Doorman>());
  if (random_.Percent(15)) options.assumed_ttl = 15s;
  if (random_.Percent(25)) {
    options.configuration =
        Cat("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{",
            random_.OneOf({"plugins: {queueSort: {enabled: [{name: naglfar-scheduler}], disabled: [{name: '*'}]}}",
                           "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]"}),
            "}]}");
  }
  return options;
}

void Host::Apply(const std::string& manifests, std::set<std::string> ended) {
  Must(rig_.Do(
      "apply " + manifests, [&](Scheduler& scheduler) { return Said(scheduler.Apply(manifests)); }, std::move(ended)));
}

void Host::Delete(const ObjectRef& object, std::set<std::string> ended) {
  const auto result = rig_.Do(
      Cat("delete ", object.kind, " ", object.name),
      [&](Scheduler& scheduler) { return Said(scheduler.Delete(object)); }, std::move(ended));
  if (!absl::IsNotFound(result.status())) Must(result.status());
}

const SeenPod* Host::AnyPod() { return rig_.sight().pods.empty() ? nullptr : &random_.Among(rig_.sight().pods).second; }

std::set<std::string> Host::UidsOf(const std::vector<std::string>& names) const {
  std::set<std::string> uids;
  for (const auto& [uid, pod] : rig_.sight().pods) {
    if (std::ranges::count(names, pod.pod.name) > 0) uids.insert(uid);
  }
  return uids;
}

std::string Host::Edited(const SeenPod& pod, const char* part, const char* field, const std::string& value) {
  schema::Json json = Must(schema::Json::Parse(Must(rig_.twin().Get(pod.pod)).json));
  json[part][field] = value;
  return json.ToJson();
}

void Host::AddPod() {
  const std::string name = Cat("p", random_.Below(kPodNames));
  const int group = random_.Percent(20) ? manifests_.AnyGroup() : -1;
  Apply(random_.Percent(8) ? manifests_.BoundPod(name) : manifests_.Pod(name, group, manifests_.AnyPriorityClass()),
        UidsOf({name}));
}

void Host::AddGang() {
  const int group = manifests_.AnyGroup();
  const int mixed_percent = random_.OneOf({0, 10, 100});
  const std::string priority_class = manifests_.AnyPriorityClass();
  const bool exists = rig_.sight().groups.contains(Cat("g", group));
  std::string manifests = random_.Percent(exists ? 10 : 90) ? manifests_.PodGroup(group) : "";
  std::vector<std::string> names;
  for (int member = random_.Between(2, 5); member-- > 0;) {
    manifests += manifests_.Pod(names.emplace_back(Cat("g", group, "-", member)), group,
                                random_.Percent(mixed_percent) ? manifests_.AnyPriorityClass() : priority_class);
  }
  Apply(manifests, UidsOf(names));
}

void Host::EndPod() {
  const SeenPod* pod = AnyPod();
  if (pod == nullptr) return;
  if (pod->bound() && random_.Percent(50)) {
    Apply(Edited(*pod, "status", "phase", random_.OneOf({"Succeeded", "Failed", "Running"})), {pod->uid});
  } else if (!pod->assumed() && random_.Percent(20)) {
    Apply(Edited(*pod, "metadata", "deletionTimestamp", "2025-01-01T00:00:00Z"));
  } else if (pod->group.empty() && pod->demands->plain && pod->state <= PodState::kTerminating && random_.Percent(15)) {
    MovePod(*pod);
  } else {
    Delete(ObjectRef(pod->pod), {pod->uid});
  }
}

// The host may say where it has started a pod, but a bound pod does not move.
void Host::MovePod(const SeenPod& pod) {
  const std::string node = manifests_.AnyNodeName();
  const std::string manifest = Edited(pod, "spec", "nodeName", node);
  if (!pod.bound() || pod.node == node) return Apply(manifest);
  const auto result = rig_.Do("apply " + manifest, [&](Scheduler& s) { return Said(s.Apply(manifest)); });
  Require(absl::IsInvalidArgument(result.status()), "moving a bound pod gave ", result.status().ToString());
}

// A visitor cannot know that a pod has stopped, so neither its deletion nor a new UID may free the pod's room.
void Host::Visit() {
  const SeenPod* pod = AnyPod();
  if (pod == nullptr) return;
  const ObjectRef ref = pod->pod;
  const std::string successor = random_.Percent(40) ? manifests_.Pod(ref.name, -1, manifests_.AnyPriorityClass()) : "";
  Must(rig_.Visit(
      successor.empty() ? "delete " + ref.name : "apply " + successor,
      [&](Scheduler& s) { return Said(successor.empty() ? s.Delete(ref) : s.Apply(successor)); }, pod->uid));
}

void Host::ChangeNodes() {
  const std::string node = manifests_.AnyNodeName();
  random_.Percent(25) ? Delete({"Node", "", node}) : Apply(manifests_.Node(node));
}

void Host::ChangeDevices() {
  const std::string node = manifests_.AnyNodeName();
  if (random_.Percent(25)) {
    rig_.twin().Get({"ResourceClaim", "", "shared"}).ok() ? Delete({"ResourceClaim", "", "shared"})
                                                          : Apply(SharedDeviceClaim());
  } else if (random_.Percent(20)) {
    Delete({"ResourceSlice", "", node});
  } else {
    Apply(DeviceSlice(node, random_.OneOf({"", "", "", "NoSchedule", "NoExecute"})));
  }
}

void Host::ChangeStorage() {
  if (manifests_.uses_devices() && random_.Percent(50)) return ChangeDevices();
  const Sight& sight = rig_.sight();
  const std::string claim = Cat("c", random_.Below(kClaimNames));
  if (!sight.claims.contains(claim)) {
    Apply(manifests_.Claim(claim));
  } else if (!sight.claims.at(claim).volume.empty() && random_.Percent(15)) {
    const std::string manifest = manifests_.ChangedClaim(claim);
    const auto result = rig_.Do("apply " + manifest, [&](Scheduler& s) { return Said(s.Apply(manifest)); });
    if (!absl::IsInvalidArgument(result.status())) Must(result.status());
  } else if (random_.Percent(40)) {
    const std::string name = random_.Among(sight.claims).first;
    random_.Percent(30) ? Apply(manifests_.Claim(name)) : Delete({"PersistentVolumeClaim", "", name});
  } else if (random_.Below(12) < std::ssize(sight.volumes)) {
    const std::string name = random_.Among(sight.volumes).first;
    random_.Percent(30) ? Apply(manifests_.Volume(name)) : Delete({"PersistentVolume", "", name});
  } else {
    Apply(manifests_.Volume());
  }
}

void Host::ChangePolicies() {
  if (manifests_.has_queues() && random_.Percent(25)) {
    const int queue = random_.Below(kQueueNames);
    return random_.Percent(15) ? Delete({"queues", "", Cat("q", queue)}) : Apply(manifests_.Queue(queue));
  }
  const int choice = random_.Below(11);
  if (choice == 10) {
    ChangeCronJob();
  } else if (choice < 2) {
    Apply(manifests_.Budget());
  } else if (choice < 3) {
    Delete({"podgroups", "", Cat("g", random_.Below(kGroupNames))});
  } else if (choice < 5) {
    Apply(manifests_.PodGroup(manifests_.AnyGroup()));
  } else if (choice < 6) {
    Delete(Manifests::WorkloadRef(random_.Below(kWorkloadNames)));
  } else {
    Apply(manifests_.Workload(random_.Below(kWorkloadNames)));
  }
}

// The workload may be missing, paused, without an earlier revision, or of a kind that has no such thing.
void Host::SteerRollout() {
  const ObjectRef workload = Manifests::WorkloadRef(random_.OneOf({0, 0, 1, 1, 3}));
  const std::string verb = random_.OneOf({"scale", "scale", "undo", "restart", "pause"});
  const int number = random_.Below(5);
  const auto result = rig_.Do(Cat(verb, " ", workload.name, " ", number), [&](Scheduler& scheduler) {
    if (verb == "scale") return Said(scheduler.Scale(workload, number));
    if (verb == "pause") return Said(scheduler.PauseRollout(workload, number < 2));
    return Said(verb == "undo" ? scheduler.UndoRollout(workload) : scheduler.RestartRollout(workload));
  });
  const absl::Status& status = result.status();
  if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status) && !absl::IsFailedPrecondition(status))
    Must(status);
}

void Host::ChangeCronJob() {
  if (cron_runs_ && random_.Percent(30)) {
    cron_runs_.reset();
    return Delete({"CronJob", "", "tick"});
  }
  if (!cron_runs_) cron_runs_.emplace();
  Apply(manifests_.CronJob("tick"));
}

void Host::CheckNoTimeRunsTwice() {
  if (!cron_runs_) return;
  for (const Object& job : Must(rig_.twin().List({"Job"}))) {
    if (!job.ref.name.starts_with("tick-")) continue;
    Require(cron_runs_->emplace(job.ref.name, job.uid).first->second == job.uid, job.ref.name, " was made twice");
  }
}

void Host::ReportHealth() {
  const SeenPod* pod = AnyPod();
  if (pod == nullptr || !pod->bound()) return;
  const PodHealth health{.ready = random_.Percent(75), .containers = {{.name = "c", .restarts = random_.Below(3)}}};
  Must(rig_.Do(Cat("report ", pod->pod.name, health.ready ? " ready" : " not ready"),
               [&, ref = pod->pod, uid = pod->uid](Scheduler& s) {
                 return Said(s.Report(ref, uid, PodPhase::kRunning, health));
               }));
}

// These may be turned down: for a budget, or a node that is not there.
void Host::Disrupt() {
  const std::string node = manifests_.AnyNodeName();
  const SeenPod* pod = AnyPod();
  absl::StatusOr<std::string> result;
  if (pod != nullptr && random_.Percent(30)) {
    result = rig_.Do("evict " + pod->pod.name, [ref = pod->pod](Scheduler& s) { return Said(s.Evict(ref)); });
  } else if (random_.Percent(20)) {
    const DrainOptions options{.force = random_.Percent(70)};
    result = rig_.Do("drain " + node, [&](Scheduler& s) { return Said(s.Drain(node, options).status()); });
  } else {
    const bool cordon = random_.Percent(15);
    result =
        rig_.Do((cordon ? "cordon " : "uncordon ") + node, [&](Scheduler& s) { return Said(s.Cordon(node, cordon)); });
  }
  if (!absl::IsNotFound(result.status()) && !absl::IsAborted(result.status())) Must(result.status());
}

void Host::Fence() {
  const std::string node = manifests_.AnyNodeName();
  std::set<std::string> ended;
  for (const auto& [uid, pod] : rig_.sight().pods) {
    if (pod.node == node) ended.insert(uid);
  }
  const auto result = rig_.Do(
      "fence " + node, [&](Scheduler& s) { return Said(s.Fence(node).status()); }, ended);
  if (!absl::IsNotFound(result.status())) Must(result.status());
}

void Host::Rebalance() {
  Must(rig_.Do("rebalance", [](Scheduler& scheduler) -> absl::StatusOr<std::string> {
    BERTH_ASSIGN_OR_RETURN(const RebalanceResult result, scheduler.Rebalance());
    return ToJson(result);
  }));
}

// Of memory, which no other pod asks for and no node has: so it is granted or not by whether it is zero.
void Host::Resize() {
  const SeenPod* pod = AnyPod();
  if (pod == nullptr || !pod->bound()) return;
  schema::Json json = Must(schema::Json::Parse(Must(rig_.twin().Get(pod->pod)).json));
  schema::Json& resources = json["spec"]["containers"].items().at(0)["resources"];
  resources["requests"]["memory"] = random_.OneOf({"0", "0", "1Gi"});
  resources["limits"]["memory"] = Cat(random_.Between(1, 3), "Gi");
  Apply(json.ToJson());
}

void Host::EndPermitWait() {
  std::vector<ObjectRef> waiting;
  for (const auto& [uid, pod] : rig_.sight().pods) {
    if (pod.state == PodState::kWaitingAtPermit) waiting.push_back(pod.pod);
  }
  if (waiting.empty()) return;
  const ObjectRef& pod = random_.Among(waiting);
  const bool allow = random_.Percent(80);
  Must(rig_.Do((allow ? "allow " : "reject ") + pod.name, [&](Scheduler& scheduler) {
    return Said(allow ? scheduler.Allow(pod, "Doorman") : scheduler.Reject(pod, "Doorman", "not today"));
  }));
}

void Host::MoveClocks() {
  const auto time = random_.OneOf<std::chrono::milliseconds>({300ms, 1s, 2s, 5s, 11s, 11s, 40s, 70s, 11min});
  const auto wall = rig_.now().wall;
  const auto jumped = random_.OneOf({decltype(wall)(), std::max(wall - 1h, decltype(wall)()), wall + 400 * 24h});
  if (has_outages_ && random_.Percent(30)) {
    rig_.Outage(time, random_.Percent(50) ? wall + time : jumped);
  } else if (random_.Percent(15)) {
    rig_.SetWallClock(jumped);
  } else {
    rig_.Pass(time);
  }
}

void Host::Settle(const Effect& effect, Outcome outcome) {
  const bool open = rig_.sight().effects.contains(effect.id);
  const bool done = outcome == Outcome::kDone;
  const std::string volume = done && effect.type == EffectType::kProvision ? manifests_.VolumeFor(effect) : "";
  std::set<std::string> ended;
  if (open && done && effect.type == EffectType::kEvict) ended.insert(effect.uid);
  const uint64_t commits = rig_.twin().info().commit_number;
  const auto call = [&](Scheduler& scheduler) -> absl::StatusOr<std::string> {
    Batch batch;
    if (!volume.empty()) Must(batch.Apply(volume));
    batch.Settle(effect.id, outcome, done ? "" : "the node is silent");
    BERTH_ASSIGN_OR_RETURN(const CommitResult result, scheduler.Commit(std::move(batch)));
    return result.already_closed.empty() ? "settled" : "closed";
  };
  const std::string what = Cat("settle ", effect.id,
                               done                        ? " done "
                               : outcome == Outcome::kSent ? " sent"
                                                           : " refused");
  Require(Must(rig_.Do(what + volume, call, ended)) == (open ? "settled" : "closed"), what, " gave the wrong answer");
  Require(outcome == Outcome::kSent || !rig_.sight().effects.contains(effect.id), what, " left it open");
  // The rig may have added one commit, for the clocks.
  Require(open || !volume.empty() || rig_.twin().info().commit_number <= commits + 1, what, " changed something");
}

// With a deletion somewhere among the answers.
void Host::AnswerInOneBatch() {
  std::vector<std::function<void(Batch&)>> changes;
  std::set<std::string> ended;
  std::string what = "batch";
  for (const Effect& effect : std::exchange(inbox_, {})) {
    const bool done = random_.Percent(80);
    const std::string volume = done && effect.type == EffectType::kProvision ? manifests_.VolumeFor(effect) : "";
    if (done && effect.type == EffectType::kEvict) ended.insert(effect.uid);
    what += Cat(" ", effect.id, done ? " done " : " refused ", volume);
    changes.emplace_back([=](Batch& batch) {
      batch.Settle(effect.id, done ? Outcome::kDone : Outcome::kRefused);
      if (!volume.empty()) Must(batch.Apply(volume));
    });
  }
  const SeenPod* pod = AnyPod();
  const ObjectRef doomed = pod != nullptr && random_.Percent(50) ? pod->pod
                           : random_.Percent(30)                 ? ObjectRef{"Node", "", manifests_.AnyNodeName()}
                                                 : ObjectRef{"pvc", "", Cat("c", random_.Below(kClaimNames))};
  if (doomed.kind == "Pod") ended.insert(pod->uid);
  const int place = random_.Below(changes.size() + 1);
  changes.insert(changes.begin() + place, [&](Batch& batch) { batch.DeleteIfPresent(doomed); });
  const auto call = [&](Scheduler& scheduler) {
    Batch batch;
    for (const auto& change : changes) change(batch);
    return Said(scheduler.Commit(std::move(batch)).status());
  };
  Must(rig_.Do(Cat(what, "; at ", place, ", delete ", doomed.name), call, ended));
}

void Host::Answer() {
  for (Effect& effect : rig_.TakeOffers()) {
    if (std::ranges::count(inbox_, effect.id, &Effect::id) == 0) inbox_.push_back(std::move(effect));
  }
  if (random_.Percent(15)) return AnswerInOneBatch();
  for (int answers = random_.Between(1, 4); answers > 0 && !inbox_.empty(); --answers) {
    const auto chosen = inbox_.begin() + random_.Below(inbox_.size());
    const Effect effect = *chosen;  // NOLINT(performance-unnecessary-copy-initialization): it may be erased.
    const int choice = random_.Below(100);
    // One that stays is answered again, perhaps differently.
    if (random_.Percent(85)) inbox_.erase(chosen);
    if (choice < 5) continue;
    if (choice < 20 && effect.type == EffectType::kBind && rig_.sight().effects.contains(effect.id)) {
      Apply(Edited(*rig_.sight().FindPod(effect.uid), "spec", "nodeName", effect.node));
    } else if (choice < 25 && effect.type == EffectType::kProvision) {
      Apply(manifests_.VolumeFor(effect));
    } else {
      Settle(effect, choice < 75 ? Outcome::kDone : choice < 90 ? Outcome::kRefused : Outcome::kSent);
    }
  }
}

void Host::ActOnce() {
  static constexpr std::pair<int, void (Host::*)()> kChances[] = {
      {20, &Host::Answer},        {8, &Host::AddPod},        {5, &Host::AddGang},   {10, &Host::EndPod},
      {4, &Host::ChangeNodes},    {6, &Host::ChangeStorage}, {3, &Host::Disrupt},   {4, &Host::EndPermitWait},
      {5, &Host::ChangePolicies}, {9, &Host::MoveClocks},    {1, &Host::Visit},     {3, &Host::SteerRollout},
      {3, &Host::ReportHealth},   {1, &Host::Fence},         {4, &Host::Rebalance}, {2, &Host::Resize}};
  int roll = random_.Below(107);
  for (const auto& [percent, action] : kChances) {
    roll -= percent;
    if (roll < 0) return (this->*action)();
  }
  if (roll < 5) return rig_.StepOnce();
  rig_.Step();
}

void Host::Act(int actions) {
  while (actions-- > 0) {
    ActOnce();
    CheckNoTimeRunsTwice();
  }
}

void Host::ComeToRest() {
  // Longer than any backoff or timeout. A starving gang's timers go on for ever, so rest is not the end of all timers.
  constexpr auto kQuiet = 7min;
  std::chrono::milliseconds quiet{};
  const size_t most_effects = kEffectsPerObject * Must(rig_.twin().List({})).size();
  size_t effects = 0;
  for (int round = 0; round < 400; ++round) {
    const std::optional<std::chrono::milliseconds> again_in = rig_.Step();
    const Sight sight = rig_.sight();
    bool acted = !sight.effects.empty();
    effects += sight.effects.size();
    Require(effects <= most_effects, "effects do not end: ", effects, " with no change from outside");
    bool nominated = false;
    for (const auto& [id, effect] : sight.effects) Settle(effect, Outcome::kDone);
    for (const auto& [uid, pod] : sight.pods) {
      // A gang's nominations that outlast every timeout are room that it collects.
      const bool collects = pod.collects() || (!pod.group.empty() && quiet > 15min);
      nominated |= (!pod.nominated_node.empty() && !collects) || pod.state == PodState::kBackoff;
      const SeenPod* latest = rig_.sight().FindPod(uid);
      if (latest != nullptr && latest->leaving && !acted) {
        acted = true;
        Delete(pod.pod, {uid});
        continue;
      }
      if (latest == nullptr || latest->state != PodState::kWaitingAtPermit) continue;
      acted = true;
      Must(rig_.Do("allow " + pod.pod.name, [ref = pod.pod](Scheduler& s) { return Said(s.Allow(ref, "Doorman")); }));
    }
    if (acted) {
      quiet = {};
      continue;
    }
    if (!again_in || (quiet + *again_in > kQuiet && !nominated)) return rig_.CheckAtRest();
    quiet += *again_in;
    rig_.Pass(*again_in);
  }
  throw Violation("berth does not come to rest");
}

}  // namespace berth::test

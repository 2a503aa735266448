// Makes the sample store: every family in use, and a pod in every state. Part is in tables, and part in the log.
#include <iostream>

#include "tests/crash/site.h"
#include "tests/format/sample.h"

namespace berth::test {
namespace {

constexpr const char* kConfiguration = R"(
{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, podInitialBackoffSeconds: 2})";

constexpr const char* kFurniture = R"(
--- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy},
     provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer}
--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web},
     spec: {selector: {matchLabels: {app: web}}, minAvailable: 1}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: kept}}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, spec: {replicas: 1, serviceName: web,
     selector: {matchLabels: {app: web}},
     template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {kubernetes.io/hostname: roomy},
       containers: [{name: c, image: i, resources: {requests: {cpu: 250m}}}]}}}}
)";

constexpr const char* kOnSmall = "nodeSelector: {kubernetes.io/hostname: small},";
constexpr const char* kOnRoomy = "nodeSelector: {kubernetes.io/hostname: roomy},";

void SettleBind(Scheduler& scheduler, const std::string& pod, Outcome outcome) {
  for (const Effect& effect : Must(scheduler.OpenEffects())) {
    if (effect.type == EffectType::kBind && effect.pod.name == pod) Must(scheduler.Settle(effect.id, outcome, "busy"));
  }
}

void MakeSample(const std::string& directory) {
  Options options = SampleOptions("", OpenMode::kInMemory);
  options.configuration = kConfiguration;
  std::unique_ptr<Scheduler> scheduler = Must(Scheduler::Open(options));
  Must(scheduler->Apply(kFurniture + NodeOf("small", 2) + NodeOf("roomy", 8) + PodOf("victim", 2, kOnSmall) +
                        GroupOf("pair", 2) + PodOf("pair-1", 1, kOnRoomy, In("pair")) +
                        PodOf("pair-2", 1, kOnRoomy, In("pair")) + PodOf("huge", 64) +
                        PodOf("gated", 1, "schedulingGates: [{name: example.com/gate}]")));
  Must(scheduler->Step());
  for (const char* pod : {"web-0", "victim", "pair-1"}) SettleBind(*scheduler, pod, Outcome::kDone);
  SettleBind(*scheduler, "pair-2", Outcome::kSent);
  Must(scheduler->Backup(directory));

  scheduler = Must(Scheduler::Open(SampleOptions(directory, OpenMode::kMustExist)));
  Must(scheduler->Apply(PodOf("urgent", 2, Cat(kOnSmall, "priorityClassName: high")) + PodOf("guest", 1, kOnRoomy) +
                        ClaimOf("data", "lazy") + VolumeOf("disk", "lazy") + PodOf("db", 1, Mounting("data")) +
                        PodOf("refused", 1, kOnRoomy)));
  Must(scheduler->Step());
  Must(scheduler->Apply(ClaimOf("scratch", "lazy") + PodOf("batch", 1, Mounting("scratch"))));
  Must(scheduler->Step());
  SettleBind(*scheduler, "refused", Outcome::kRefused);
  Must(scheduler->Step());
  Must(scheduler->Apply(PodOf("new", 1)));
}

}  // namespace
}  // namespace berth::test

int main(int argc, char** argv) {
  try {
    berth::test::Require(argc == 2, "usage: make_sample DIRECTORY");
    berth::test::MakeSample(argv[1]);
    return 0;
  } catch (const berth::test::Violation& violation) {
    std::cerr << violation.what() << '\n';
    return 1;
  }
}

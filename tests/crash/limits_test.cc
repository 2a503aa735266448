// Whatever Apply accepts can be read back after Open, up to every limit.
#include "schema/base/limits.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/crash/simulation/machine.h"
#include "tests/crash/simulation/sight.h"

namespace berth::test {
namespace {

// Each text between two '@' is stretched in turn, wherever it stands. Most of them end up in the key of a record.
constexpr const char* kStretchedSite = R"(
--- {apiVersion: v1, kind: Node, metadata: {name: @node@, uid: @node-uid@, labels: {? @key@ : @value@}},
     status: {capacity: {cpu: '4', pods: '20', ? example.com/@resource@ : '1'}, images: [{names: [@image@]}]}}
--- {apiVersion: @group@.example.com/@version@, kind: W@kind@, metadata: {name: @thing@, namespace: @space@}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: @class@}, provisioner: @driver@}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: @volume@, uid: @volume-uid@}, spec: {
     accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: @class@,
     csi: {driver: @driver@, volumeHandle: @handle@}, persistentVolumeReclaimPolicy: Delete}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: @claim@, uid: @claim-uid@}, spec: {
     accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: @class@}}
--- {apiVersion: v1, kind: Pod, metadata: {name: @pod@, uid: @pod-uid@, annotations: {note: @note@},
     ownerReferences: [{apiVersion: v1, kind: O@owner-kind@, name: @owner@, uid: @owner-uid@, controller: true}]},
     spec: {containers: [{name: c, image: @image@}], volumes: [{name: v, persistentVolumeClaim: {claimName: @claim@}},
     {name: @scratch@, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce],
      resources: {requests: {storage: 1Gi}}, storageClassName: @class@}}}}]}}
--- {apiVersion: naglfar.pingcap.com/v1, kind: PodGroup, metadata: {name: @gang@},
     spec: {minMember: 1, subGroups: {? @subgroup@ : {minMember: 1}}}}
--- {apiVersion: v1, kind: Pod, metadata: {generateName: @prefix@, labels: {naglfar/podgroup: @gang@.@subgroup@}},
     spec: {containers: [{name: c, image: i}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: member, annotations: {scheduling.k8s.io/group-name: @volcano@,
     volcano.sh/task-spec: @task@}}, status: {nominatedNodeName: @nominee@}, spec: {containers: [{name: c, image: i}]}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: @job@, uid: @job-uid@}, spec: {completions: 2,
     template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: @web@, uid: @web-uid@}, spec: {
     selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
     spec: {containers: [{name: c, image: i}]}}}}
)";

// Each expects that a restart changes no answer.
class LimitedSite {
 public:
  LimitedSite() { Must(machine_.Open()); }

  // False if the manifests are refused.
  bool Apply(const std::string& manifests, Validation validation = Validation::kStrict) {
    Batch batch;
    absl::Status status = batch.Apply(manifests, {.validation = validation});
    if (status.ok()) status = machine_.scheduler().Commit(std::move(batch)).status();
    if (absl::IsInvalidArgument(status)) return false;
    Must(status);
    for (const Effect& effect : Must(machine_.scheduler().Step()).effects) {
      Must(machine_.scheduler().Settle(effect.id, effect.id % 3 == 0 ? Outcome::kRefused : Outcome::kDone));
    }
    Restart();
    return true;
  }

  void DeleteAllButPods() {
    Batch batch;
    for (const Object& object : Must(machine_.scheduler().List({}))) {
      if (object.ref.kind != "Pod") batch.Delete(object.ref);
    }
    Must(machine_.scheduler().Commit(std::move(batch)));
    Restart();
  }

 private:
  void Restart() {
    const std::vector<std::string> before = Answers(machine_.scheduler());
    machine_.Crash();
    Must(machine_.Open());
    Require(Answers(machine_.scheduler()) == before, "a restart changed an answer");
    for (const std::string& fault : Must(machine_.scheduler().Check())) throw Violation(fault.substr(0, 200));
  }

  Machine machine_{{.clock = [] { return Time(); }, .deprovision_effects = true}, Medium::kMemory, 0};
};

TEST(ReadBack, TextsOfAnyLength) {
  const std::vector<std::string> pieces = absl::StrSplit(kStretchedSite, '@');
  std::set<std::string> texts;
  for (size_t i = 1; i < pieces.size(); i += 2) texts.insert(pieces[i]);
  Random random(1);
  int accepted = 0;
  int refused = 0;
  for (const std::string& text : texts) {
    // The last is too long for a size of 16 bits.
    for (const int length :
         {random.OneOf({52, 63}), random.OneOf({253, 253, 254, 1025}), random.Between(65536, 65600)}) {
      SCOPED_TRACE(Cat(text, " of ", length, " bytes"));
      std::string site;
      for (size_t i = 0; i < pieces.size(); ++i) {
        site += i % 2 == 1 && pieces[i] == text ? std::string(length, 'x') : pieces[i];
      }
      LimitedSite limited;
      const bool is_accepted = limited.Apply(site) || limited.Apply(site, Validation::kTrusted);
      if (is_accepted) limited.DeleteAllButPods();
      ++(is_accepted ? accepted : refused);
    }
  }
  EXPECT_GT(accepted, std::ssize(texts));
  EXPECT_GT(refused, 0);
}

std::string Repeated(const std::string& text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

// `make` gives an object that is just within a limit for `most`, and beyond it for more.
void ExpectLimit(size_t most, const std::function<std::string(size_t)>& make) {
  LimitedSite site;
  EXPECT_FALSE(site.Apply(make(most + 1)));
  EXPECT_TRUE(site.Apply(make(most)));
}

TEST(ReadBack, TheLargestObject) {
  const auto make = [](size_t bytes) {
    return Cat(R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":")",
               std::string(bytes, 'x'), "\"}}");
  };
  ExpectLimit(schema::kMaxObjectBytes - make(0).size(), make);
}

TEST(ReadBack, TheDeepestObject) {
  ExpectLimit(schema::kMaxNesting - 1, [](size_t depth) {
    return Cat(R"({"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":)",
               std::string(depth, '['), std::string(depth, ']'), "}");
  });
}

TEST(ReadBack, TheDeepestSubgroup) {
  // The group itself is the first level.
  ExpectLimit(schema::kMaxGroupNesting - 1, [](size_t depth) {
    return Cat("{apiVersion: naglfar.pingcap.com/v1, kind: PodGroup, metadata: {name: g}, spec: ",
               Repeated("{minMember: 1, subGroups: {a: ", depth), "{minMember: 1}", Repeated("}}", depth), "}");
  });
}

TEST(ReadBack, TheMostAnnotationsAndResources) {
  ExpectLimit(schema::kMaxAnnotationsBytes - 1, [](size_t bytes) {
    return Cat("{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {a: ", std::string(bytes, 'x'),
               "}}, spec: {containers: [{name: c, image: i}]}}");
  });
  ExpectLimit(schema::kMaxResourcesInPod, [](size_t count) {
    std::string limits;
    while (count-- > 0) limits += Cat("example.com/r", count, ": 1,");
    return Cat("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, ",
               "resources: {limits: {", limits, "}}}]}}");
  });
}

#ifndef BERTH_SANITIZED
// FlatBuffers' verifier stops at a million tables unless it is told otherwise.
TEST(ReadBack, MoreThanAMillionTables) {
  Machine machine({}, Medium::kMemory, 0);
  Must(machine.Open());
  Must(machine.scheduler().Apply(Cat(R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"n"},"status":{"images":[)",
                                     Repeated("{},", 1'000'000), "{}]}}")));
  machine.Crash();
  Must(machine.Open());
  EXPECT_EQ(machine.scheduler().metrics().nodes, 1);
}
#endif

}  // namespace
}  // namespace berth::test

// Fields, defaults and derived values.
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

fb::PodSpecT SpecOf(std::string_view text) { return *ReadOne(text).body.AsPod()->spec; }
fb::WorkloadT WorkloadOf(std::string_view text) { return *ReadOne(text).body.AsWorkload(); }
fb::PodGroupT GroupOf(std::string_view api_version, std::string_view fields) {
  return *ReadOne(ObjectText(api_version, "PodGroup", fields)).body.AsPodGroup();
}

TEST(Metadata, HasANamespaceExactlyIfTheKindDoes) {
  EXPECT_EQ(ReadAll(PodText(), {.default_namespace = "shop"}).manifests.at(0).object->metadata->namespace_name, "shop");
  EXPECT_EQ(ReadOne(PodText("", "", "namespace: own")).metadata->namespace_name, "own");
  EXPECT_EQ(ReadOne(ObjectText("v1", "Node", "", "namespace: own")).metadata->namespace_name, "");
  EXPECT_EQ(ReadOne("{apiVersion: v1, kind: Node, metadata: {generateName: edge-}}").metadata->generate_name, "edge-");
  EXPECT_EQ(Listed(ReadOne(ObjectText("v1", "Namespace", "", "labels: {z: null, a: b}")).metadata->labels),
            "a=b kubernetes.io/metadata.name=x z=");
}

TEST(Metadata, ALongAnnotationKeepsOnlyItsKeyInTheRecord) {
  const std::string annotations =
      Cat("annotations: {small: s, kubectl.kubernetes.io/last-applied-configuration: l, big: ", std::string(1025, 'b'),
          "}");
  const ReadResult pod = ReadAll(PodText("", "", annotations));
  const auto& kept = pod.manifests.at(0).object->metadata->annotations;
  ASSERT_EQ(Listed(kept), "big= small=s");
  EXPECT_TRUE(kept[0]->elided);
  EXPECT_FALSE(kept[1]->elided);
  EXPECT_THAT(pod.manifests[0].json, AllOf(HasSubstr("last-applied"), HasSubstr("bbbb")));
  const fb::ObjectT other = ReadOne(ObjectText("v1", "ConfigMap", "", annotations + ", labels: {a: b}"));
  EXPECT_EQ(other.body.type, fb::Body::NONE);
  EXPECT_EQ(Listed(other.metadata->labels) + Listed(other.metadata->annotations), "a=b");
}

TEST(Secrets, AreSkippedUnlessKept) {
  const std::string text = ObjectText("v1", "Secret", "stringData: {password: hunter2}");
  EXPECT_THAT(ReadAll(text).manifests, IsEmpty());
  EXPECT_THAT(ReadAll(text).warnings,
              ElementsAre("f:1:1: Secret default/x: skipped: Secrets are stored only on request"));
  EXPECT_THAT(ReadAll(text, {.keep_secrets = true}).manifests.at(0).json, HasSubstr("hunter2"));
}

TEST(Pods, KeepZerosAndEmptySelectorsApartFromAbsentOnes) {
  const fb::PodSpecT spec =
      SpecOf(PodText(R"(priority: 0, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
      [{topologyKey: zone, namespaceSelector: {}, labelSelector: null, namespaces: [a, b]}]}})"));
  EXPECT_EQ(spec.priority, 0);
  const fb::PodAffinityTermT& term = *spec.affinity->pod_anti_affinity->required.at(0);
  EXPECT_NE(term.namespace_selector, nullptr);
  EXPECT_EQ(term.label_selector, nullptr);
  EXPECT_THAT(term.namespaces, ElementsAre("a", "b"));
  EXPECT_FALSE(SpecOf(PodText()).priority.has_value());
  EXPECT_EQ(spec.scheduler_name, "");
}

TEST(Pods, RequestsDefaultToLimits) {
  const fb::PodSpecT spec =
      SpecOf(PodText("initContainers: [{name: d, image: i, resources: {limits: {cpu: 3}}}]",
                     "resources: {requests: {memory: 0}, limits: {memory: 1Ki, cpu: 1.5, example.com/gpu: 2}}"));
  EXPECT_EQ(Listed(spec.containers[0]->resources->requests), "cpu=1500 example.com/gpu=2 memory=0");
  EXPECT_EQ(Listed(spec.init_containers[0]->resources->requests), "cpu=3000");
}

TEST(Pods, PodLevelRequestsComeFromContainersThenFromLimits) {
  const auto requests = [](std::string_view spec) {
    return Listed(SpecOf(PodText(spec, "resources: {requests: {cpu: 1}}")).resources->requests);
  };
  EXPECT_EQ(requests("resources: {limits: {cpu: 8, memory: 1Ki}}"), "cpu=1000 memory=1024");
  EXPECT_EQ(requests("resources: {requests: {memory: 1Ki}}"), "memory=1024");
  EXPECT_EQ(requests(R"(resources: {limits: {cpu: 8}}, initContainers: [
      {name: sidecar, image: i, restartPolicy: Always, resources: {requests: {cpu: 2}}},
      {name: setup, image: i, resources: {requests: {cpu: 3}, limits: {hugepages-2Mi: 2Mi}}}])"),
            "cpu=5000 hugepages-2Mi=2097152");
}

TEST(Pods, HostNetworkTakesContainerPorts) {
  EXPECT_EQ(SpecOf(PodText("hostNetwork: true", "ports: [{containerPort: 53, protocol: UDP}]"))
                .containers[0]
                ->ports[0]
                ->host_port,
            53);
  EXPECT_EQ(SpecOf(PodText("", "ports: [{containerPort: 53}]")).containers[0]->ports[0]->host_port, 0);
}

TEST(Pods, InlineDisksAreNamed) {
  std::vector<std::string> disks;
  for (const auto& volume : SpecOf(PodText(R"(volumes: [{name: a, gcePersistentDisk: {pdName: d, readOnly: true}},
      {name: b, awsElasticBlockStore: {volumeID: d, readOnly: true}}, {name: c, iscsi: {iqn: d}},
      {name: d, rbd: {image: d}}, {name: e, emptyDir: {}}])"))
                                .volumes) {
    disks.push_back(volume->disk ? Cat(volume->disk->id, volume->disk->read_only ? " ro" : "") : "none");
  }
  EXPECT_THAT(disks, ElementsAre("gcePersistentDisk/d ro", "awsElasticBlockStore/d", "iscsi/d", "rbd/rbd/d", "none"));
}

TEST(Pods, StatusIsRead) {
  const auto pod = [](std::string_view status) {
    return *ReadOne(ObjectText("v1", "Pod", Cat("spec: {containers: [{name: c, image: i}]}, status: {", status, "}")))
                .body.AsPod();
  };
  EXPECT_EQ(pod("phase: Failed").phase, fb::PodPhase::Failed);
  EXPECT_EQ(pod("startTime: '1970-01-01T00:01:00Z'").start_time, 60);
  EXPECT_TRUE(pod("conditions: [{type: Ready, status: 'False'}]").unready);
  EXPECT_FALSE(pod("conditions: [{type: Ready, status: True}]").unready);
  EXPECT_FALSE(pod("").unready);
}

TEST(Pods, NameTheirGroupInEveryDialect) {
  const auto group = [](std::string_view spec, std::string_view metadata) {
    const auto membership = SpecOf(PodText(spec, "", metadata)).group;
    return membership ? Cat(fb::EnumNameDialect(membership->dialect), " ", membership->path, " ", membership->role)
                      : "none";
  };
  EXPECT_EQ(group("", ""), "none");
  EXPECT_EQ(group("schedulingGroup: {podGroupName: g}", ""), "Kubernetes g ");
  EXPECT_EQ(group("", "labels: {naglfar/podgroup: g.a}, annotations: {naglfar/podgroup: h}"), "Naglfar g.a ");
  EXPECT_EQ(group("", "annotations: {naglfar/podgroup: h}"), "Naglfar h ");
  EXPECT_EQ(group("", "labels: {scheduling.x-k8s.io/pod-group: g}"), "SchedulerPlugins g ");
  EXPECT_EQ(group("", "labels: {pod-group.scheduling.sigs.k8s.io: g}"), "SchedulerPluginsOld g ");
  EXPECT_EQ(group("", "labels: {volcano.sh/task-spec: ps}, annotations: {scheduling.k8s.io/group-name: g}"),
            "Volcano g ps");
}

TEST(Nodes, AllocatableDefaultsToCapacityAsAWhole) {
  const auto allocatable = [](std::string_view status) {
    return Listed(ReadOne(ObjectText("v1", "Node", Cat("status: {capacity: {pods: 9, cpu: 2}, ", status, "}")))
                      .body.AsNode()
                      ->allocatable);
  };
  EXPECT_EQ(allocatable(""), "cpu=2000 pods=9");
  EXPECT_EQ(allocatable("allocatable: {pods: 0}"), "pods=0");
}

TEST(Storage, ClassesAndPoliciesHaveTheirDefaults) {
  const auto class_of = [](std::string_view spec, std::string_view metadata) {
    const fb::ObjectT object = ReadOne(ObjectText(
        "v1", "PersistentVolumeClaim",
        Cat("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, ", spec, "}"), metadata));
    const fb::ClaimSpecT& claim = *object.body.AsPersistentVolumeClaim()->spec;
    return claim.names_storage_class ? claim.storage_class_name : "(default)";
  };
  constexpr std::string_view kBeta = "annotations: {volume.beta.kubernetes.io/storage-class: old}";
  EXPECT_EQ(class_of("", ""), "(default)");
  EXPECT_EQ(class_of("storageClassName: ''", ""), "");
  EXPECT_EQ(class_of("storageClassName: new", kBeta), "old");

  const fb::ObjectT volume = ReadOne(ObjectText(
      "v1", "PersistentVolume", "spec: {accessModes: [ReadOnlyMany, ReadWriteMany], capacity: {storage: 1Ki}}", kBeta));
  const fb::PersistentVolumeT& body = *volume.body.AsPersistentVolume();
  EXPECT_EQ(body.storage_class_name, "old");
  EXPECT_EQ(body.capacity, 1024);
  EXPECT_EQ(body.reclaim_policy, fb::ReclaimPolicy::Retain);
  EXPECT_THAT(body.access_modes, ElementsAre(fb::AccessMode::ReadOnlyMany, fb::AccessMode::ReadWriteMany));

  const fb::ObjectT standard =
      ReadOne(ObjectText("storage.k8s.io/v1", "StorageClass", "provisioner: p",
                         "annotations: {storageclass.beta.kubernetes.io/is-default-class: 'true'}"));
  EXPECT_TRUE(standard.body.AsStorageClass()->is_default);
  EXPECT_EQ(standard.body.AsStorageClass()->reclaim_policy, fb::ReclaimPolicy::Delete);
}

TEST(Budgets, ReadPercentagesAndTheirOldEmptySelector) {
  constexpr std::string_view kFields =
      "spec: {selector: {}, minAvailable: 50%}, status: {disruptionsAllowed: 0, disruptedPods: {b: t, a: t}}";
  const fb::PodDisruptionBudgetT budget =
      *ReadOne(ObjectText("policy/v1", "PodDisruptionBudget", kFields)).body.AsPodDisruptionBudget();
  EXPECT_TRUE(budget.selector && budget.min_available->percent);
  EXPECT_EQ(budget.min_available->value, 50);
  EXPECT_EQ(budget.disruptions_allowed, 0);
  EXPECT_THAT(budget.disrupted_pods, ElementsAre("a", "b"));
  EXPECT_FALSE(
      ReadOne(ObjectText("policy/v1beta1", "PodDisruptionBudget", kFields)).body.AsPodDisruptionBudget()->selector);
}

TEST(Workloads, OldKindsTakeTheirSelectorFromTheTemplate) {
  for (const std::string& text :
       {WorkloadText("extensions/v1beta1", "Deployment", ""), WorkloadText("v1", "ReplicationController", ""),
        WorkloadText("v1", "ReplicationController", "selector: {app: a}")}) {
    const fb::WorkloadT workload = WorkloadOf(text);
    EXPECT_EQ(Listed(workload.selector->match_labels), "app=a");
    EXPECT_EQ(workload.replicas, 1);
  }
}

TEST(Workloads, KeepTheirTemplatesInFull) {
  const fb::WorkloadT set = WorkloadOf(WorkloadText(
      "apps/v1", "StatefulSet", R"(replicas: 0, selector: {matchLabels: {app: a}}, updateStrategy: {type: OnDelete},
      volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}])",
      "subdomain: s, resources: {limits: {cpu: 1}}"));
  EXPECT_EQ(set.replicas, 0);
  EXPECT_TRUE(set.on_delete);
  EXPECT_THAT(set.template_json, HasSubstr(R"("subdomain":"s")"));
  EXPECT_EQ(Listed(set.pod_template->spec->resources->requests), "cpu=1000");
  EXPECT_THAT(set.claim_template_json, ElementsAre(StartsWith(R"({"metadata":{"name":"d"},"spec":)")));
  EXPECT_TRUE(set.volume_claim_templates.at(0)->spec->names_storage_class);
}

TEST(Workloads, JobsHaveTheirDefaults) {
  const fb::WorkloadT once = WorkloadOf(WorkloadText("batch/v1", "Job", "", "restartPolicy: Never"));
  EXPECT_TRUE(once.completions == 1 && once.parallelism == 1 && !once.replicas && !once.finished);
  EXPECT_FALSE(WorkloadOf(WorkloadText("batch/v1", "Job", "parallelism: 3", "restartPolicy: Never")).completions);
  EXPECT_TRUE(WorkloadOf(WorkloadText("batch/v1", "Job", "}, status: {conditions: [{type: Failed, status: 'True'}]",
                                      "restartPolicy: Never"))
                  .finished);
}

TEST(PodGroups, NaglfarIsATree) {
  const fb::PodGroupT group =
      GroupOf("naglfar.pingcap.com/v1", R"(spec: {minMember: 3, exclusive: true, scheduleTimeout: 1m30s,
      subGroups: {b: {subGroups: {c: {minMember: 2, exclusive: false}}}, a: null}}, status: {rescheduleTimes: {x.b.c: '1970-01-01T00:00:05Z'}})");
  EXPECT_EQ(group.root->name, "x");
  EXPECT_EQ(group.root->min_member, 3);
  EXPECT_EQ(group.root->schedule_timeout_ms, 90000);
  const fb::GroupSpecT& middle = *group.root->sub_groups.at(1);
  EXPECT_FALSE(middle.exclusive.has_value() || middle.schedule_timeout_ms || middle.reschedule_time);
  const fb::GroupSpecT& leaf = *middle.sub_groups.at(0);
  EXPECT_EQ(leaf.min_member, 2);
  EXPECT_EQ(leaf.exclusive, false);
  EXPECT_EQ(leaf.reschedule_time, 5);
}

TEST(PodGroups, OtherDialectsHaveTheSameShape) {
  const fb::PodGroupT plugins = GroupOf("scheduling.x-k8s.io/v1alpha1",
                                        "spec: {minMember: 2, scheduleTimeoutSeconds: 10, minResources: {cpu: 1}}");
  EXPECT_EQ(plugins.dialect, fb::Dialect::SchedulerPlugins);
  EXPECT_EQ(plugins.root->schedule_timeout_ms, 10000);
  EXPECT_EQ(Listed(plugins.min_resources), "cpu=1000");
  EXPECT_EQ(GroupOf("scheduling.sigs.k8s.io/v1alpha1", "").dialect, fb::Dialect::SchedulerPluginsOld);
  EXPECT_EQ(GroupOf("scheduling.incubator.k8s.io/v1alpha1", "").dialect, fb::Dialect::Volcano);
  EXPECT_EQ(GroupOf("scheduling.volcano.sh/v1beta1", "spec: {minMember: 3, minTaskMember: {w: 2, ps: 1}}")
                .role_minimums.at(1)
                ->min_member,
            2);
  const ReadResult short_of_roles =
      ReadAll(ObjectText("scheduling.volcano.sh/v1beta1", "PodGroup", "spec: {minMember: 1, minTaskMember: {w: 2}}"));
  EXPECT_THAT(short_of_roles.manifests.at(0).object->body.AsPodGroup()->role_minimums, IsEmpty());

  const fb::PodGroupT gang =
      GroupOf("scheduling.k8s.io/v1beta1", R"(spec: {schedulingPolicy: {gang: {minCount: 4}}, priority: 7,
      schedulingConstraints: {topology: [{key: rack}]}, disruptionMode: {all: {}}})");
  EXPECT_EQ(gang.root->min_member, 4);
  EXPECT_EQ(gang.topology_key, "rack");
  EXPECT_EQ(gang.priority, 7);
  EXPECT_TRUE(gang.disrupt_together);
  EXPECT_TRUE(GroupOf("scheduling.k8s.io/v1alpha2", "spec: {schedulingPolicy: {basic: {}}, disruptionMode: PodGroup}")
                  .disrupt_together);
}

}  // namespace
}  // namespace berth::schema

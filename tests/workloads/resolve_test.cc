// Scheduler::Resolve. The expected values are those of Kubernetes' documentation and of the kubelet's rules.
#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using testing::AllOf;
using testing::Not;
using Variables = std::map<std::string, std::string>;

class Resolving : public testing::Test {
 protected:
  Resolving() {
    Batch batch;
    EXPECT_EQ(batch.Apply(R"(
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {cpu: 4, memory: 4Gi, pods: 110},
  addresses: [{type: ExternalIP, address: 203.0.113.9}, {type: InternalIP, address: 192.0.2.7}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {STORE: '0042', RAW: $(STORE)}, binaryData: {logo: /wA=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {USER: b2xk, PASS: aHVudGVyMg==}, stringData: {USER: new}}
)",
                          {.keep_secrets = true}),
              absl::OkStatus());
    EXPECT_EQ(site_->Commit(std::move(batch)).status(), absl::OkStatus());
  }

  // Each parameter is further members of a flow mapping. The pod's bind is open.
  absl::StatusOr<RunnablePod> Resolve(std::string_view container, std::string_view spec = "",
                                      const ResolveOptions& options = {}) {
    site_->Delete({"Pod", "", "web"}).IgnoreError();
    site_.Apply(PodYaml(R"(name: web, uid: u1, labels: {tier: front, app: web}, annotations: {note: "a \"b\"\n"})",
                        Cat("{containers: [{name: main, image: app, ", container, "}], ", spec, "}")));
    site_.Open(EffectType::kBind);
    return site_->Resolve({"Pod", "", "web"}, "u1", options);
  }
  RunnablePod::Container Main(std::string_view container, std::string_view spec = "",
                              const ResolveOptions& options = {}) {
    const absl::StatusOr<RunnablePod> pod = Resolve(container, spec, options);
    EXPECT_EQ(pod.status(), absl::OkStatus());
    return pod.ok() ? pod->containers.at(0) : RunnablePod::Container();
  }
  std::string Refusal(std::string_view container, std::string_view spec = "") {
    const absl::Status status = Resolve(container, spec).status();
    EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
    return std::string(status.message());
  }
  // As "path mode content".
  static Names FilesIn(const RunnablePod::Mount& mount) {
    Names files;
    for (const RunnablePod::File& file : mount.files)
      files.push_back(Cat(file.path, " ", file.mode >> 6, file.mode >> 3 & 7, file.mode & 7, " ", file.content));
    return files;
  }

  Site site_;
};

TEST_F(Resolving, AVariableSeesOnlyThoseBeforeIt) {
  const RunnablePod::Container main = Main(R"(command: [serve, '$(URL)'], args: ['$(LATE)'], env: [
      {name: PORT, value: '80'}, {name: EARLY, value: '$(LATE):$(PORT)'}, {name: LATE, value: https},
      {name: URL, value: '$(LATE):$(PORT)'}, {name: ESCAPED, value: '$$(LATE):$(PORT)'},
      {name: PORT, value: '$(PORT)80'}, {name: NONE}])");
  EXPECT_EQ(main.env, (Variables{{"PORT", "8080"},
                                 {"EARLY", "$(LATE):80"},
                                 {"LATE", "https"},
                                 {"URL", "https:80"},
                                 {"ESCAPED", "$(LATE):80"},
                                 {"NONE", ""}}));
  EXPECT_THAT(main.argv, ElementsAre("serve", "https:80", "https"));
  EXPECT_FALSE(main.uses_entrypoint);
}

TEST_F(Resolving, DollarSigns) {
  const std::pair<std::string, std::string> cases[] = {{"$$", "$"},
                                                       {"$$$(A)", "$a"},
                                                       {"$$$$(A)", "$$(A)"},
                                                       {"$A ${A} $", "$A ${A} $"},
                                                       {"$(A", "$(A"},
                                                       {"$()", "$()"},
                                                       {"$(A))", "a)"},
                                                       {"$(B)", "$(A)"},
                                                       {"$(X$(A))", "$(X$(A))"},
                                                       {"$(X$$)", "$(X$$)"},
                                                       {"$(A)$(A)$(", "aa$("},
                                                       {"$( $$", "$( $"},
                                                       {"\\$(A)", "\\a"}};
  Names expected;
  std::string args;
  for (const auto& [text, result] : cases) {
    args += Cat("'", text, "', ");
    expected.push_back(result);
  }
  const RunnablePod::Container main =
      Main(Cat("args: [", args, "], env: [{name: A, value: a}, {name: B, value: '$$(A)'}]"));
  EXPECT_EQ(main.argv, expected);
  EXPECT_TRUE(main.uses_entrypoint);
}

TEST_F(Resolving, PrefixesPrecedenceAndOptionalReferences) {
  EXPECT_EQ(Main(R"(envFrom: [{configMapRef: {name: shop}}, {prefix: DB_, secretRef: {name: db}},
                              {configMapRef: {name: absent, optional: true}}],
      env: [{name: STORE, value: 'no-$(STORE)'}, {name: COPY, valueFrom: {configMapKeyRef: {name: shop, key: RAW}}},
            {name: DB_USER, valueFrom: {secretKeyRef: {name: db, key: absent, optional: true}}},
            {name: UNSET, valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}])")
                .env,
            (Variables{{"STORE", "no-0042"},
                       {"RAW", "$(STORE)"},
                       {"COPY", "$(STORE)"},
                       {"DB_USER", "new"},
                       {"DB_PASS", "hunter2"}}));
}

TEST_F(Resolving, NamesAllThatIsMissing) {
  EXPECT_EQ(
      Refusal(
          R"(envFrom: [{secretRef: {name: keys}}], volumeMounts: [{name: a, mountPath: /a}], env: [
      {name: A, valueFrom: {configMapKeyRef: {name: shop, key: logo}}}, {name: B, valueFrom: {secretKeyRef: {name: keys, key: b}}}])",
          "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: unused, configMap: {name: absent}}]"),
      "Pod default/web cannot start: Secret default/keys not found (one is stored only on request); "
      "ConfigMap default/shop has no key \"logo\"; PersistentVolumeClaim default/data not found");
  EXPECT_TRUE(absl::IsAborted(site_->Resolve({"Pod", "", "web"}, "earlier").status()));
  EXPECT_TRUE(absl::IsNotFound(site_->Resolve({"Pod", "", "ghost"}, "u1").status()));
}

TEST_F(Resolving, MaskReachesWhateverTakesASecretIn) {
  const absl::StatusOr<RunnablePod> pod = Resolve(
      R"(args: ['$(URL)'], envFrom: [{secretRef: {name: db}}], env: [{name: URL, value: 'db:$(PASS)'}],
         volumeMounts: [{name: db, mountPath: /db}, {name: tmp, mountPath: /tmp, subPathExpr: $(PASS)}])",
      "volumes: [{name: db, secret: {secretName: db}}, {name: tmp}]", {.mask_secrets = true});
  ASSERT_EQ(pod.status(), absl::OkStatus());
  EXPECT_THAT(pod->containers[0].argv, ElementsAre("db:***"));
  EXPECT_THAT(ToJson(*pod), AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("aHVudGVy"))));
}

TEST_F(Resolving, APatchRotatesAndRevokesWhatStringDataGave) {
  const std::string_view all_keys = "envFrom: [{secretRef: {name: db}}]";
  ASSERT_EQ(site_->Patch({"Secret", "", "db"}, "{data: {USER: bmV4dA==}, stringData: {PASS: other}}"),
            absl::OkStatus());
  EXPECT_EQ(Main(all_keys).env, (Variables{{"USER", "next"}, {"PASS", "other"}}));
  ASSERT_EQ(site_->Patch({"Secret", "", "db"}, "data: {PASS: null}"), absl::OkStatus());
  EXPECT_EQ(Main(all_keys).env, (Variables{{"USER", "next"}}));
}

TEST_F(Resolving, WhatAProcessCannotBeGivenIsRefused) {
  for (const char* field : {R"(args: ["a\0b"])", R"(workingDir: "/a\0b")", R"(env: [{name: A, value: "a\0b"}])"})
    EXPECT_THAT(Refusal(field), HasSubstr("NUL"));
}

TEST_F(Resolving, Hostname) {
  EXPECT_EQ(Resolve("args: []").value().hostname, "web");
  EXPECT_EQ(Resolve("args: []", "hostname: shop").value().hostname, "shop");
  EXPECT_EQ(Resolve("args: []", "hostNetwork: true").value().hostname, "n1");
}

TEST_F(Resolving, DownwardApi) {
  std::string env;
  Variables expected;
  const auto add = [&](const std::string& from, const std::string& value) {
    env += Cat("{name: V", expected.size(), ", valueFrom: {", from, "}}, ");
    expected.emplace(Cat("V", expected.size()), value);
  };
  for (const auto& [path, value] : Variables{{"metadata.name", "web"},
                                             {"metadata.namespace", "default"},
                                             {"metadata.uid", "u1"},
                                             {"metadata.labels['tier']", "front"},
                                             {"metadata.labels['absent']", ""},
                                             {"spec.nodeName", "n1"},
                                             {"spec.serviceAccountName", "default"},
                                             {"status.hostIP", "192.0.2.7"},
                                             {"status.podIP", "10.0.0.2"},
                                             {"status.podIPs", "10.0.0.2,fd00::2"}}) {
    add(Cat("fieldRef: {fieldPath: \"", path, "\"}"), value);
  }
  // Rounded up; a limit is the default for its request, and the node for a limit.
  add("resourceFieldRef: {resource: requests.cpu}", "1");
  add("resourceFieldRef: {resource: requests.cpu, divisor: 1m}", "125");
  add("resourceFieldRef: {resource: limits.cpu}", "4");
  add("resourceFieldRef: {resource: requests.memory}", "67108864");
  add("resourceFieldRef: {resource: limits.memory, divisor: 1M}", "68");
  EXPECT_EQ(Main(Cat("resources: {requests: {cpu: 125m}, limits: {memory: 64Mi}}, env: [", env, "]"), "",
                 {.pod_ips = {"10.0.0.2", "fd00::2"}})
                .env,
            expected);
  EXPECT_THAT(Refusal("env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.colour}}}]"), HasSubstr("spec.colour"));
}

TEST_F(Resolving, Files) {
  const std::vector<RunnablePod::Mount> mounts =
      Main(
          R"(volumeMounts: [{name: all, mountPath: /all}, {name: mixed, mountPath: /mixed}, {name: all, mountPath: /one, subPath: STORE},
                        {name: mixed, mountPath: /keys, subPath: keys/}, {name: none, mountPath: /none}])",
          R"(volumes: [{name: all, configMap: {name: shop}}, {name: none, secret: {secretName: absent, optional: true}},
         {name: mixed, projected: {defaultMode: 0440, sources: [
           {secret: {name: db, optional: true, items: [{key: PASS, path: keys/pass, mode: 0400}, {key: absent, path: x}]}},
           {downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}},
                                  {path: notes, fieldRef: {fieldPath: metadata.annotations}}]}}]}}])")
          .mounts;
  ASSERT_THAT(mounts, SizeIs(5));
  EXPECT_THAT(FilesIn(mounts[0]),
              ElementsAre("RAW 644 $(STORE)", "STORE 644 0042", std::string("logo 644 \xff\0", 11)));
  EXPECT_TRUE(mounts[0].read_only);
  EXPECT_THAT(FilesIn(mounts[1]), ElementsAre("keys/pass 400 hunter2", "labels 440 app=\"web\"\ntier=\"front\"",
                                              R"(notes 440 note="a \"b\"\n")"));
  EXPECT_THAT(FilesIn(mounts[2]), ElementsAre(" 644 0042"));
  EXPECT_THAT(FilesIn(mounts[3]), ElementsAre("pass 400 hunter2"));
  EXPECT_THAT(FilesIn(mounts[4]), IsEmpty());
  EXPECT_THAT(ToJson(*site_->Resolve({"Pod", "", "web"}, "")), HasSubstr(R"("contentBase64":"/wA=")"));
}

TEST_F(Resolving, AClaimLeadsToItsPathWhileTheBindIsOpenAndAfter) {
  site_.Apply(R"(
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,
 volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, capacity: {storage: 1Gi},
 accessModes: [ReadWriteOnce], hostPath: {path: /srv/disk}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local,
 accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}})");
  const absl::StatusOr<RunnablePod> pod =
      Resolve("env: [{name: D, value: logs}], volumeMounts: [{name: data, mountPath: /data, subPathExpr: $(D)/a}]",
              "terminationGracePeriodSeconds: 5, initContainers: [{name: first, image: app}], "
              "volumes: [{name: data, persistentVolumeClaim: {claimName: data, readOnly: true}}]");
  ASSERT_EQ(pod.status(), absl::OkStatus());
  const RunnablePod::Mount& mount = pod->containers.at(0).mounts.at(0);
  EXPECT_THAT((Names{mount.path, mount.source, mount.type, mount.persistent_volume}),
              ElementsAre("/data", "/srv/disk/logs/a", "hostPath", "disk"));
  EXPECT_TRUE(mount.read_only);
  EXPECT_EQ(pod->grace_period, std::chrono::seconds(5));
  EXPECT_EQ(pod->init_containers.at(0).restart_policy, "OnFailure");
  site_.Bind();
  EXPECT_EQ(ToJson(*site_->Resolve({"Pod", "", "web"}, "u1")), ToJson(*pod));
}

TEST_F(Resolving, NoPathLeadsOutOfItsVolume) {
  site_.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, data: {../key: a}}");
  for (const auto& [mount, source] :
       {std::pair("subPath: a/../../b", "emptyDir: {}"), std::pair("subPath: /etc", "emptyDir: {}"),
        std::pair("subPathExpr: $(UP)/b", "hostPath: {path: /srv}"), std::pair("subPathExpr: $(UNSET)", "emptyDir: {}"),
        std::pair("readOnly: true", "configMap: {name: odd}"),
        std::pair("readOnly: true", "configMap: {name: shop, items: [{key: STORE, path: /etc/passwd}]}")}) {
    EXPECT_THAT(Refusal(Cat("env: [{name: UP, value: ..}], volumeMounts: [{name: v, mountPath: /v, ", mount, "}]"),
                        Cat("volumes: [{name: v, ", source, "}]")),
                HasSubstr("volume v"));
  }
}

TEST_F(Resolving, ReferencesThatDoubleAreRefused) {
  std::string env = Cat("{name: A, value: ", std::string(1000, 'a'), "}");
  for (int i = 0; i < 60; ++i) env += ", {name: A, value: $(A)$(A)}";
  EXPECT_THAT(Refusal(Cat("env: [", env, "]")), HasSubstr("limit of 32 MiB"));
}

}  // namespace
}  // namespace berth::test

"""`berth kube` against a real API server, with only the rights that berth.yaml grants."""
import collections
import json
import random
import re
import shutil
import subprocess
import urllib.request

import harness
from harness import MANIFEST, NO_ELECTION, condition, node, pod
from objects import DEVICE_CLASS, DEVICES, DRIVER, ONE_DEVICE, definition, deployment, devices_of, gang
from tools.control_plane import servers
from tools.control_plane.files import write_configuration, write_kubeconfig
from tools.control_plane.processes import eventually, spawn

PODS = "/api/v1/namespaces/default/pods"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
DEVICE_CLAIMS = f"/apis/{DEVICES}/namespaces/default/resourceclaims"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
QUICK_LEASE = {"leaderElection": {"leaseDuration": "4s", "renewDeadline": "3s", "retryPeriod": "300ms"}}
# Slow enough to be killed between two Bindings.
SLOW_BINDS = {**QUICK_LEASE, "clientConnection": {"qps": 0.5, "burst": 2}}
AUDIT = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy",
         "rules": [{"level": "Metadata", "users": ["system:serviceaccount:kube-system:berth"]}]}
# A container, less the engine: the image's files, read-only but for the volume, and its user.
CONTAINER = """
set -e; root=$1 user=$2; shift 2
mount --bind "$root" "$root"; mount --bind "$root/var/lib/berth" "$root/var/lib/berth"
mount --rbind /proc "$root/proc"; mount -o remount,bind,ro "$root"
exec unshare --map-user="$user" --map-group="$user" --root="$root" "$@"
"""


def storage_class(name, provisioner):
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
            "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}


def volume(name, class_name, host, **spec):
    here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [host]}]}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
            "spec": {"storageClassName": class_name, "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
                     "local": {"path": "/mnt/disk"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}, **spec}}


def claim_and_pod(name, class_name):
    return [{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
             "spec": {"storageClassName": class_name, "accessModes": ["ReadWriteOnce"],
                      "resources": {"requests": {"storage": "1Gi"}}}},
            pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])]


class Cluster(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.plane = servers.ControlPlane()
        cls.addClassCleanup(cls.plane.close)
        (cls.plane.folder / "audit").write_text(json.dumps(AUDIT))
        cls.plane.start(f"--audit-policy-file={cls.plane.folder}/audit", f"--audit-log-path={cls.plane.folder}/audit.log")
        cls.plane.kubectl("apply", "-f", MANIFEST)
        # No test's controllers or kube-scheduler should find work in it.
        cls.plane.kubectl("scale", "deployment/berth", "-n", "kube-system", "--replicas=0")
        cls.token = cls.plane.kubectl("create", "token", "berth", "-n", "kube-system").strip()
        cls.kubeconfig = cls.plane.kubeconfig_for("berth", cls.token)
        cls.plane.create(definition("scheduling.x-k8s.io", "v1alpha1"), DEVICE_CLASS,
                         definition("scheduling.volcano.sh", "v1beta1", "Queue", "Cluster"))

    def setUp(self):
        super().setUp()
        for path in f"{PODS}?gracePeriodSeconds=0", "/api/v1/nodes", LEASE:
            self.plane.request("DELETE", path)

    def start(self, configuration=None, store="store"):
        return self.run_berth(self.kubeconfig, configuration, store)

    def run_controllers(self, *names):
        self.plane.run("kube-controller-manager", f"--kubeconfig={self.plane.admin}", "--secure-port=0",
                       "--leader-elect=false", "--controllers=" + ",".join(f"{name}-controller" for name in names),
                       f"--flex-volume-plugin-dir={self.folder}")
        self.addCleanup(self.plane.kill, "kube-controller-manager")

    def run_volume_controller(self):
        self.run_controllers("persistentvolume-binder")

    def pod(self, name):
        return self.plane.call("GET", f"{PODS}/{name}")

    def placed(self, name):
        return eventually(lambda: self.pod(name)["spec"].get("nodeName"), f"{name} to be bound")

    def placements(self):
        return {item["metadata"]["name"]: item["spec"]["nodeName"]
                for item in self.plane.call("GET", PODS)["items"] if "nodeName" in item["spec"]}

    def described(self, name, pattern):
        eventually(lambda: re.search(pattern, self.plane.kubectl("describe", "pod", name)), pattern)

    def interrupt_a_gang(self, name):
        self.plane.create(node("n1", "3"), node("n2", "3"), *gang(name, 6))
        leader = self.start(SLOW_BINDS)
        eventually(self.placements, "a first Binding")
        return leader

    def assert_gang_ends_whole(self):
        eventually(lambda: len(self.placements()) == 6, "the whole gang")
        self.assertEqual(collections.Counter(self.placements().values()), {"n1": 3, "n2": 3})

    def test_pods_made_by_kubectl_are_bound_and_described(self):
        berth = self.start().becomes("leading")
        self.plane.create(node("n1"), pod("big", "8"), pod("gated", schedulingGates=[{"name": "wait"}]))
        self.plane.kubectl("run", "theirs", "--image=main")
        self.plane.kubectl("run", "ours", "--image=main", '--overrides={"spec": {"schedulerName": "berth"}}')
        self.assertEqual(self.placed("ours"), "n1")
        self.described("ours", r"Normal +Scheduled .* berth +Successfully assigned default/ours to n1")
        self.described("big", r"Warning +FailedScheduling .* berth +0/1 nodes are available: 1 Insufficient cpu\.")
        eventually(lambda: condition(self.pod("big"), "PodScheduled").get("reason") == "Unschedulable", "the condition")
        self.assertEqual(condition(self.pod("gated"), "PodScheduled")["reason"], "SchedulingGated")

        self.plane.create(node("n2", "8"))
        self.assertEqual(self.placed("big"), "n2")
        self.assertEqual(condition(self.pod("big"), "PodScheduled")["status"], "True")
        self.plane.call("PATCH", f"{PODS}/gated", {"spec": {"schedulingGates": None}})
        self.placed("gated")
        self.assertNotIn("theirs", self.placements())
        self.assertEqual(berth.metric('scheduler_schedule_attempts_total{result="scheduled"}'), 3)
        self.assertEqual(berth.stop(), 0)
        self.assertNotIn("warning", berth.log().lower())

    def test_preemption_waits_for_the_victim_to_go(self):
        self.plane.create(
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9},
            node("n1", "1"), pod("victim", nodeName="n1", schedulerName="default-scheduler"),
            pod("urgent", priorityClassName="high"))
        berth = self.start()
        eventually(lambda: "deletionTimestamp" in self.pod("victim")["metadata"], "the victim to be deleted")
        self.assertEqual(condition(self.pod("victim"), "DisruptionTarget")["reason"], "PreemptionByScheduler")
        eventually(lambda: self.pod("urgent")["status"].get("nominatedNodeName") == "n1", "the nomination")
        self.described("victim", f"Preempted by pod {self.pod('urgent')['metadata']['uid']} on node n1")

        # A successor with an empty store keeps the nomination, and takes no second victim.
        self.assertEqual(berth.stop(), 0)
        self.plane.create(node("n0", "1"), pod("spared", nodeName="n0", schedulerName="default-scheduler"))
        successor = self.start(store="empty").becomes("leading")
        eventually(lambda: successor.metric('scheduler_schedule_attempts_total{result="unschedulable"}'), "an attempt")
        self.assertEqual(successor.metric("berth_preemption_victims_total"), 0)
        self.assertNotIn("urgent", self.placements())
        self.plane.call("DELETE", f"{PODS}/victim?gracePeriodSeconds=0")
        self.assertEqual(self.placed("urgent"), "n1")
        self.assertNotIn("deletionTimestamp", self.pod("spared")["metadata"])

    def test_a_local_volume_is_bound_before_its_pod(self):
        self.plane.create(node("n1", "64"), node("n2"), storage_class("local", "kubernetes.io/no-provisioner"),
                          volume("disk", "local", "n2"), *claim_and_pod("database", "local"))
        self.plane.call("PATCH", "/api/v1/persistentvolumes/disk/status", {"status": {"phase": "Available"}})
        self.start()
        reference = eventually(lambda: self.plane.call("GET", "/api/v1/persistentvolumes/disk")["spec"].get("claimRef"),
                               "claimRef")
        self.assertEqual(reference["uid"], self.plane.call("GET", f"{CLAIMS}/database")["metadata"]["uid"])
        self.assertEqual(self.placements(), {})
        self.run_volume_controller()
        self.assertEqual(self.placed("database"), "n2")
        self.assertEqual(self.plane.call("GET", f"{CLAIMS}/database")["spec"]["volumeName"], "disk")

    def test_a_provisioner_is_given_a_node_and_may_ask_for_another(self):
        def selected():
            return self.plane.call("GET", f"{CLAIMS}/cache")["metadata"].get("annotations", {}).get(SELECTED_NODE)

        self.plane.create(node("n1"), node("n2"), storage_class("dynamic", "example.com/disks"),
                          *claim_and_pod("cache", "dynamic"))
        self.run_volume_controller()
        berth = self.start()
        eventually(selected, "a node to be selected")
        self.plane.call("PATCH", f"{CLAIMS}/cache", {"metadata": {"annotations": {SELECTED_NODE: None}}})
        berth.says('provisioning failed for PVC "cache"')
        host = eventually(selected, "a node to be selected again")
        self.assertEqual(self.placements(), {})
        uid = self.plane.call("GET", f"{CLAIMS}/cache")["metadata"]["uid"]
        self.plane.create(volume("made", "dynamic", host, claimRef={"namespace": "default", "name": "cache", "uid": uid}))
        self.assertEqual(self.placed("cache"), host)

    def test_a_gang_interrupted_by_kill_9_ends_whole(self):
        leader = self.interrupt_a_gang("killed")
        leader.kill()
        self.assertLess(len(self.placements()), 6)
        promised = {effect["pod"].split("/")[1]: effect["node"] for effect in leader.read("effects")}
        self.assertTrue(promised)
        self.plane.create(pod("rival"))
        self.start(QUICK_LEASE)
        self.assert_gang_ends_whole()
        self.assertLessEqual(promised.items(), self.placements().items())
        self.assertNotIn("rival", self.placements())

    def test_a_standby_with_an_empty_store_finishes_a_gang(self):
        leader = self.interrupt_a_gang("inherited")
        standby = self.start(QUICK_LEASE, "standby").becomes("standby")
        leader.kill()
        self.assertLess(len(self.placements()), 6)
        self.assert_gang_ends_whole()
        self.assertEqual(self.plane.call("GET", LEASE)["spec"]["leaseTransitions"], 1)
        self.assertEqual(standby.stop(), 0)
        self.assertEqual(self.plane.call("GET", LEASE)["spec"].get("holderIdentity", ""), "")

    def test_a_dialect_installed_later_is_found(self):
        self.plane.create(node("n1"), *(pod(name, labels={"naglfar/podgroup": "late"}) for name in "ab"))
        self.start()
        eventually(lambda: "late" in condition(self.pod("a"), "PodScheduled").get("message", ""), "the reason")
        self.plane.create(definition("naglfar.pingcap.com", "v1"))
        self.plane.kubectl("wait", "--for=condition=Established", "crd/podgroups.naglfar.pingcap.com")
        self.plane.call("POST", "/apis/naglfar.pingcap.com/v1/namespaces/default/podgroups", {
            "apiVersion": "naglfar.pingcap.com/v1", "kind": "PodGroup", "metadata": {"name": "late"},
            "spec": {"minMember": 2}})
        self.placed("a")
        self.placed("b")

    def test_the_deployments_command_line_runs_in_the_images_files(self):
        if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode != 0:
            self.skipTest("user namespaces are not allowed here")
        spec = self.plane.call("GET", "/apis/apps/v1/namespaces/kube-system/deployments/berth")["spec"]["template"]["spec"]
        [container], root = spec["containers"], self.folder / "image"
        subprocess.run([MANIFEST.with_name("assemble-image"), harness.BERTH, root], check=True)
        account = root / "var/run/secrets/kubernetes.io/serviceaccount"
        for folder in account, root / "proc", root / container["volumeMounts"][0]["mountPath"][1:]:
            folder.mkdir(parents=True)
        (account / "token").write_text(self.token)
        shutil.copy(self.plane.folder / "authority.crt", account / "ca.crt")

        self.plane.create(node("n1", "1"), pod("other", nodeName="n1", schedulerName="example.org/other"), pod("web"))
        log = self.folder / "log"
        process = spawn(["env", "-i", "PATH=/usr/bin", "KUBERNETES_SERVICE_HOST=127.0.0.1",
                         f"KUBERNETES_SERVICE_PORT={self.plane.port}", "unshare", "--map-root-user", "--mount", "sh", "-c",
                         CONTAINER, "sh", root, str(spec["securityContext"]["runAsUser"]), *container["command"]], log)
        self.addCleanup(process.kill)
        eventually(lambda: process.poll() is not None or "scheduling:" in log.read_text(), "berth to lead")
        self.assertIsNone(process.poll(), log.read_text())
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            direct.open(f"http://127.0.0.1:{container['ports'][0]['containerPort']}{container[probe]['httpGet']['path']}").close()
        eventually(lambda: "Insufficient cpu" in condition(self.pod("web"), "PodScheduled").get("message", ""), "the reason")
        self.plane.create(node("n2"))
        self.assertEqual(self.placed("web"), "n2")
        process.terminate()
        self.assertEqual(process.wait(60), 0)
        self.assertNotIn("warning", log.read_text())

    def test_a_device_claim_is_allocated_and_reserved_before_its_pods_are_bound(self):
        def using(name, claim):
            return pod(name, resourceClaims=[{"name": "gpu", "resourceClaimName": claim}])

        self.plane.create(node("n1", "64"), node("n2"), node("full", "0"), devices_of("n2", 2), devices_of("full", 1), *(
            {"apiVersion": DEVICES, "kind": "ResourceClaim", "metadata": {"name": name}, "spec": ONE_DEVICE}
            for name in ("shared", "stranded", "late")), using("a", "shared"), using("b", "shared"), using("c", "stranded"))
        # As a leader would leave it that died before the Binding, if the node has filled since.
        on_full = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["full"]}]}
        self.plane.call("PATCH", f"{DEVICE_CLAIMS}/stranded/status", {"status": {
            "reservedFor": [{"resource": "pods", "name": "c", "uid": self.pod("c")["metadata"]["uid"]}],
            "allocation": {"nodeSelector": {"nodeSelectorTerms": [on_full]}, "devices": {
                "results": [{"request": "gpu", "driver": DRIVER, "pool": "full", "device": "gpu-0"}]}}}})
        self.start()
        self.assertEqual([self.placed(name) for name in "abc"], ["n2"] * 3)
        for name, users, device in ("shared", "ab", "gpu-0"), ("stranded", "c", "gpu-1"):
            claim = self.plane.call("GET", f"{DEVICE_CLAIMS}/{name}")
            self.assertEqual(claim["metadata"]["finalizers"], ["resource.kubernetes.io/delete-protection"])
            self.assertEqual(claim["status"]["allocation"]["devices"]["results"],
                             [{"request": "gpu", "driver": DRIVER, "pool": "n2", "device": device}])
            self.assertCountEqual(claim["status"]["reservedFor"], [
                {"resource": "pods", "name": user, "uid": self.pod(user)["metadata"]["uid"]} for user in users])

        self.plane.create(using("d", "late"))
        eventually(lambda: "cannot allocate" in condition(self.pod("d"), "PodScheduled").get("message", ""), "the reason")
        self.plane.call("DELETE", f"{PODS}/c?gracePeriodSeconds=0")
        self.plane.call("PATCH", f"{DEVICE_CLAIMS}/stranded/status", {"status": {"allocation": None, "reservedFor": None}})
        self.assertEqual(self.placed("d"), "n2")

    def test_a_refused_binding_gives_up_its_devices(self):
        policy = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "closed"}}
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}
        self.plane.create(
            {**policy, "kind": "ValidatingAdmissionPolicy", "spec": {
                "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "object.target.name != 'closed'"}]}},
            {**policy, "kind": "ValidatingAdmissionPolicyBinding", "spec": {"policyName": "closed", "validationActions": ["Deny"]}},
            node("closed", "64"), node("open"), devices_of("closed", 1), devices_of("open", 1),
            {"apiVersion": DEVICES, "kind": "ResourceClaim", "metadata": {"name": "moved"}, "spec": ONE_DEVICE},
            pod("web", resourceClaims=[{"name": "gpu", "resourceClaimName": "moved"}]))
        trial = {"metadata": {"name": "web"}, "target": {"name": "closed"}}
        eventually(lambda: self.plane.request("POST", f"{PODS}/web/binding?dryRun=All", trial)[0] == 422, "the policy")
        berth = self.start()
        self.assertEqual(self.placed("web"), "open")
        self.assertIn("Binding rejected", berth.log())
        allocation = self.plane.call("GET", f"{DEVICE_CLAIMS}/moved")["status"]["allocation"]
        self.assertEqual(allocation["devices"]["results"][0]["pool"], "open")

    def test_groups_and_queues_get_their_status_unless_another_writes_it(self):
        groups = "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/default/podgroups"
        queue = "/apis/scheduling.volcano.sh/v1beta1/queues/research"
        members = gang("ours", 2) + gang("minded", 1) + gang("foreign", 1, schedulerName="default-scheduler")
        members[1]["metadata"]["annotations"] = members[2]["metadata"]["annotations"] = {
            "scheduling.volcano.sh/queue-name": "research"}
        self.plane.create({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "research"},
                           "spec": {"weight": 1}}, node("n1"), *members)
        self.addCleanup(self.plane.request, "DELETE", queue)
        self.plane.call("PATCH", f"{groups}/minded/status", {"status": {"phase": "Minded"}})
        berth = self.start()
        self.placed("ours-0")
        self.placed("ours-1")
        for name in "ours-0", "ours-1":
            self.plane.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Running"}})
        eventually(lambda: self.plane.call("GET", f"{groups}/ours").get("status", {}).get("running") == 2, "the group")
        eventually(lambda: self.plane.call("GET", queue).get("status", {}).get("allocated", {}).get("cpu") == "2", "the queue")
        self.assertRegex(berth.get("/metrics")[1], r'(?m)^berth_queue_\w+\{.*research')
        self.assertEqual(self.plane.call("GET", f"{groups}/ours")["status"]["phase"], "Running")
        self.assertEqual(self.plane.call("GET", f"{groups}/minded")["status"], {"phase": "Minded"})
        self.assertNotIn("status", self.plane.call("GET", f"{groups}/foreign"))
        self.assertNotIn("warning", berth.log())

    def test_a_shadow_agrees_with_kube_scheduler_and_only_reads(self):
        chance, audit = random.Random(1), self.plane.folder / "audit.log"
        nodes = [node(f"n{i}", str(chance.choice((8, 16, 32)))) for i in range(8)]
        for i, item in enumerate(nodes):
            item["metadata"]["labels"]["zone"] = str(i % 3)

        def arrival(name):
            app = {"app": chance.choice(("web", "db"))}
            apart = {"topologyKey": "zone", "labelSelector": {"matchLabels": app}}
            return pod(name, f"{chance.randint(1, 15)}00m", app, schedulerName="default-scheduler", **chance.choice([
                {}, {"nodeSelector": {"zone": "1"}},
                {"topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", **apart}]},
                {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 50, "podAffinityTerm": apart}]}}}]))

        self.plane.create(*nodes)
        audit.write_text("")
        credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": self.token}}
        cluster = {"server": f"https://127.0.0.1:{self.plane.port}", "certificate-authority": "authority.crt"}
        kubeconfig = write_kubeconfig(self.plane.folder / "plugin", cluster, {
            "exec": {"apiVersion": credential["apiVersion"], "command": "echo", "args": [json.dumps(credential)]}})
        self.plane.create(*(arrival(f"early-{i:02}") for i in range(30)))
        berth = self.run_berth(kubeconfig, flags=["--shadow"]).becomes("shadowing")
        configuration = {**NO_ELECTION, "clientConnection": {"kubeconfig": str(self.plane.admin), "qps": 1000, "burst": 1000}}
        self.plane.run("kube-scheduler", f"--config={write_configuration(self.folder / 'theirs', configuration)}", "--secure-port=0")
        self.addCleanup(self.plane.kill, "kube-scheduler")
        self.placed("early-29")
        self.plane.create(*(arrival(f"late-{i:02}") for i in range(30)))
        eventually(lambda: berth.metric("berth_shadow_binds_total") == 60, "every bind to be judged")
        self.assertEqual(berth.metric("berth_shadow_best_total"), 60)
        self.assertEqual(set(re.findall(r'"verb":"(\w+)"[^\n]*"stageTimestamp"', audit.read_text())), {"get", "list", "watch"})

    def test_a_snapshot_serves_explain_and_dry_runs(self):
        self.plane.create(node("n1"), deployment("web", 3), pod("big", "8"))
        self.addCleanup(self.plane.request, "DELETE", "/apis/apps/v1/namespaces/default/replicasets")
        self.addCleanup(self.plane.request, "DELETE", "/apis/apps/v1/namespaces/default/deployments")
        self.run_controllers("deployment", "replicaset")
        self.start()
        eventually(lambda: len(self.placements()) == 3, "the Deployment's pods")
        self.plane.create(node("n2", "2"))
        copy = self.run_berth(self.plane.admin, store="copy", flags=["snapshot"])
        self.assertEqual(copy.process.wait(60), 0)
        self.assertCountEqual([item["metadata"]["name"] for item in copy.read("get", "pods")["items"]],
                              ["big", *self.placements()])
        self.assertIn("Insufficient cpu", str(copy.read("explain", "big")))
        self.assertEqual(copy.read("schedule", "--dry-run")["effects"], [])
        without = copy.read("schedule", "--dry-run", "--without-nodes", "kubernetes.io/hostname=n1")
        self.assertEqual([(action["type"], action["node"]) for action in without["effects"]], [("bind", "n2")] * 2)
        for command in ["top"], ["report"], ["check"], ["drain", "n1", "--dry-run"], ["rebalance", "--dry-run"]:
            subprocess.run([harness.BERTH, *command, "--db", copy.store], check=True, stdout=subprocess.DEVNULL)

    def test_the_api_server_restarts_under_it(self):
        self.plane.create(node("n1", "1"), pod("before"))
        berth = self.start()
        self.placed("before")
        self.plane.kill("kube-apiserver")
        berth.says("cannot follow Pod")
        self.plane.start_api_server()
        self.plane.create(pod("after"))
        eventually(lambda: condition(self.pod("after"), "PodScheduled"), "the pod to be tried")
        self.plane.call("DELETE", f"{PODS}/before?gracePeriodSeconds=0")
        self.assertEqual(self.placed("after"), "n1")


if __name__ == "__main__":
    servers.require()
    harness.main()

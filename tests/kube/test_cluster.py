"""`berth kube` against a real API server, with only the rights that berth.yaml grants."""
import collections
import re
from pathlib import Path

import harness
from harness import condition, node, pod
from tools.control_plane import servers
from tools.control_plane.processes import eventually

MANIFEST = Path(__file__).resolve().parents[2] / "tools" / "kube" / "berth.yaml"
PODS = "/api/v1/namespaces/default/pods"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
QUICK_LEASE = {"leaderElection": {"leaseDuration": "4s", "renewDeadline": "3s", "retryPeriod": "300ms"}}
# Slow enough to be killed between two Bindings.
SLOW_BINDS = {**QUICK_LEASE, "clientConnection": {"qps": 0.5, "burst": 2}}


def pod_group_definition(group, version):
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"podgroups.{group}"},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": "PodGroup", "plural": "podgroups"},
                     "versions": [{"name": version, "served": True, "storage": True, "schema": anything}]}}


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


def gang(name, size):
    return [{"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": name},
             "spec": {"minMember": size}},
            *(pod(f"{name}-{i}", labels={"scheduling.x-k8s.io/pod-group": name}) for i in range(size))]


class Cluster(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.plane = servers.ControlPlane()
        cls.addClassCleanup(cls.plane.close)
        cls.plane.start()
        cls.plane.kubectl("apply", "-f", MANIFEST)
        token = cls.plane.kubectl("create", "token", "berth", "-n", "kube-system").strip()
        cls.kubeconfig = cls.plane.kubeconfig_for("berth", token)
        cls.plane.create(pod_group_definition("scheduling.x-k8s.io", "v1alpha1"))

    def setUp(self):
        super().setUp()
        for path in f"{PODS}?gracePeriodSeconds=0", "/api/v1/nodes", LEASE:
            self.plane.request("DELETE", path)

    def start(self, configuration=None, store="store"):
        return self.run_berth(self.kubeconfig, configuration, store)

    def run_volume_controller(self):
        self.plane.run("kube-controller-manager", f"--kubeconfig={self.plane.admin}", "--secure-port=0",
                       "--leader-elect=false", "--controllers=persistentvolume-binder-controller",
                       f"--flex-volume-plugin-dir={self.folder}")
        self.addCleanup(self.plane.kill, "kube-controller-manager")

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
        self.described("victim", "Preempted .* on node n1")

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
        self.plane.create(pod_group_definition("naglfar.pingcap.com", "v1"))
        self.plane.kubectl("wait", "--for=condition=Established", "crd/podgroups.naglfar.pingcap.com")
        self.plane.call("POST", "/apis/naglfar.pingcap.com/v1/namespaces/default/podgroups", {
            "apiVersion": "naglfar.pingcap.com/v1", "kind": "PodGroup", "metadata": {"name": "late"},
            "spec": {"minMember": 2}})
        self.placed("a")
        self.placed("b")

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

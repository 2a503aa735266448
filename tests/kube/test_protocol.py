"""What `berth kube` does when the API server pages, throttles, forgets, fails or says nothing."""
import json
import os
import resource
import shutil
import signal
import subprocess
import threading
import unittest

import harness
from fake_api import HANG_UP, FakeApi, is_binding, is_list, is_watch, status
from harness import NO_ELECTION, condition, node, pod
from objects import DEVICE_CLASS, DEVICES, DRIVER, ONE_DEVICE, devices_of
from tools.control_plane.processes import eventually

QUICK_LEASE = {"leaderElection": {"leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "100ms"}}
ALWAYS = 10**9


class Protocol(harness.Case):
    def setUp(self):
        super().setUp()
        self.api = FakeApi(self.folder)
        self.addCleanup(self.api.close)

    def start(self, *objects, configuration=NO_ELECTION, **options):
        for item in objects:
            self.api.put(item)
        return self.run_berth(self.api.kubeconfig, configuration, **options)

    def placed(self, name):
        return eventually(lambda: self.api.node_of(name), f"{name} to be bound")

    def waits(self, name, words):
        eventually(lambda: words in condition(self.api.pod(name), "PodScheduled").get("message", ""), f"{name}: {words}")
        self.assertIsNone(self.api.node_of(name))

    def events(self, reason):
        return [event for event in list(self.api.objects["events"].values()) if event["reason"] == reason]

    def leave_a_bind_open(self, configuration):
        self.api.trick(is_binding, HANG_UP, ALWAYS)
        berth = self.start(node("n1", "1"), pod("web"), configuration=configuration)
        berth.says("bind of default/web")
        berth.kill()
        self.api.tricks.clear()
        self.api.requests.clear()

    def test_the_pack_preset_fills_one_node_and_takes_only_its_own_pods(self):
        self.start(node("n1"), node("n2"), pod("other", schedulerName="default-scheduler"), pod("a"), pod("b"),
                   configuration=None, flags=["--preset", "pack"])
        self.assertEqual(self.placed("a"), self.placed("b"))
        self.assertIsNone(self.api.node_of("other"))

    def test_nothing_is_decided_before_the_last_page(self):
        release = threading.Event()
        self.addCleanup(release.set)
        self.api.trick(lambda r: is_list("pods")(r) and "continue" in r.query, lambda _: release.wait() and None)
        berth = self.start(node("n1", "1"), pod("web"), pod("theirs", "0", schedulerName="default-scheduler"),
                           pod("running", nodeName="n1", schedulerName="default-scheduler"))
        eventually(lambda: self.api.seen(is_watch("nodes")), "the nodes to be listed")
        self.assertEqual(berth.get("/readyz"), (503, "loading"))
        self.assertEqual(berth.get("/healthz"), (200, "ok"))
        release.set()
        self.waits("web", "1 Insufficient cpu")
        self.api.remove("pods", "running")
        self.assertEqual(self.placed("web"), "n1")
        self.assertEqual(self.api.seen(lambda r: "theirs" in r.path), [])

    def test_the_oldest_pod_goes_first(self):
        pods = [pod("a"), pod("b"), pod("c")]
        for item, day in zip(pods, (2, 3, 1)):
            item["metadata"]["creationTimestamp"] = f"2025-01-0{day}T00:00:00Z"
        self.start(node("n1", "1"), *pods)
        self.placed("c")

    def test_a_watch_goes_on_from_its_bookmark(self):
        self.start(node("n1")).becomes("leading")
        eventually(lambda: self.api.seen(is_watch("nodes")), "a watch")
        version = self.api.record("nodes", "BOOKMARK", {"kind": "Node", "metadata": {}})
        self.api.end_watches()
        again = eventually(lambda: self.api.seen(is_watch("nodes"))[1:], "another watch")[0]
        self.assertEqual((again.query["resourceVersion"], again.query["allowWatchBookmarks"]), (version, "true"))
        self.assertEqual(len(self.api.seen(is_list("nodes"))), 1)

    def test_410_in_each_form_brings_a_new_list(self):
        self.start(node("n1", "1"), pod("0", nodeName="n1"), pod("idle", "0"), pod("idler", "0"))
        self.api.trick(lambda r: is_list("pods")(r) and "continue" in r.query, status(410))
        for number, expired in enumerate([status(410), (200, [{"type": "ERROR", "object": status(410)[1]}], {})]):
            self.api.put(pod(f"{number + 1}"))
            self.waits(f"{number + 1}", "Insufficient cpu")
            self.api.remove("pods", f"{number}", announce=False)
            self.api.trick(is_watch("pods"), expired)
            self.api.end_watches()
            self.placed(f"{number + 1}")

    def test_an_answer_that_is_no_list_deletes_nothing(self):
        berth = self.start(node("n1", "1"), pod("running", nodeName="n1"), pod("web"))
        self.waits("web", "Insufficient cpu")
        self.api.trick(is_list("pods"), (200, {"hello": "from a proxy"}, {}), ALWAYS)
        self.api.trick(is_watch("pods"), status(410))
        self.api.end_watches()
        berth.says("not a list")
        # Once this node is stored, so is all that the answer brought about.
        self.api.put(node("later", "0"))
        eventually(lambda: len(berth.read("get", "nodes")["items"]) == 2, "the second node")
        self.assertEqual([p["metadata"]["name"] for p in berth.read("get", "pods")["items"]], ["running", "web"])

    def test_retry_after_is_honoured(self):
        for matches in is_list("nodes"), is_binding:
            self.api.trick(matches, status(429, Retry_After="2"))
        self.start(node("n1"), pod("web"))
        self.placed("web")
        for matches in is_list("nodes"), is_binding:
            first, second = self.api.seen(matches)
            self.assertGreaterEqual(second.time - first.time, 2)

    def test_an_unanswered_binding_keeps_its_hold_until_the_watch_tells(self):
        self.api.trick(is_binding, status(504, "Timeout"), ALWAYS)
        berth = self.start(node("n1", "1"), pod("web"), pod("rival"))
        self.waits("rival", "Insufficient cpu")
        eventually(lambda: [effect for effect in berth.read("effects") if effect.get("sent")], "the bind to be sent")
        # Even a rejection does not show that the first one will not land.
        self.api.tricks[0][1] = status(403, "denied")
        berth.says("denied")
        self.assertEqual([effect["pod"] for effect in berth.read("effects")], ["default/web"])
        self.api.pod("web")["spec"]["nodeName"] = "n1"
        self.api.put(self.api.pod("web"))
        eventually(lambda: self.events("Scheduled"), "the event")
        self.assertEqual(berth.read("effects"), [])
        self.assertEqual({r.body["metadata"]["name"] for r in self.api.seen(is_binding)}, {"web"})

    def test_a_binding_that_landed_unanswered_is_not_taken_for_refused(self):
        self.api.trick(is_binding, lambda request: self.api.usual_answer(request, announce=False) and HANG_UP)
        berth = self.start(node("n1", "1"), pod("web"), pod("rival"))
        eventually(lambda: self.events("Scheduled"), "the event")
        self.assertEqual(berth.read("get", "pod", "web")["spec"]["nodeName"], "n1")
        self.assertIsNone(self.api.node_of("rival"))

    def test_a_binding_is_not_sent_again_unseen_when_its_connection_dies(self):
        # These open all 16 connections for Bindings, so the next Binding is sent on one that was kept alive.
        together = threading.Barrier(16, timeout=60)
        self.api.trick(is_binding, lambda _: [together.wait()] and None, 16)
        berth = self.start(node("n1"), *(pod(f"p{i}", "0") for i in range(16)))
        eventually(lambda: len(self.events("Scheduled")) == 16, "the first pods")
        self.api.trick(is_binding, HANG_UP)
        self.api.trick(is_binding, status(403, "denied"), ALWAYS)
        self.api.put(pod("web"))
        # The first may yet land, so this rejection must not free the room.
        berth.says("denied")
        self.assertEqual([(effect["pod"], effect.get("sent")) for effect in berth.read("effects")], [("default/web", True)])

    def test_a_rejected_binding_is_reported_and_tried_elsewhere(self):
        self.api.trick(lambda r: is_binding(r) and r.body["target"]["name"] == "big", status(403, "policy"), ALWAYS)
        self.start(node("big", "64"), node("small", "2"), pod("web"))
        self.assertEqual(self.placed("web"), "small")
        self.assertIn("Binding rejected: policy", eventually(lambda: self.events("FailedScheduling"), "it")[0]["note"])

    def test_several_bindings_are_in_flight(self):
        together = threading.Barrier(4, timeout=60)
        self.api.trick(is_binding, lambda _: [together.wait()] and None, 4)
        self.start(node("n1"), *(pod(name) for name in "abcd"))
        for name in "abcd":
            self.placed(name)
        self.assertFalse(together.broken)

    def test_an_unreadable_object_does_not_stop_the_rest(self):
        deep = pod("deep")
        deep["spec"]["extra"] = json.loads("[" * 200 + "]" * 200)
        berth = self.start(node("n1"), pod("before"), pod("huge", "20E"), deep, pod("after"))
        self.placed("before")
        self.placed("after")
        self.waits("huge", "20E")
        berth.says("ignoring Pod default/deep")
        self.assertGreaterEqual(berth.metric("berth_kube_refused_objects_total"), 2)

    def test_whatever_the_server_has_accepted_counts(self):
        beyond = {"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["7.5"]}]}
        preferring = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": beyond}]}}
        running = [pod(f"p{i}", nodeName="n1", **spec) for i, spec in enumerate([
            {}, {}, {"schedulerName": "example.org/other"}, {"affinity": preferring},
            {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "a/b"}}]},
            {"tolerations": [{"key": "tier", "operator": "Gt", "value": "3"}]}])]
        running[0]["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Team", "name": "team/a", "controller": True}]
        running[1]["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "My_Kind", "name": "a"}]
        berth = self.start(node("n1", "6"), *running, pod("web", affinity=preferring))
        self.waits("web", "1 Insufficient cpu")
        self.assertEqual(berth.metric("berth_kube_refused_objects_total"), 0)
        self.api.remove("pods", "p5")
        self.placed("web")
        subprocess.run([harness.BERTH, "check", "--db", berth.store], check=True, stdout=subprocess.DEVNULL)

    def test_a_node_takes_no_pods_while_it_runs_one_that_cannot_be_read(self):
        deep, n2 = pod("deep", nodeName="n1"), node("n2")
        deep["spec"]["extra"] = json.loads("[" * 200 + "]" * 200)
        berth = self.start(node("n1"), n2, deep, pod("huge", "20E", nodeName="n2"),
                           pod("web", "0", tolerations=[{"operator": "Exists"}]))
        self.waits("web", "Node n1 takes no new pods, since berth cannot read its running pod default/deep; nor do 1 more")
        n2["metadata"]["labels"]["new"] = "label"
        self.api.put(n2)
        eventually(lambda: "new" in berth.read("get", "node", "n2")["metadata"]["labels"], "the label")
        self.api.put({**deep, "status": {"phase": "Succeeded"}})
        self.assertEqual(self.placed("web"), "n1")
        self.assertEqual(berth.metric("berth_kube_quarantined_nodes"), 1)

    def test_an_allocated_claim_counts_whatever_it_asks_for(self):
        def claim(name, spec, **fields):
            return {"kind": "ResourceClaim", "metadata": {"name": name, "namespace": "default"}, "spec": spec, **fields}

        self.api.served[f"/apis/{DEVICES}"] = ["deviceclasses", "resourceslices", "resourceclaims"]
        novel = {"devices": {"requests": [{"name": "gpu", "somehow": {}}]}}
        held = {"allocation": {"devices": {"results": [{"request": "gpu", "driver": DRIVER, "pool": "n1", "device": "gpu-0"}]}}}
        berth = self.start(node("n1"), DEVICE_CLASS, devices_of("n1", 1), claim("held", novel, status=held),
                           claim("novel", novel), claim("plain", ONE_DEVICE),
                           pod("web", resourceClaims=[{"name": "gpu", "resourceClaimName": "plain"}]))
        self.waits("web", "cannot allocate all claims")
        berth.says("ignoring ResourceClaim default/novel: .*needs exactly one of")

    def test_a_number_beyond_64_bits_does_not_fail_its_page(self):
        self.api.served["/apis/scheduling.x-k8s.io/v1alpha1"] = ["podgroups"]
        groups = [{"kind": "PodGroup", "metadata": {"name": name, "namespace": "default"}, "spec": {"minMember": size}}
                  for name, size in (("vast", 10**20), ("small", 1))]
        berth = self.start(node("n1"), *groups, pod("web", labels={"scheduling.x-k8s.io/pod-group": "small"}))
        self.placed("web")
        berth.says("ignoring PodGroup.* default/vast")

    def test_a_server_that_has_gone_back_is_listed_again(self):
        self.start(node("n1", "1"), pod("running", nodeName="n1"), pod("web"))
        self.waits("web", "Insufficient cpu")
        with self.api.changed:
            del self.api.objects["pods"]["running"]
            self.api.history.clear()
            self.api.version = -1
            self.api.put(self.api.pod("web"), announce=False)
            self.api.end_watches()
        self.placed("web")

    def test_a_list_whose_pages_always_expire_is_taken_whole(self):
        self.api.trick(lambda r: is_list("pods")(r) and "continue" in r.query, status(410), ALWAYS)
        self.start(node("n1"), pod("a"), pod("b"), pod("c"))
        self.placed("c")

    def test_each_bind_gets_one_event_whatever_becomes_of_its_leader(self):
        def is_event(request):
            return request.method == "POST" and request.path.endswith("/events")

        born_bound = pod("born", nodeName="n1")
        born_bound["metadata"]["managedFields"] = [{"manager": "user", "fieldsV1": {"f:spec": {"f:nodeName": {}}}}]
        born_bound["status"] = {"conditions": [{"type": "PodScheduled", "lastTransitionTime": "2201-01-01T00:00:00Z"}]}
        self.api.trick(is_event, status(503))
        berth = self.start(node("n1"), born_bound, pod("told"))
        eventually(lambda: self.events("Scheduled"), "the event to be tried again")
        self.api.trick(is_event, HANG_UP, ALWAYS)
        self.api.put(pod("untold"))
        self.placed("untold")
        berth.kill()
        self.api.tricks.clear()
        successor = self.start(store="empty")
        eventually(lambda: len(self.events("Scheduled")) == 2, "the missing event")
        self.assertEqual(successor.stop(), 0)
        self.assertEqual([event["regarding"]["name"] for event in self.events("Scheduled")], ["told", "untold"])

    def test_a_copy_of_the_leaders_store_stands_by(self):
        self.leave_a_bind_open(None)
        shutil.copytree(self.folder / "store", self.folder / "copy")
        self.start(node("roomy", "64"), configuration=None, store="copy").becomes("standby")
        self.assertEqual(self.api.seen(is_binding), [])

    def test_one_hung_renewal_does_not_cost_the_lease(self):
        def renewals():
            return self.api.seen(lambda request: request.method == "PUT")

        release = threading.Event()
        self.addCleanup(release.set)
        self.api.trick(lambda request: request.method == "PUT", lambda _: release.wait() and HANG_UP)
        berth = self.start(configuration=QUICK_LEASE)
        eventually(lambda: len(renewals()) > 2, "more renewals")
        self.assertNotIn("lost the lease", berth.log())

    @unittest.skipIf(os.environ.get("BERTH_SANITIZE"), "the sanitizers have an allocator of their own")
    def test_running_out_of_memory_in_a_watch_ends_it_with_an_error(self):
        berth = self.start(node("n1")).becomes("leading")
        resource.prlimit(berth.process.pid, resource.RLIMIT_DATA, (1, 1))
        self.api.put({**pod("vast"), "filler": [0] * 300_000})
        self.assertEqual(berth.process.wait(60), 1)
        self.assertIn("error: out of memory", berth.log())
        self.api.remove("pods", "vast")
        self.start(pod("web"))
        self.placed("web")

    def test_an_omitted_field_is_unset(self):
        cordoned = node("n1", unschedulable=True)
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"},
                  "spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
                           "claimRef": {"namespace": "default", "name": "old"}}}
        berth = self.start(cordoned, volume, pod("web"))
        self.waits("web", "unschedulable")
        del cordoned["spec"]["unschedulable"], volume["spec"]["claimRef"]
        self.api.put(volume)
        self.api.put(cordoned)
        self.placed("web")
        eventually(lambda: "claimRef" not in berth.read("get", "pv", "disk")["spec"], "the volume to be free")

    def test_writing_a_status_does_not_wake_the_pod(self):
        berth = self.start(node("n1"), pod("big", "8"))
        self.waits("big", "Insufficient cpu")
        self.api.put(pod("small"))
        self.placed("small")
        self.assertEqual(berth.metric('scheduler_schedule_attempts_total{result="unschedulable"}'), 1)
        self.assertEqual(len(self.api.seen(lambda r: r.path.endswith("/big/status"))), 1)

    def test_an_open_bind_is_repeated_after_a_crash(self):
        self.leave_a_bind_open(None)
        berth = self.start(node("roomy", "64"), configuration=None)
        self.assertEqual(self.placed("web"), "n1")
        self.assertNotIn("standing by", berth.log())

    def test_a_bind_is_not_repeated_for_a_pod_replaced_meanwhile(self):
        self.leave_a_bind_open(NO_ELECTION)
        self.start(pod("web", "2"))
        self.waits("web", "Insufficient cpu")
        self.assertEqual(self.api.seen(is_binding), [])

    def test_a_bind_is_not_repeated_to_a_node_that_has_gone(self):
        self.leave_a_bind_open(NO_ELECTION)
        self.api.remove("nodes", "n1")
        self.start(node("n2"))
        self.assertEqual(self.placed("web"), "n2")

    def test_a_bind_is_not_repeated_to_a_node_that_has_filled(self):
        self.leave_a_bind_open(NO_ELECTION)
        self.start(node("n2"), pod("theirs", nodeName="n1"))
        self.assertEqual(self.placed("web"), "n2")

    def test_a_bind_is_not_repeated_after_another_has_led(self):
        self.leave_a_bind_open(None)
        self.api.objects["leases"]["berth"]["spec"].update(holderIdentity="", acquireTime="2025-01-01T00:00:00.000000Z")
        self.start(node("roomy", "64"), configuration=None)
        self.assertEqual(self.placed("web"), "roomy")

    def test_a_binding_that_the_cluster_has_lost_is_made_again(self):
        berth = self.start(node("n1"), pod("web"))
        self.placed("web")
        self.assertEqual(berth.stop(), 0)
        del self.api.pod("web")["spec"]["nodeName"]
        self.start()
        self.placed("web")

    def test_a_leader_that_loses_the_lease_stops_writing(self):
        berth = self.start(node("n1"), configuration=QUICK_LEASE).becomes("leading")
        with self.api.changed:
            lease = self.api.objects["leases"]["berth"]
            lease["spec"].update(holderIdentity="another", leaseDurationSeconds=60)
            self.api.put(lease)
        berth.becomes("standby")
        self.assertEqual(berth.metric('leader_election_master_status{name="berth"}'), 0)
        self.api.put(pod("web"))
        looks = len(self.api.requests)
        eventually(lambda: len(self.api.requests) > looks + 3, "a few more looks at the lease")
        self.assertEqual({(r.method, r.path.split("/")[-2]) for r in self.api.requests[looks:]}, {("GET", "leases")})
        lease["spec"]["holderIdentity"] = ""
        self.placed("web")

    def test_a_frozen_leader_sends_nothing_when_it_wakes(self):
        self.api.trick(is_binding, status(503), ALWAYS)
        frozen = self.start(node("n1"), pod("web"), configuration=QUICK_LEASE)
        frozen.says("bind of default/web")
        frozen.process.send_signal(signal.SIGSTOP)
        successor = self.start(configuration={"profiles": [{"schedulerName": "other"}]}, store="successor")
        successor.becomes("leading")
        self.api.tricks.clear()
        frozen.process.send_signal(signal.SIGCONT)
        frozen.becomes("standby")
        self.assertIsNone(self.api.node_of("web"))

    def test_a_victim_that_was_replaced_is_not_deleted(self):
        def replace_victim(_):
            self.api.put(pod("victim", nodeName="n1", priority=100), announce=False)

        self.api.trick(lambda request: request.path.endswith("/victim/status"), replace_victim)
        victim = pod("victim", nodeName="n1")
        self.start(node("n1", "1"), victim, pod("urgent", priority=9))
        deletion = eventually(lambda: self.api.seen(lambda request: request.method == "DELETE"), "a deletion")[0]
        self.assertEqual(deletion.body["preconditions"], {"uid": victim["metadata"]["uid"]})
        self.assertEqual(condition(self.api.pod("victim"), "DisruptionTarget"), {})

    def test_the_store_gives_its_gauges_beside_a_running_scheduler(self):
        berth = self.start(node("n1"), pod("big", "8"))
        self.waits("big", "Insufficient cpu")
        text = subprocess.run([harness.BERTH, "metrics", "--db", berth.store], check=True, text=True,
                              stdout=subprocess.PIPE).stdout
        self.assertIn('scheduler_pending_pods{queue="unschedulable"} 1\n', text)
        self.assertIn(text, berth.get("/metrics")[1])
        self.assertEqual(berth.get("/")[0], 404)

    def test_a_leader_that_cannot_renew_lists_again_before_it_decides(self):
        berth = self.start(node("n1"), configuration=QUICK_LEASE).becomes("leading")
        self.api.trick(lambda request: "/leases" in request.path, status(503), ALWAYS)
        berth.says("lost the lease")
        self.assertEqual(berth.becomes("connecting").get("/readyz")[0], 503)
        self.api.put(pod("web"), announce=False)
        self.api.tricks.clear()
        self.placed("web")


if __name__ == "__main__":
    harness.main()

"""`berth kube` with an HTTP extender that is slow, fails or binds."""
import http.server
import json
import threading

import harness
from fake_api import FakeApi, is_binding
from harness import NO_ELECTION, condition, node, pod
from tools.control_plane.processes import eventually


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.verbs[self.path[1:]](request)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """berth has been killed."""


class Extenders(harness.Case):
    def setUp(self):
        super().setUp()
        self.api = FakeApi(self.folder)
        self.addCleanup(self.api.close)
        self.release = threading.Event()
        self.addCleanup(self.release.set)

    def start(self, *objects, configuration=NO_ELECTION, managed=(), **verbs):
        server = Server(("127.0.0.1", 0), Handler)
        server.verbs = verbs
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        for item in objects:
            self.api.put(item)
        entry = {"urlPrefix": f"http://127.0.0.1:{server.server_port}", "nodeCacheCapable": True, "httpTimeout": "60s",
                 "managedResources": [{"name": name, "ignoredByScheduler": True} for name in managed],
                 **{f"{verb}Verb": verb for verb in verbs}}
        return self.run_berth(self.api.kubeconfig, {**configuration, "extenders": [entry]})

    def test_neither_bindings_nor_metrics_wait_for_a_filter(self):
        held = threading.Event()

        def slow_filter(request):
            if request["Pod"]["metadata"]["name"] == "second":
                held.set()
                self.release.wait()
            return {"NodeNames": request["NodeNames"]}

        berth = self.start(node("n1"), pod("first"), pod("second"), filter=slow_filter)
        self.assertTrue(held.wait(60))
        eventually(lambda: self.api.node_of("first"), "the first Binding", 30)
        self.assertEqual(berth.metric("berth_pods"), 2)
        self.assertEqual(berth.get("/healthz"), (200, "ok"))

    def test_a_deposed_leader_begins_no_bind(self):
        asked = []

        def slow_bind(request):
            asked.append(request["PodName"])
            self.release.wait()
            return {}

        election = {"leaderElection": {"retryPeriod": "50ms"}}
        berth = self.start(node("n1"), *(pod(f"p{i}", "0") for i in range(20)), configuration=election, bind=slow_bind)
        eventually(lambda: len(asked) == 16, "as many binds as may be in flight")
        with self.api.changed:
            lease = self.api.objects["leases"]["berth"]
            lease["spec"].update(holderIdentity="another", leaseDurationSeconds=600)
            self.api.put(lease)
        eventually(lambda: berth.metric('leader_election_master_status{name="berth"}') == 0, "berth to notice")
        self.release.set()
        berth.becomes("standby")
        self.assertEqual((len(asked), self.api.seen(is_binding)), (16, []))

    def test_it_binds_only_its_own_pods_which_get_their_event(self):
        def bind(request):
            self.api.pod(request["PodName"])["spec"]["nodeName"] = request["Node"]
            self.api.put(self.api.pod(request["PodName"]))
            return {}

        special = pod("special")
        special["spec"]["containers"][0]["resources"]["limits"] = {"example.com/dongle": "1"}
        self.start(node("n1"), special, pod("plain"), managed=["example.com/dongle"], bind=bind)
        eventually(lambda: len(self.api.objects["events"]) == 2, "two events")
        self.assertEqual(self.api.node_of("special"), "n1")
        self.assertEqual([request.body["metadata"]["name"] for request in self.api.seen(is_binding)], ["plain"])

    def test_its_error_is_not_published_as_unschedulable(self):
        self.start(node("n1"), pod("web"), filter=lambda _: {"Error": "no licence server"})
        shown = eventually(lambda: condition(self.api.pod("web"), "PodScheduled"), "the condition")
        self.assertEqual(shown["reason"], "SchedulerError")
        self.assertIn("no licence server", shown["message"])

    def test_it_is_told_how_many_victims_a_budget_protects(self):
        offers = []
        budget = {"kind": "PodDisruptionBudget", "metadata": {"name": "budget", "namespace": "default"},
                  "spec": {"selector": {"matchLabels": {"app": "db"}}}, "status": {"disruptionsAllowed": 0}}
        self.start(node("n1", "1"), node("n2", "1"), budget, pod("db", labels={"app": "db"}, nodeName="n1"),
                   pod("batch", nodeName="n2"), pod("urgent", priority=9),
                   preempt=lambda request: offers.append(request["NodeNameToMetaVictims"]) or request)
        offer = eventually(lambda: offers, "the offer")[0]
        self.assertEqual({name: victims["NumPDBViolations"] for name, victims in offer.items()}, {"n1": 1, "n2": 0})


if __name__ == "__main__":
    harness.main()

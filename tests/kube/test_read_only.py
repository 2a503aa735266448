"""`berth kube --shadow` and `berth kube snapshot`."""
import harness
from fake_api import FakeApi, is_list, is_watch, status
from harness import node, pod
from tools.control_plane.processes import eventually


def theirs(name, cpu="1", **spec):
    return pod(name, cpu, schedulerName="default-scheduler", **spec)


class ReadOnly(harness.Case):
    def setUp(self):
        super().setUp()
        self.api = FakeApi(self.folder)
        self.addCleanup(self.api.close)

    def tearDown(self):
        self.assertEqual({request.method for request in self.api.requests} - {"GET"}, set())
        self.assertEqual(self.api.seen(lambda request: "leases" in request.path or "secrets" in request.path), [])

    def start(self, flag, *objects):
        for item in objects:
            self.api.put(item)
        return self.run_berth(self.api.kubeconfig, flags=[flag])

    def shadow(self, *objects):
        berth = self.start("--shadow", *objects).becomes("shadowing")
        eventually(lambda: self.api.seen(is_watch("pods")), "the watch")
        return berth

    def bind(self, *pairs):
        with self.api.changed:
            for name, host in pairs:
                self.api.pod(name)["spec"]["nodeName"] = host
                self.api.put(self.api.pod(name))

    def counts(self, berth, binds):
        eventually(lambda: berth.metric("berth_shadow_binds_total") >= binds, "the judgements")
        return [berth.metric(f"berth_shadow_{name}_total") for name in ("binds", "feasible", "best")]

    def test_a_shadow_says_what_it_thinks_of_each_bind(self):
        berth = self.shadow(node("big", "64"), node("small", "2"), theirs("wise"), theirs("odd"), theirs("rash", "3"),
                            pod("foreign"))
        self.api.put(theirs("born-bound", nodeName="big"))
        self.bind(("foreign", "big"), ("wise", "big"), ("odd", "small"), ("rash", "small"))
        self.assertEqual(self.counts(berth, 3), [3, 2, 1])
        berth.says("default/wise on big: feasible, and among the best")
        berth.says(r"default/odd on small: feasible, but it scores \d+ and big scores \d+")
        berth.says("default/rash on small: not feasible: Insufficient cpu")
        self.assertEqual(berth.stop(), 0)
        self.assertIn("of 3 binds, 2 were feasible and 1 among the best", berth.log())

    def test_bindings_that_land_late_or_out_of_order_are_no_disagreement(self):
        # While `old` runs, n2 is best for one pod, and n1 only for the next.
        berth = self.shadow(node("n1"), node("n2"), theirs("old", nodeName="n1"), theirs("a", "2"), theirs("b"))
        with self.api.changed:
            self.api.remove("pods", "old")
            self.bind(("b", "n1"), ("a", "n2"))
        self.assertEqual(self.counts(berth, 2), [2, 2, 2])

    def test_a_snapshot_is_whole_or_absent_and_replaces_nothing(self):
        self.api.trick(is_list("pods"), status(500, "etcd is down"))
        berth = self.start("snapshot", node("n1"), theirs("running", "3", nodeName="n1"), theirs("waiting", "2"))
        self.assertEqual(berth.process.wait(60), 1)
        self.assertIn("cannot list Pod objects: etcd is down", berth.log())
        self.assertEqual([path.name for path in self.folder.glob("store*")], ["store.log"])

        self.api.trick(is_list("deployments"), status(403))
        berth = self.start("snapshot")
        self.assertEqual(berth.process.wait(60), 0)
        self.assertIn("cannot list Deployment objects", berth.log())
        self.assertIn("Insufficient cpu", str(berth.read("explain", "waiting")))

        berth = self.start("snapshot")
        self.assertEqual(berth.process.wait(60), 1)
        self.assertIn("is not empty", berth.log())


if __name__ == "__main__":
    harness.main()

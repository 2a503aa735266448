"""Teams that share a site."""

from collections import Counter
from typing import Any

from harness import NOW, ProgramTest, deployment, manifest, node, pod

Manifest = dict[str, Any]


def queue(name: str, **spec: Any) -> Manifest:
    return manifest("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec)


def in_queue(name: str, work: Manifest) -> Manifest:
    work["metadata"]["annotations"] = {"scheduling.volcano.sh/queue-name": name}
    return work


class QueuesTest(ProgramTest):
    def running(self) -> Counter[str]:
        return Counter(name.split("-")[0] for name, where in self.placements().items() if where)

    def test_weights_divide_the_site_and_every_view_shows_it(self) -> None:
        self.schedule(node("n1", "12"), queue("a", weight=1), queue("b", weight=3), in_queue("a", deployment("a", 20)))
        self.assertEqual(self.running(), {"a": 12})
        self.schedule(in_queue("b", deployment("b", 20)))
        self.assertEqual(self.running(), {"a": 3, "b": 9})

        self.assertEqual(self.rows("get", "queues"), [["a", "cpu", "0", "3", "3", "-", "17", "3", "17", "open"],
                                                      ["b", "cpu", "0", "9", "9", "-", "11", "9", "11", "open"]])
        self.assertEqual(self.json("get", "queue", "b")["status"]["allocated"], {"cpu": "9"})
        self.assertEqual(self.json("top", "queues", "b")[0]["resources"]["cpu"]["share"], 9000)
        self.assertIn("100%", self.berth("top", "queues"))
        self.assertIn("9 running, 11 waiting", self.berth("describe", "queue", "b"))
        self.assertIn('queue="a",resource="cpu"} 17\n', self.berth("metrics"))
        self.assertIn("<td>b</td><td>cpu</td><td>0</td><td>9</td><td>9</td>", self.berth("report"))

    def test_pods_that_do_not_fill_their_shares_come_to_rest(self) -> None:
        queues = [queue(name, deserved={"cpu": "7"}) for name in "ab"]
        self.schedule(node("n1", "14"), *queues, in_queue("a", deployment("a", 5, "3")), flags=NOW)
        self.schedule(in_queue("b", deployment("b", 5, "3")), flags=NOW)
        self.assertEqual(self.running(), {"a": 2, "b": 2})
        before = self.placements()
        self.berth("schedule", "--elapse", "1h", *NOW)
        self.assertEqual(self.placements(), before)

    def test_a_large_pod_starts_though_small_ones_keep_coming(self) -> None:
        self.schedule(node("n1"), queue("a"), *(in_queue("a", pod(f"small-{i}")) for i in range(4)))
        self.schedule(in_queue("a", pod("large", "4")))
        for turn in range(36 // 4):
            self.schedule(in_queue("a", pod(f"small-{4 + turn}")), flags=["--elapse", "4m"])
            if self.running()["large"]:
                return
            self.berth("delete", "pod", f"small-{turn}")
        self.fail("the large pod has not started in 36 minutes")

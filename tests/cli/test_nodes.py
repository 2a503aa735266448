"""A box that dies, and one that joins: `fence` and `rebalance`."""

from collections import Counter

from harness import ProgramTest, deployment, node, pod


def silent(name):
    box = node(name)
    box["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    return box


class NodesTest(ProgramTest):
    def open_effects(self):
        return sorted((effect["type"], effect["node"]) for effect in self.json("effects"))

    def test_a_deployment_leaves_a_silent_node_after_five_minutes(self):
        self.schedule(node("n1"), deployment("web", 2))
        self.apply(silent("n1"), node("n2"))
        for _ in range(4):
            self.berth("schedule", "--no-confirm", "--elapse", "1m")
        self.assertEqual(self.open_effects(), [])
        self.assertEqual(self.rows("get", "nodes")[0][:2], ["n1", "unreachable"])
        self.berth("schedule", "--no-confirm", "--elapse", "2m")
        self.assertEqual(self.open_effects(), [("bind", "n2")] * 2 + [("evict", "n1")] * 2)

    def test_a_stateful_set_moves_only_once_its_node_is_fenced(self):
        self.schedule(node("n1"), {**deployment("db", 1), "kind": "StatefulSet"})
        self.schedule(silent("n1"), node("n2"), flags=["--elapse", "1h"])
        self.assertEqual((self.placements(), self.open_effects()), ({"db-0": "n1"}, [("evict", "n1")]))
        self.assertIn("1 pod deleted", self.berth("fence", "n1"))
        self.berth("schedule")
        self.assertEqual(self.placements(), {"db-0": "n2"})
        self.assertIn("not found", self.error("fence", "n9"))

    def test_pods_of_a_deleted_node_are_lost(self):
        self.schedule(node("n1"), pod("lone"))
        self.assertIn("fence it", self.run_berth("delete", "node", "n1").stderr)
        self.assertEqual(self.rows("get", "pods")[0][:2], ["lone", "lost"])
        self.assertIn("Lost: default/lone", self.berth("schedule", "--strict", code=1))
        self.assertEqual(self.json("fence", "n1")["requeued"], ["default/lone"])

    def test_six_replicas_spread_over_nodes_that_join(self):
        self.schedule(node("n1"), deployment("web", 6, cpu="100m"))
        self.apply(node("n2"), node("n3"))
        for _ in range(2):
            self.assertIn("Opened 2 moves", self.berth("rebalance"))
            self.assertEqual([kind for kind, _ in self.open_effects()], [])
            self.berth("schedule")
        self.assertEqual(Counter(self.placements().values()), {"n1": 2, "n2": 2, "n3": 2})
        self.assertEqual(self.json("rebalance")["moves"], [])
        self.assertIn("from 1 to", self.error("rebalance", "--max-moves", "0"))

    def test_a_resize_is_carried_out_or_infeasible(self):
        self.schedule(node("n1"), pod("lone"))
        self.assertIn("1 pod resized", self.schedule(pod("lone", cpu="2")))
        self.schedule(pod("lone", cpu="100"))
        self.assertIn("Infeasible", self.berth("get", "pods"))

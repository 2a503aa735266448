"""A box that dies, and one that joins: `fence` and `rebalance`."""

from collections import Counter

from harness import ProgramTest, claim, configuration, deployment, node, pod, storage_class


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

    def test_deleting_a_silent_node_runs_nothing_twice_and_stops_no_failover(self):
        self.schedule(node("n1"), {**deployment("db", 1), "kind": "StatefulSet"}, deployment("web", 1))
        self.schedule(silent("n1"), node("n2"), flags=["--elapse", "1m"])
        self.berth("delete", "node", "n1")
        self.berth("schedule", "--elapse", "1h")
        self.assertEqual(self.open_effects(), [("evict", "n1")] * 2)
        self.assertEqual(sorted((name[:2], box) for name, box in self.placements().items()),
                         [("db", "n1"), ("we", "n1"), ("we", "n2")])

    def test_a_bind_that_was_sent_to_a_silent_node_outlasts_the_node(self):
        self.schedule(node("n1"), pod("lone"), flags=["--no-confirm"])
        self.berth("settle", "1", "sent")
        self.apply(silent("n1"), node("n2"))
        self.berth("delete", "node", "n1")
        self.assertIn("Lost: default/lone", self.berth("schedule"))

    def test_no_toleration_brings_a_pod_back_to_a_fenced_node(self):
        self.schedule(node("n1", "64"), pod("lone", tolerations=[{"operator": "Exists"}]))
        self.apply(node("n2"))
        self.berth("fence", "n1")
        self.berth("schedule")
        self.assertEqual(self.placements(), {"lone": "n2"})

    def test_a_volume_that_one_node_may_write_stays_with_a_lost_pod(self):
        data = claim("data", "disk")
        data["spec"]["accessModes"].append("ReadOnlyMany")
        self.schedule(node("n1"), storage_class("disk", "Immediate"), data, pod("first", claim="data"))
        self.berth("delete", "node", "n1")
        reader = pod("reader", claim="data")
        reader["spec"]["volumes"][0]["persistentVolumeClaim"]["readOnly"] = True
        self.schedule(node("n2"), pod("writer", claim="data"), reader)
        self.assertEqual(self.placements(), {"first": "n1", "reader": "n2", "writer": None})

    def test_a_move_that_is_given_up_keeps_the_pod_that_serves(self):
        web = deployment("web", 2)
        web["spec"].update(minReadySeconds=700, progressDeadlineSeconds=2000)
        self.schedule(node("n1"), web, flags=["--elapse", "701s"])
        before = self.placements()
        self.apply(node("n2"))
        self.assertIn("Opened 1 move", self.berth("rebalance"))
        self.berth("schedule", "--elapse", "601s")
        self.assertEqual(self.placements(), before)

    def test_packing_empties_a_node_over_several_rounds(self):
        self.schedule(node("n1"), node("n2"), deployment("web", 4, cpu="100m"))
        packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
        self.berth("schedule", "--config", self.write("pack.json", configuration(profiles=[{"pluginConfig": [packing]}])))
        for _ in range(2):
            self.assertIn("Opened 1 move", self.berth("rebalance"))
            self.berth("schedule")
        self.assertEqual((list(Counter(self.placements().values()).values()), self.json("rebalance")["moves"]), ([4], []))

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

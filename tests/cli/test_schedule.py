"""The commands that decide and change."""

from harness import HOSTNAME, ProgramTest, claim, configuration, deployment, manifest, node, pod, storage_class

PACKING = configuration(profiles=[{
    "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}], "plugins":
    {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}
}])


class Schedule(ProgramTest):

    def test_says_where_pods_went_and_why_others_wait(self):
        output = self.schedule(node("n1"), pod("web"), pod("big-a", "9"), pod("big-b", "9"))
        self.assertRegex(output, r"default/web +n1 +bound\n")
        self.assertRegex(output,
                         r"Pending: default/big-a, default/big-b\n  0/1 nodes are available: 1 Insufficient cpu")
        self.assertTrue(output.endswith("1 pod bound; 2 of 3 pods pending.\n"), output)
        self.assertEqual(self.json("effects"), [])

    def test_json(self):
        result = self.json("schedule", "-f",
                           self.write("in.yaml",
                                      "\n---\n".join(map(str,
                                                         [node("n1"), pod("a"), pod("b", "9")]))))
        self.assertEqual(result["applied"], {"created": 3, "updated": 0, "unchanged": 0, "uninterpreted": 0})
        self.assertEqual([(e["type"], e["pod"], e["node"], e["done"]) for e in result["effects"]],
                         [("bind", "default/a", "n1", True)])
        self.assertEqual([p["pod"] for p in result["pending"]], ["default/b"])

    def test_a_second_run_changes_nothing(self):
        site = [node("n1"), node("n2"), deployment("web", 3), pod("big", "9")]
        self.schedule(*site)
        before = self.berth("dump", "all")
        output = self.schedule(*site)
        self.assertIn("0 created, 0 updated, 4 unchanged", output)
        self.assertIn("Nothing moved; 1 of 4 pods pending.", output)
        self.assertEqual(self.berth("dump", "all"), before)

    def test_strict(self):
        self.schedule(node("n1"), pod("a"), flags=["--strict"])
        self.schedule(pod("b", "9"), flags=["--strict"], code=1)
        self.berth("schedule")

    def test_strict_counts_the_pods_that_a_quota_refuses(self):
        def quota(pods):
            return manifest("v1", "ResourceQuota", "team", spec={"hard": {"pods": pods}})

        self.schedule(node("n1"), quota("2"), deployment("web", 3))
        self.assertIn("Deployment default/web is short of pods", self.error("schedule", "--strict"))
        self.schedule(quota("3"), flags=["--strict"])

    def test_a_long_result_is_summarised_unless_wide(self):
        nodes = [node(f"n{i}", "10") for i in range(30)]
        self.apply(*nodes, *(pod(f"p{i}") for i in range(2500)), flags=["--db", "wide"])
        output = self.schedule(*nodes, *(pod(f"p{i}") for i in range(2500)))
        self.assertLess(len(output), 1500)
        self.assertIn("and 2195 more", output)
        self.assertIn("300 pods bound; 2200 of 2500 pods pending.", output)
        self.assertEqual(self.berth("schedule", "--db", "wide", "-o", "wide").count("default/p"), 2500)

    def test_preemption_runs_to_the_end(self):
        self.schedule(node("n1"), pod("batch", "3"))
        output = self.schedule(pod("urgent", "3", priority=10))
        self.assertRegex(output, r"default/batch +n1 +evicted \(preempted\)\ndefault/urgent +n1 +bound")
        self.assertEqual(self.placements(), {"urgent": "n1"})

    def test_a_provisioned_volume_is_tied_to_its_node(self):
        self.schedule(node("n1"), node("n2"), storage_class("disk"), claim("data", "disk"),
                      pod("db", claim="data", nodeSelector={HOSTNAME: "n2"}))
        self.assertEqual(self.placements(), {"db": "n2"})
        volume = self.json("get", "pv", self.json("get", "pvc", "data")["spec"]["volumeName"])["spec"]
        self.assertEqual((volume["claimRef"]["name"], volume["capacity"]), ("data", {"storage": "5Gi"}))
        self.schedule(pod("reader", claim="data"))
        self.assertEqual(self.placements()["reader"], "n2")

    def test_a_volume_is_tied_to_a_node_that_has_no_hostname_label(self):
        nodes = [node("n1", "1"), node("n2", "8")]
        for unlabelled in nodes:
            unlabelled["metadata"]["labels"] = {}
        self.schedule(*nodes, storage_class("disk"), claim("data", "disk"), pod("db", "8", claim="data"))
        self.schedule(pod("reader", claim="data"))
        self.assertEqual(self.placements(), {"db": "n2", "reader": None})

    def test_a_regional_disk_without_a_region_cannot_go_to_the_csi_driver(self):
        zone = "topology.kubernetes.io/zone"
        driver = manifest("storage.k8s.io/v1", "CSINode", "n1", spec={"drivers": []})
        driver["metadata"]["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/gce-pd"}
        volume = manifest("v1", "PersistentVolume", "disk", {zone: "zone-d__zone-a"}, spec={
            "capacity": {"storage": "100Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "disks",
            "gcePersistentDisk": {"pdName": "disk"}})
        output = self.schedule(node("n1", labels={zone: "zone-a"}), driver, volume, storage_class("disks", "Immediate"),
                               claim("data", "disks"), pod("a", claim="data"))
        self.assertIn("could not translate pv: failed to get region from zones: zone in unexpected format", output)
        volume["metadata"]["labels"] = {}
        self.schedule(volume, flags=["--elapse", "1m", "--strict"])

    def test_an_immediate_claim_gets_a_volume_for_any_node(self):
        self.schedule(node("n1"), storage_class("net", "Immediate"), claim("data", "net"), pod("db", claim="data"))
        self.assertEqual(self.placements(), {"db": "n1"})
        self.assertNotIn("nodeAffinity", self.json("get", "pv")["items"][0]["spec"])

    def test_the_configuration_is_kept(self):
        self.schedule(node("n1"), node("n2"), pod("a"), flags=["--config", self.write("packing.yaml", PACKING)])
        self.schedule(pod("b"), pod("c"))
        self.assertEqual(len(set(self.placements().values())), 1)
        self.schedule(pod("d"), flags=["--config", self.write("defaults.yaml", "")])
        self.assertEqual(len(set(self.placements().values())), 2)


class Effects(ProgramTest):

    def setUp(self):
        super().setUp()
        self.output = self.schedule(node("n1"), pod("a"), pod("b"),
                                    flags=["--no-confirm", "--now", "2030-01-01T00:00:00Z"])
        self.a, self.b = self.json("effects")

    def test_stay_open_until_settled(self):
        self.assertIn("2 effects left open", self.output)
        self.assertEqual((self.a["type"], self.a["pod"], self.a["node"]), ("bind", "default/a", "n1"))
        self.assertEqual(self.a["uid"], self.json("get", "pod", "a")["metadata"]["uid"])
        self.assertEqual(
            self.rows("effects", "--now", "2030-01-01T00:05:00Z")[0],
            [str(self.a["id"]), "bind", "default/a", "n1", "5m"])
        self.assertEqual(self.placements(), {"a": None, "b": None})
        self.assertIn("Settled 2 effects", self.berth("settle", self.a["id"], self.b["id"], "done"))
        self.assertEqual(self.placements(), {"a": "n1", "b": "n1"})

    def test_the_first_answer_is_final(self):
        self.berth("settle", self.a["id"], "sent")
        self.assertEqual(len(self.json("effects")), 2)
        self.berth("settle", self.a["id"], "done")
        self.assertIn("nothing changed", self.berth("settle", self.a["id"], "refused"))
        self.assertEqual(self.placements()["a"], "n1")

    def test_an_unknown_id_settles_nothing(self):
        self.assertIn("999999", self.error("settle", self.a["id"], 999999, "done"))
        self.assertEqual(len(self.json("effects")), 2)

    def test_a_refused_pod_backs_off_and_schedule_does_not_wait(self):
        self.berth("settle", self.a["id"], "refused", "--reason", "image missing", "--now", "2030-01-01T00:00:00Z")
        self.assertRegex(self.berth("describe", "a"), "Last refusal: .*image missing")
        self.berth("schedule", "--now", "2030-01-01T00:00:00Z")
        self.assertEqual(self.placements(), {"a": None, "b": "n1"})
        self.berth("schedule", "--now", "2030-01-01T00:01:00Z")
        self.assertEqual(self.placements(), {"a": "n1", "b": "n1"})


class Delete(ProgramTest):

    def test_by_name_selector_and_file(self):
        self.write("e.json", str(pod("e")))
        self.apply(*map(pod, "abcef"), pod("d", labels={"app": "old"}))
        self.berth("delete", "pod", "a", "default/b")
        self.berth("delete", "po/c")
        self.berth("delete", "pods", "-l", "app=old")
        self.assertEqual(self.berth("delete", "-f", "e.json", "-f", "e.json"), "Deleted 1 object.\n")
        self.assertEqual(list(self.placements()), ["f"])

    def test_an_empty_namespace_is_not_every_namespace(self):
        self.apply(pod("a", labels={"app": "old"}), flags=["-n", "shop"])
        self.error("delete", "pods", "-l", "app=old", "-n", "", code=2)
        self.assertEqual(list(self.placements()), ["a"])

    def test_is_all_or_nothing(self):
        self.apply(pod("a"))
        self.assertIn("ghost", self.error("delete", "pod", "a", "ghost"))
        self.assertEqual(list(self.placements()), ["a"])
        self.berth("delete", "pod", "a", "ghost", "--ignore-not-found")
        self.assertEqual(self.placements(), {})


class EmptyingNodes(ProgramTest):

    def test_cordon(self):
        self.apply(node("n1"))
        self.assertIn("n9", self.error("cordon", "n1", "n9"))
        self.assertEqual(self.rows("get", "nodes")[0][:2], ["n1", "schedulable"])
        self.berth("cordon", "n1")
        self.assertIn("node(s) were unschedulable", self.schedule(node("n1"), pod("a")))
        self.berth("uncordon", "node/n1")
        self.berth("schedule")
        self.assertEqual(self.placements(), {"a": "n1"})

    def test_evict(self):
        self.schedule(node("n1"), pod("a"))
        self.berth("evict", "a")
        self.assertEqual([(e["type"], e["pod"]) for e in self.json("effects")], [("evict", "default/a")])
        self.berth("schedule")
        self.assertEqual(self.placements(), {})

    def test_evictions_that_a_command_opened_are_not_called_recovered(self):
        self.schedule(node("n1"), deployment("web", 3))
        self.apply(node("n2"), deployment("web", 2))
        self.berth("drain", "n1")
        output = self.berth("schedule")
        self.assertIn("3 pods evicted", output)
        self.assertNotIn("recovered", output)

    def test_drain_keeps_to_the_budget(self):
        budget = manifest("policy/v1", "PodDisruptionBudget", "web",
                          spec={"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}})
        self.schedule(node("n1"), deployment("web", 2), budget)
        self.apply(node("n2"))
        output = self.berth("drain", "n1", code=1)
        self.assertIn("evicting 1 pod", output)
        self.assertRegex(output, "blocked +default/web-")
        self.assertIn("budget", self.error("evict", output.split("blocked")[1].split()[0]).lower())
        self.berth("schedule")
        self.berth("drain", "n1")
        self.berth("schedule")
        self.assertEqual(list(self.placements().values()), ["n2", "n2"])

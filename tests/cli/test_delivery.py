"""Delivering a set, asking beforehand, and learning afterwards."""

import json
import random
import subprocess

from harness import NOW, ProgramTest, as_list, claim, deployment, gang, manifest, node, pod, storage_class

SET = ["--applyset", "shop", "--prune"]


class AppliedSets(ProgramTest):
    def test_the_store_holds_what_was_last_delivered(self):
        self.schedule(node("n1"), pod("apart"))
        self.write("site/till.json", json.dumps(deployment("till", 1)))
        self.write("site/rest.json", as_list([deployment("sign", 1), manifest("v1", "ConfigMap", "prices")]))
        self.berth("schedule", "-f", "site", *SET)
        (self.scratch / "site/rest.json").unlink()
        self.assertIn("Pruned Deployment default/sign.", self.berth("schedule", "-f", "site", *SET))
        left = [(item["kind"], item["metadata"]["name"][:5]) for item in self.json("get", "all")["items"]]
        self.assertEqual(left, [("Deployment", "till"), ("Node", "n1"), ("Pod", "apart"), ("Pod", "till-")])

        (self.scratch / "site/till.json").unlink()
        before = self.files()
        self.assertIn("holds no", self.error("schedule", "-f", "site", *SET))
        self.assertIn("no objects", self.error("apply", "-f", "-", *SET, stdin="# nothing\n"))
        self.assertIn("needs --applyset", self.error("apply", "-f", "site", "--prune", code=2))
        self.assertEqual(self.files(), before)

    def test_it_prunes_nothing_that_only_seems_to_be_gone(self):
        database = {**deployment("db", 1), "kind": "StatefulSet"}
        database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "d"}, "spec": claim("d", "disk")["spec"]}]
        self.write("site/db.json", json.dumps(database))
        self.write("elsewhere/prices.json", json.dumps(manifest("v1", "ConfigMap", "prices")))
        (self.scratch / "site/linked").symlink_to(self.scratch / "elsewhere")
        self.assertEqual(self.json("apply", "-R", "-f", "site", *SET)["created"], 2)
        self.write("site/grown.json", self.berth("get", "pvc", "d-db-0", "-o", "json"))
        self.berth("apply", "-R", "-f", "site", *SET)
        (self.scratch / "site/grown.json").unlink()
        self.assertNotIn("pruned", self.json("apply", "-R", "-f", "site", *SET))
        for blank in "\n", "\ufeff\r\n":
            self.write("site/db.json", blank)
            self.assertIn("db.json is empty", self.error("apply", "-R", "-f", "site", *SET))


class DryRuns(ProgramTest):
    def some_commands(self, chance, turn):
        name = chance.choice(["app0", "app0", "app1"])
        box = f"n{chance.randrange(4)}"
        app = deployment(name, chance.choice([3, 4, 4]), f"{chance.randrange(200, 900)}m")
        changes = [
            [app], gang(f"g{turn}", 2, 3), [app],
            [pod(f"urgent{turn}-{i}", "3800m", priority=1000 + turn) for i in range(2)],
            [claim(f"c{turn}", "disk"), pod(f"db{turn}", claim=f"c{turn}")],
            [node(box, chance.choice("248"))],
        ]
        self.write("change.json", as_list(changes[turn % len(changes)]))
        manners = [[], [], ["--no-confirm"], ["--elapse", "2m"], ["--applyset", "shop", "--prune"]]
        others = [
            ["rebalance", "-o", "json"],
            ["delete", "deployment", name, "--ignore-not-found", "-o", "json"],
            ["drain", "n0", "--force"],
        ]
        schedule = ["schedule", "-f", "change.json", "-o", "json", *chance.choice(manners)]
        return [schedule, chance.choice(others)] if turn % 3 == 2 else [schedule]

    def test_a_dry_run_prints_what_the_command_then_does_and_changes_no_file(self):
        reasons = set()
        for seed in range(3):
            chance = random.Random(seed)
            self.store = self.scratch / f"store{seed}"
            flags = [*NOW, "--db", self.store]
            self.schedule(node("n0"), node("n1"), storage_class("disk"), deployment("app0", 4), flags=flags)
            for turn in range(9):
                for words in self.some_commands(chance, turn):
                    before = self.files()
                    foreseen = self.berth(*words, *flags, "--dry-run")
                    self.assertEqual(self.files(), before)
                    self.assertEqual(foreseen, self.berth(*words, *flags), f"seed {seed}, turn {turn}: {words}")
                    if words[0] == "schedule":
                        reasons |= {effect.get("reason", effect["type"]) for effect in json.loads(foreseen)["effects"]}
        self.assertLessEqual({"bind", "provision", "preempted", "replaced"}, reasons)

    def test_it_makes_no_store_and_needs_no_lock(self):
        self.assertIn("n1", self.schedule(node("n1"), pod("web"), flags=["--dry-run"]))
        self.assertFalse(self.store.exists())
        self.assertIn("there is no store", self.error("schedule", "--dry-run"))
        self.apply(node("n1"), pod("web"))
        with self.stalled_writer():
            self.assertIn("evicting 1 pod", self.berth("drain", "n1", "--force", "--dry-run"))

    def test_without_a_rack(self):
        racks = [node("n1", labels={"rack": "a"}), node("n2", labels={"rack": "b"})]
        self.schedule(*racks, deployment("web", 6))
        result = self.json("schedule", "--dry-run", "--without-nodes", "rack=a")
        self.assertEqual(([effect["node"] for effect in result["effects"]], len(result["pending"])), (["n2"], 2))
        template = {"spec": pod("", "0", restartPolicy="Never", nodeSelector={"rack": "c"})["spec"]}
        self.schedule(node("n3", labels={"rack": "c"}), manifest("batch/v1", "Job", "count", spec={"template": template}))
        self.assertIn("Job default/count has not replaced",
                      self.error("schedule", "--dry-run", "--without-nodes", "rack=c", "--strict"))
        self.assertIn("no node has", self.error("schedule", "--dry-run", "--without-nodes", "rack=d"))
        self.assertIn("--dry-run", self.error("schedule", "--without-nodes", "rack=a", code=2))

    def test_explain_answers_for_the_file_as_a_whole(self):
        def nodes_for(*objects):
            return [answer["node"] for answer in self.json("explain", "-f", "-", stdin=as_list(objects))]

        self.apply(node("n1"))
        before = self.files()
        self.assertEqual(nodes_for(*gang("g", 2, 2, "3")), [None, None])
        self.assertEqual(sorted(nodes_for(*gang("g", 2, 2, "3"), node("n2"))), ["n1", "n2"])
        self.assertEqual(nodes_for(pod("db", claim="data"), claim("data", "disk"), storage_class("disk")), ["n1"])
        database = {**deployment("db", 1), "kind": "StatefulSet"}
        database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "d"}, "spec": claim("d", "missing")["spec"]}]
        self.assertEqual(nodes_for(database), [None])
        self.assertEqual(self.files(), before)

        database["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] = "disk"
        self.schedule(storage_class("disk"), database)
        self.apply(node("n2", "64"))
        for cpu, answer in ("4", "n1"), ("5", None):
            database["spec"]["template"] = deployment("db", 1, cpu)["spec"]["template"]
            self.assertEqual(nodes_for(database), [answer])


class Afterwards(ProgramTest):
    def watch(self, *words):
        process = self.start(*words, "--watch", stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.stdout.close)
        return process.stdout.readline

    def test_changes_go_on_from_a_list(self):
        self.apply(node("n1"))
        listed = int(self.json("get", "all")["metadata"]["resourceVersion"])
        self.apply(pod("web"))
        added = {"commit": listed + 1, "kind": "Pod", "namespace": "default", "name": "web", "change": "added"}
        self.assertEqual(self.json("changes", "--since", listed), {"commit": listed + 1, "changes": [added]})
        self.berth("backup", "copy")
        self.berth("restore", "copy", "--db", "restored")
        self.assertIn("too old: list again", self.error("changes", "--since", listed, "--db", "restored"))
        self.assertTrue(self.json("get", "all", "--db", "restored")["metadata"]["paused"])

    def test_watching(self):
        self.apply(node("n1"), pod("web"))
        change, row = self.watch("changes", "-o", "json"), self.watch("get", "pods")
        self.assertEqual(len(json.loads(change())["changes"]), 2)
        self.assertEqual([row().split()[:2] for _ in range(2)], [["NAME", "STATE"], ["web", "active"]])
        self.berth("schedule", "--no-confirm")
        self.assertEqual([entry["change"] for entry in json.loads(change())["changes"]], ["modified"])
        self.assertEqual(row().split(), ["web", "assumed", "n1", "0/1", "0"])
        self.assertEqual(self.json("get", "pod", "web")["status"]["berth"], {"state": "assumed", "node": "n1"})
        self.berth("delete", "pod", "web")
        self.assertEqual(row().split(), ["web", "deleted"])

    def test_history_and_the_report_say_why_a_pod_failed(self):
        self.schedule(node("n1"), deployment("till", 1), flags=NOW)
        [failed] = self.json("get", "pods")["items"]
        ending = {"terminated": {"exitCode": 137, "reason": "<OOMKilled>"}}
        failed["status"] = {"phase": "Failed", "containerStatuses": [{"name": "main", "state": ending}]}
        later = ["--now", "2030-01-01T03:00:00Z"]
        self.apply(failed, flags=later)
        self.assertIn("main: <OOMKilled>, exit 137", self.berth("history", "deployment/till"))
        self.assertEqual([entry["event"] for entry in self.json("history", "node", "n1", "--since", "1h", *later)],
                         ["failed"])
        self.assertIn("not found", self.error("history", "deployment/tilt"))
        page = self.berth("report", "--now", "2030-01-01T04:00:00Z")
        self.assertIn('<i class="up" style="left:0.00%;width:75.00%"', page)
        self.assertIn("&lt;OOMKilled&gt;, exit 137", page)
        self.assertNotIn("<OOMKilled>", page)

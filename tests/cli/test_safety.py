"""What could lose data or double a pod is refused or deferred, unless a flag asks for it."""

import json
import os
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import (ENVIRONMENT, SANITIZED, NOW, PROGRAM, ProgramTest, as_list, claim, deployment, gang, manifest,
                     node, pod, storage_class)

SECRET = manifest("v1", "Secret", "token", stringData={"password": "hunter2"})


class SafetyTest(ProgramTest):

    def names(self, kind, *flags):
        return [item["metadata"]["name"] for item in self.json("get", kind, "-A", *flags)["items"]]

    def effects(self):
        return [(effect["type"], effect.get("pod") or effect.get("volume")) for effect in self.json("effects")]


class DeletingAnotherHostsPod(SafetyTest):

    def setUp(self):
        super().setUp()
        subprocess.run([os.environ["BERTH_OTHER_HOST"], self.store, as_list([node("n1", "1"), pod("db")])], check=True)
        self.berth("schedule", "--force")
        self.apply(pod("rival"))

    def test_evicts_it_and_keeps_its_room(self):
        done = self.run_berth("delete", "pod", "db")
        self.assertRegex(done.stdout, r"\AEvicting Pod default/db")
        self.assertIn("--force", done.stderr)
        self.berth("schedule")
        self.assertEqual(self.effects(), [("evict", "default/db")])

    def test_so_does_a_new_uid(self):
        other = pod("db")
        other["metadata"]["uid"] = "another"
        uid = self.json("get", "pod", "db")["metadata"]["uid"]
        self.start("apply", "-f", self.write("db.json", json.dumps(other)), stderr=subprocess.DEVNULL).wait()
        self.berth("schedule")
        self.assertEqual(self.json("get", "pod", "db")["metadata"]["uid"], uid)
        self.assertNotIn("bind", dict(self.effects()))

    def test_force_frees_its_room(self):
        self.assertEqual(self.berth("delete", "pod", "db", "--force"), "Deleted 1 object.\n")
        self.berth("schedule")
        self.assertEqual(self.effects(), [("bind", "default/rival")])


class DeletingStorage(SafetyTest):

    def setUp(self):
        super().setUp()
        self.schedule(node("n1"), storage_class("disk"), claim("data", "disk"), pod("db", claim="data"))
        [self.volume] = self.names("pv")

    def test_a_mounted_claim_stays_and_its_volume_is_then_deprovisioned(self):
        self.assertRegex(self.berth("delete", "pvc", "data"), r"\APersistentVolumeClaim default/data is terminating")
        self.berth("schedule")
        self.assertEqual(self.rows("get", "pvc")[0][:2], ["data", "Terminating"])

        self.berth("delete", "pod", "db")
        self.assertEqual((self.names("pvc"), self.rows("get", "pv")[0][1]), ([], "Released"))
        self.assertEqual(self.effects(), [("deprovision", self.volume)])
        self.assertRegex(self.berth("effects"), f"deprovision +{self.volume}")
        self.assertRegex(self.berth("describe", "pv", self.volume), f"deprovision +{self.volume}")
        self.assertIn(f"<td>deprovision</td><td>{self.volume}</td>", self.berth("report"))
        [effect] = self.json("schedule")["effects"]
        self.assertEqual((effect["type"], effect["volume"], effect["done"]), ("deprovision", self.volume, True))
        self.assertEqual(self.names("pv"), [])

    def test_by_file_and_as_json(self):
        self.write("claim.json", json.dumps(claim("data", "disk")))
        result = self.json("delete", "-f", "claim.json")
        self.assertEqual((result["deleted"], result["terminating"]),
                         (0, [{"kind": "PersistentVolumeClaim", "name": "default/data"}]))

    def test_a_mounted_volume_stays(self):
        self.assertIn(f"PersistentVolume {self.volume} is terminating", self.berth("delete", "pv", self.volume))
        self.berth("schedule")
        self.assertEqual(self.names("pv"), [self.volume])

    def test_a_claim_goes_at_once_with_its_pod(self):
        self.assertEqual(self.berth("delete", "pvc/data", "pod/db"), "Deleted 2 objects.\n")
        self.assertIn("1 volume deprovisioned", self.berth("schedule"))


class DeletingANamespace(SafetyTest):

    def test_needs_cascade_while_it_holds_workloads_or_pods(self):
        self.apply(manifest("v1", "Namespace", "empty"))
        for name, content in ("shop", deployment("web", 2)), ("lab", pod("lone")):
            self.apply(manifest("v1", "Namespace", name), content, flags=["-n", name])
            self.assertIn("cascade", self.error("delete", "ns", name))
        self.berth("delete", "ns", "empty")
        self.assertEqual(self.names("ns"), ["lab", "shop"])
        self.berth("delete", "ns", "shop", "--cascade")
        self.berth("delete", "ns/lab", "pod/lab/lone")
        self.berth("schedule")
        self.assertEqual(self.names("all"), [])


class Draining(SafetyTest):

    def test_spares_lone_pods_and_emptydirs_unless_asked(self):
        cache = deployment("cache", 1)
        cache["spec"]["template"]["spec"]["volumes"] = [{"name": "scratch", "emptyDir": {}}]
        self.schedule(node("n1"), pod("lone"), cache, deployment("web", 1))

        def evicted():
            return {name.removeprefix("default/").split("-")[0] for _, name in self.effects()}

        self.assertRegex(self.berth("drain", "n1", code=1), r"blocked +default/cache-.*emptyDir")
        self.assertEqual(evicted(), {"web"})
        self.assertNotRegex(self.berth("drain", "n1", "--force", code=1), "blocked +default/lone")
        self.assertEqual(evicted(), {"web", "lone"})
        self.berth("drain", "n1", "--force", "--delete-emptydir-data")
        self.assertEqual(evicted(), {"web", "lone", "cache"})


class Validation(SafetyTest):
    TYPO = as_list([pod("web", nodeSelecter={"gpu": "yes"})])

    def test_a_misspelt_field_is_refused(self):
        self.apply(node("n1"))
        for command in "apply", "schedule", "explain":
            self.assertIn("nodeSelecter", self.error(command, "-f", "-", stdin=self.TYPO))
        self.assertEqual(self.names("pods"), [])

    def test_warn_lets_it_pass_and_every_result_has_the_warning_once(self):
        self.apply(node("n1"))
        for command in "explain", "apply", "schedule":
            with self.subTest(command):
                done = self.run_berth(command, "-f", "-", "--validate=warn", "-o", "json", stdin=self.TYPO)
                result = json.loads(done.stdout)
                [warning] = (result[0] if command == "explain" else result)["warnings"]
                self.assertIn("nodeSelecter", warning)
                self.assertEqual(done.stderr.count(warning), 1)
        self.assertEqual(self.berth("delete", "-f", "-", stdin=self.TYPO), "Deleted 1 object.\n")


class Secrets(SafetyTest):

    def test_are_kept_only_when_asked(self):
        for command in "apply", "schedule":
            self.assertIn("Secret", self.json(command, "-f", "-", stdin=as_list([SECRET]))["warnings"][0])
        self.assertEqual(self.names("secrets"), [])
        self.assertEqual(self.berth("delete", "-f", "-", stdin=as_list([SECRET])), "Deleted 0 objects.\n")
        self.assertEqual(self.json("apply", "-f", "-", "--keep-secrets", stdin=as_list([SECRET]))["warnings"], [])
        self.assertEqual(self.names("secrets"), ["token"])
        self.berth("delete", "-f", "-", stdin=as_list([SECRET]))
        self.assertEqual(self.names("secrets"), [])

    def test_can_be_left_out_of_a_backup(self):
        self.apply(node("n1"), SECRET, flags=["--keep-secrets"])
        self.berth("backup", "whole")
        self.berth("backup", "clean", "--without-secrets")
        self.berth("restore", "clean", "--db", "restored")
        for db, secrets in ("whole", ["token"]), ("clean", []), ("restored", []):
            self.berth("check", "--db", db)
            self.assertEqual((self.names("secrets", "--db", db), self.names("nodes", "--db", db)), (secrets, ["n1"]))

    def test_only_the_owner_can_read_a_store_or_a_copy(self):
        self.addCleanup(os.umask, os.umask(0))
        self.apply(SECRET, flags=["--keep-secrets"])
        self.berth("backup", "saved")
        self.berth("restore", "saved", "--db", "restored")
        self.berth("repair", "repaired")
        self.assertEqual([path for path in self.scratch.rglob("*") if path.stat().st_mode & 0o077], [])


class Backups(SafetyTest):

    def test_a_writer_is_told_to_restore(self):
        self.schedule(node("n1"))
        self.berth("backup", "saved")
        self.write("web.json", json.dumps(pod("web")))
        self.store = self.scratch / "saved"
        before = self.files()
        for line in "schedule", "apply -f web.json", "cordon n1", "delete node n1", "resume", "upgrade":
            self.assertRegex(self.error(*line.split(), "--db", "saved"), "is a backup.*restore")
        self.assertEqual((self.names("all", "--db", "saved"), self.files()), (["n1"], before))


class Clocks(SafetyTest):

    def test_a_refused_pod_is_tried_again_after_the_clock_goes_back(self):
        self.schedule(node("n1"), pod("web"), flags=["--no-confirm", *NOW])
        self.berth("settle", self.json("effects")[0]["id"], "refused", *NOW)
        for now in "1970-01-01T00:01:00Z", "1970-01-02T00:00:00Z":
            self.berth("schedule", "--now", now)
        self.assertEqual(self.placements(), {"web": "n1"})

    def test_the_time_between_commands_runs_out_a_broken_gang(self):
        group, *members = gang("train", minimum=2, members=2)
        group["spec"]["scheduleTimeoutSeconds"] = 1
        self.schedule(node("n1", "1"), node("n2", "1"), group, *members, flags=["--no-confirm"])
        first, second = self.json("effects")
        self.berth("cordon", second["node"])
        self.berth("settle", first["id"], "done")
        self.berth("settle", second["id"], "refused")
        deadline = time.monotonic() + 30
        while not any(effect.get("reason") == "gang broken" for effect in self.json("schedule")["effects"]):
            self.assertLess(time.monotonic(), deadline, "the gang still holds its room")
            time.sleep(0.2)


class Messages(SafetyTest):

    def test_count_the_nodes_that_there_are_now(self):
        self.schedule(node("n1"), node("n2"), node("n3"), pod("big", "64"))
        self.berth("delete", "node", "n3")
        for line in "get pods", "get pod big -o json", "report", "schedule", "schedule -o json":
            self.assertIn("0/2 nodes are available: 2 Insufficient cpu", self.berth(*line.split()), line)
        self.assertRegex(self.berth("describe", "big"), "Reason: +0/2 nodes")


class Upgrading(SafetyTest):

    def test_a_released_store_of_another_host(self):
        shutil.copytree(Path(__file__).resolve().parents[1] / "format/format-1/store", self.store)
        before = self.run_berth("get", "pods")
        self.assertEqual(before.stderr.count("`berth upgrade`"), 1)
        placed = self.placements()
        host = self.berth("check").splitlines()[1].split(";")[0]
        self.assertNotIn('"berth"', host)

        self.assertIn("Upgraded", self.berth("upgrade"))
        after = self.run_berth("get", "pods")
        self.assertEqual(self.placements(), placed)
        self.assertNotIn("upgrade", after.stderr)
        self.assertIn(host, self.berth("check"))
        self.assertEqual(self.json("upgrade"), {"updated": 0, "invalid": []})

    def test_a_new_store_needs_none(self):
        self.apply(node("n1"))
        self.assertEqual(self.run_berth("get", "nodes").stderr, "")
        self.assertIn("up to date", self.berth("upgrade"))


class LongAnswers(SafetyTest):

    def test_a_table_of_several_pages_has_one_heading(self):
        names = [f"p{i:04}" for i in range(1100)]
        self.apply(*map(pod, names), *(manifest("v1", "ConfigMap", name) for name in names))
        for kind in "pods", "configmaps":
            self.assertEqual([row[0] for row in self.rows("get", kind)], names)
        self.assertEqual([line.split()[0] for line in self.berth("get", "all").splitlines() if line],
                         ["ConfigMap:", "NAME", *names, "Pod:", "NAME", *names])

    @unittest.skipIf(SANITIZED, "a sanitizer has memory of its own")
    def test_take_less_memory_than_they_print(self):

        def peak_mib(line):
            # The child of a new interpreter, because a forked process inherits its parent's peak.
            script = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
                      "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)")
            return int(subprocess.check_output([sys.executable, "-c", script, PROGRAM, *line.split()], cwd=self.scratch,
                                               env=ENVIRONMENT))

        for batch in range(4):
            self.apply(*(manifest("v1", "ConfigMap", f"c{batch}-{i}", data={"a": "x" * 100_000}) for i in range(80)))
        idle = peak_mib("get nodes -o json")
        for line in "get configmaps", "get all -o json", "get all -o yaml", "dump":
            self.assertLess(peak_mib(line) - idle, 16, line)

"""Kills, locks, damage and the ways back."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest

from harness import (DEMO, ENVIRONMENT, SANITIZED, NOW, PROGRAM, ProgramTest, as_list, claim, deployment, gang,
                     manifest, node, pod, storage_class)


def busy_site(rng):
    """Takes several steps and rounds: plain pods, a workload, gangs, volumes to provision and pods to preempt."""
    objects = [node(f"n{i}", str(rng.choice([8, 16, 32]))) for i in range(60)]
    objects += [pod(f"old-{i}", "6", nodeName=f"n{i}", priority=-1) for i in range(60)]
    objects += [storage_class("disk"), deployment("web", 40, "200m")]
    objects += [pod(f"p{i}", f"{rng.randrange(10, 300)}m") for i in range(4500)]
    for i in range(20):
        objects += [claim(f"data-{i}", "disk"), pod(f"db-{i}", "500m", claim=f"data-{i}", priority=1)]
        objects += gang(f"gang-{i}", minimum=3, members=3, cpu="2")
    return objects


class Kill(ProgramTest):

    def outcome(self, db):
        return self.berth("get", "pods", "--db", db), self.berth("get", "pv", "--db", db)

    @unittest.skipIf(SANITIZED, "it would take minutes, and a killed process reports nothing to a sanitizer")
    def test_a_killed_run_ends_like_an_uninterrupted_one(self):
        rng = random.Random(7)
        self.apply(*busy_site(rng), flags=NOW)
        shutil.copytree(self.store, self.scratch / "whole")
        started = time.monotonic()
        result = self.json("schedule", "--db", "whole", *NOW)
        duration = time.monotonic() - started
        self.assertEqual({effect["type"] for effect in result["effects"]}, {"bind", "evict", "provision"})
        expected = self.outcome("whole")

        # Trials go on until enough kills have fallen between a decision and its confirmation.
        with_open_effects = 0
        for trial in range(200):
            db = f"trial-{trial}"
            shutil.copytree(self.store, self.scratch / db)
            for _ in range(rng.randint(1, 3)):
                process = self.start("schedule", "--db", db, *NOW)
                time.sleep(rng.uniform(0, duration))
                process.kill()
                self.assertIn(process.wait(), (0, -signal.SIGKILL))
                with_open_effects += bool(self.berth("dump", "effects", "--db", db))
            self.berth("schedule", "--db", db, *NOW)
            self.assertTrue(self.outcome(db) == expected, f"trial {trial} ended differently")
            self.berth("check", "--db", db)
            shutil.rmtree(self.scratch / db)
            if trial >= 5 and with_open_effects >= 5:
                return
        self.fail("too few kills fell while effects were open")

    def test_a_writer_is_named_and_readers_work_beside_it(self):
        self.apply(node("n1"), pod("web"))
        with self.stalled_writer() as writer:
            self.assertRegex(self.error("cordon", "n1"), rf"berth\b.*\b{writer.pid}\b")
            self.assertEqual(self.rows("get", "pods"), [["web", "assumed", "n1", "0/1", "0"]])
            self.berth("backup", "copy")
            offered = self.json("effects")
        recovered = self.json("schedule")["effects"]
        self.assertEqual([(e["id"], e["repeat"]) for e in recovered], [(offered[0]["id"], True)])
        self.assertEqual(self.placements(), {"web": "n1"})

    def test_the_demo(self):
        done = subprocess.run([DEMO / "run", PROGRAM], env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("9 pods bound, 9 effects recovered from an earlier run; 1 of 10 pods pending.", done.stdout)


class AnotherHostsStore(ProgramTest):

    def setUp(self):
        super().setUp()
        secret = manifest("v1", "Secret", "token", data={"a": "aHVudGVyMg=="}, stringData={"b": "hunter2"})
        secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
        subprocess.run([os.environ["BERTH_OTHER_HOST"], self.store,
                        as_list([node("n1"), pod("web"), secret])], check=True)

    def test_schedule_confirms_nothing_unless_forced(self):
        self.assertIn('belongs to "orchestrator"', self.run_berth("schedule").stderr)
        self.assertEqual((self.placements(), len(self.json("effects"))), ({"web": None}, 1))
        self.berth("schedule", "--force")
        self.assertEqual(self.placements(), {"web": "n1"})
        self.assertIn('Its host is "orchestrator"', self.berth("check"))

    def test_a_repair_that_loses_the_settings_does_not_give_the_store_to_the_program(self):
        log = max(self.store.glob("*.log"), key=lambda path: path.stat().st_size)
        content = log.read_bytes()
        log.write_bytes(content[:40] + b"junk" + content[44:])
        self.assertIn("settings", self.berth("repair", "new"))
        self.berth("resume", "--db", "new")
        self.assertIn("no host yet", self.berth("check", "--db", "new"))
        self.apply(node("n1"), pod("web"), flags=["--db", "new"])
        self.berth("uncordon", "n1", "--db", "new")
        for flags in [], ["--force"], ["--no-confirm"]:
            self.assertIn("--take-over", self.error("schedule", "--db", "new", *flags))
        self.assertIn("no host yet", self.berth("check", "--db", "new"))
        self.assertEqual((self.placements("--db", "new"), self.json("effects", "--db", "new")), ({"web": None}, []))

        self.berth("schedule", "--db", "new", "--take-over")
        self.assertIn('Its host is "berth"', self.berth("check", "--db", "new"))
        self.assertEqual(self.placements("--db", "new"), {"web": "n1"})

    def test_take_over_leaves_a_store_that_has_a_host(self):
        self.berth("schedule", "--take-over")
        self.assertIn('Its host is "orchestrator"', self.berth("check"))
        self.assertEqual(self.placements(), {"web": None})

    def test_no_command_shows_a_secrets_data(self):
        for line in [
                "dump manifests", "dump policies", "get secrets -o yaml", "get all -o json", "describe secret token"
        ]:
            self.assertRegex(self.berth(*line.split()), r"(?s)\A(?!.*(hunter2|aHVudGVyMg)).*token")
        for line in ["dump", "report"]:
            self.assertNotIn("token", self.berth(line))


class Recovery(ProgramTest):

    def setUp(self):
        super().setUp()
        self.schedule(node("n1"), pod("web"))
        self.schedule(pod("open"), flags=["--no-confirm"])

    def test_backup_and_restore(self):
        old_effect = self.json("effects")[0]["id"]
        self.berth("backup", "saved")
        self.assertIn("saved", self.error("backup", "saved"))
        self.assertIn("berth-state", self.error("restore", "saved"))
        shutil.rmtree(self.store)

        self.assertIn("paused", self.berth("restore", "saved"))
        self.assertEqual(self.json("effects"), [])
        self.assertIn("berth resume", self.error("schedule"))
        self.apply(pod("found", nodeName="n1"))
        self.berth("resume")
        self.assertIn("not paused", self.berth("resume"))
        [effect] = self.json("schedule")["effects"]
        self.assertGreater(effect["id"], old_effect)
        self.assertEqual(self.placements(), {"web": "n1", "open": "n1", "found": "n1"})
        self.assertIn("is sound", self.berth("check"))

    def test_no_command_makes_a_missing_parent(self):
        self.berth("backup", "saved")
        self.write("web.json", as_list([pod("web")]))
        for line in [
                "apply -f web.json --db disk/store", "schedule -f web.json --db disk/store/", "backup disk/saved",
                "restore saved --db disk/store", "repair disk/store", "report -o disk/site.html"
        ]:
            with self.subTest(line):
                self.assertRegex(self.error(*line.split()), "disk does not exist|disk/site.html: No such file")
                self.assertFalse((self.scratch / "disk").exists())
        (self.scratch / "disk").mkdir()
        self.berth("apply", "-f", "web.json", "--db", "disk/store/")

    def test_a_limit_on_the_size_of_files_is_no_space(self):
        large = manifest("v1", "ConfigMap", "large", data={"noise": random.Random(1).randbytes(100_000).hex()})
        limited = {resource.RLIMIT_FSIZE: 50_000}
        self.assertIn("no space", self.error("apply", "-f", "-", stdin=as_list([large]), limits=limited))
        self.assertIn("is sound", self.berth("check"))
        self.apply(large)
        self.assertIn("no space", self.error("backup", "saved", limits=limited))
        self.assertIn("File too large", self.error("report", "-o", "site.html", limits={resource.RLIMIT_FSIZE: 100}))

    def test_damage_is_reported_and_repaired_in_a_copy(self):
        self.apply({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data":
            {"noise": random.Random(1).randbytes(100_000).hex()}
        })
        largest, content = max(self.files().items(), key=lambda item: len(item[1]))
        middle = len(content) // 2
        largest.write_bytes(content[:middle] + bytes([content[middle] ^ 0xFF]) + content[middle + 1:])
        damaged = self.files()

        done = self.run_berth("check", code=1)
        self.assertIn(largest.name, done.stdout + done.stderr)
        self.assertIn("repair", self.error("schedule"))
        self.assertIn("default/web", self.berth("dump", "bindings", code=1))
        self.assertIn("Lost:", self.berth("repair", "mended"))
        self.assertEqual(self.files(), damaged)
        self.berth("check", "--db", "mended")
        self.berth("resume", "--db", "mended")
        self.berth("schedule", "--db", "mended")
        self.assertEqual(self.placements("--db", "mended"), {"web": "n1", "open": "n1"})

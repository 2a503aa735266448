"""The example survives being killed, and keeps to its folder. Its pods are plain processes here."""

import os
import random
import subprocess
import time
from pathlib import Path

from harness import HostTest, alive


class ExampleTest(HostTest):
    def test_after_a_kill_it_finds_its_processes_again(self):
        for name, code in (("stays", 0), ("evicted", 0), ("fails", 3), ("succeeds", 0)):
            self.add_pod(name, code=code)
        self.start_host()
        pids = {name: self.running(name) for name in ("stays", "evicted", "fails", "succeeds")}
        self.kill_host()

        self.let_exit("fails")
        self.wait_until(lambda: not alive(pids["fails"]))
        (self.root / "manifests/evicted.json").unlink()
        self.assertTrue(alive(pids["evicted"]))
        self.start_host()
        self.let_exit("succeeds")

        self.wait_until(lambda: self.phases() == {"stays": "Running", "fails": "Failed", "succeeds": "Succeeded"})
        self.assertEqual(self.status("fails")["message"], "exited with 3")
        self.assertEqual({name for name, pid in pids.items() if alive(pid)}, {"stays"})
        self.assertEqual({name: self.pids(name) for name in pids}, {name: [pid] for name, pid in pids.items()})

    def test_a_repeated_bind_starts_nothing_twice(self):
        # The store is put back to where the bind was open: as if the host had died between starting and settling.
        self.start_host()
        self.wait_until(lambda: "holds no" in (self.root / "output").read_text())
        self.kill_host()
        self.add_pod("web")
        store, before = self.root / "state/store", self.root / "before"
        self.berth("schedule", "--no-confirm", "-f", self.root / "manifests")
        self.assertEqual([effect["type"] for effect in self.berth("effects")], ["bind"])
        subprocess.run(["cp", "-a", store, before], check=True)
        self.start_host()
        pid = self.running("web")
        self.kill_host()
        store.rename(self.root / "after")
        before.rename(store)

        self.start_host()
        self.wait_until(lambda: not self.berth("effects"))
        self.add_pod("later")
        self.running("later")
        self.assertEqual(self.pids("web"), [pid])
        self.assertTrue(alive(pid))

    def test_kills_at_any_moment_start_each_pod_once(self):
        names = [f"pod-{i}" for i in range(24)]
        moments = random.Random(1)
        for wave in range(0, len(names), 4):
            for name in names[wave:wave + 4]:
                self.add_pod(name)
            self.start_host()
            self.running(names[wave])
            self.kill_host()
            self.start_host()
            time.sleep(moments.uniform(0, 0.1))
            self.kill_host()
            for name in names[wave:wave + 4]:
                self.let_exit(name)
        self.start_host()
        self.wait_until(lambda: self.phases() == dict.fromkeys(names, "Succeeded"))
        self.assertEqual([len(self.pids(name)) for name in names], [1] * len(names))

    def test_a_preemptor_starts_only_once_its_victim_is_dead(self):
        self.add_pod("victim", port=8080, prelude="trap '' TERM; ")
        self.start_host()
        victim = self.running("victim")
        self.add_pod("urgent", port=8080, priorityClassName="system-node-critical")
        self.running("urgent")
        self.assertFalse(alive(victim))
        self.assertEqual(list(self.pods()), ["urgent"])

    def test_a_pod_that_is_lost_or_cannot_run_has_failed(self):
        self.add_pod("lost", nodeName="local")
        self.write("absent", {"containers": [{"name": "main", "image": "no-such-program"}], "restartPolicy": "Never"})
        self.start_host()
        os.killpg(os.getpgid(self.running("lost")), 9)
        self.wait_until(lambda: self.phases() == {"lost": "Failed", "absent": "Failed"})
        self.assertEqual([self.status(name)["message"] for name in ("lost", "absent")], ["vanished", "exited with 127"])
        self.assertEqual(len(self.pids("lost")), 1)

    def test_a_missing_store_is_not_a_first_boot(self):
        self.add_pod("web")
        done = subprocess.run([os.environ["BERTH_EXAMPLE"], "manifests", "state"], cwd=self.root, text=True,
                              capture_output=True, timeout=60)
        self.assertEqual(done.returncode, 1)
        self.assertIn("there is no store", done.stderr)
        self.assertFalse((self.root / "state").exists())

    def test_a_namespace_is_removed_after_its_pod(self):
        self.write("default", {}, kind="Namespace")
        self.write("kept", {}, kind="Namespace")
        self.add_pod("web")
        self.start_host()
        pid = self.running("web")
        for name in "web", "default":
            (self.root / f"manifests/{name}.json").unlink()
        self.wait_until(lambda: len(self.berth("get", "namespaces")["items"]) == 1 and not self.pods())
        self.assertFalse(alive(pid))

    def test_an_empty_file_or_folder_stops_nothing(self):
        for name in "web", "other":
            self.add_pod(name)
        self.start_host()
        pid = self.running("web")
        (self.root / "manifests/web.json").write_text("")
        self.wait_until(lambda: "web.json is empty" in (self.root / "output").read_text())
        (self.root / "manifests").rename(self.root / "unmounted")
        (self.root / "manifests").mkdir()
        self.wait_until(lambda: "holds no" in (self.root / "output").read_text())
        self.assertTrue(alive(pid))
        self.assertEqual(sorted(self.pods()), ["other", "web"])

    def test_a_bad_file_stops_nothing(self):
        self.add_pod("web")
        self.start_host()
        pid = self.running("web")
        (self.root / "manifests/web.json").write_text('{"kind": [')
        self.wait_until(lambda: "web.json:" in (self.root / "output").read_text())
        self.add_pod("web")
        self.add_pod("later")
        self.running("later")
        self.assertEqual(self.pids("web"), [pid])
        self.assertTrue(alive(pid))

    def test_it_sleeps_while_nothing_happens(self):
        self.add_pod("web")
        self.start_host()
        self.wait_until(lambda: self.pids("web") and self.ready("web"))

        def wakings():
            return [line for line in Path(f"/proc/{self.host.pid}/status").read_text().splitlines() if "ctxt" in line]

        def is_still():
            before = wakings()
            time.sleep(0.3)
            return wakings() == before
        self.wait_until(is_still)

    def test_a_full_disk_keeps_pods_waiting_and_a_standby_is_kept(self):
        self.add_pod("web")
        self.start_host("--min-free", str(2**40), "--backup", "standby")
        self.wait_until(lambda: self.said("running containers") and (self.root / "standby").exists())
        self.wait_until(lambda: self.operate("get", "pods") == 0 and self.said("too little free disk"))
        self.kill_host()
        self.start_host("--min-free", "1", "--backup", "standby")
        self.running("web")
        command = [os.environ["BERTH"], "--db", self.root / "standby", "get", "pods"]
        self.wait_until(lambda: b"bound" in subprocess.run(command, capture_output=True).stdout)

"""Runs the orchestrator $BERTH_EXAMPLE with real processes, and looks into its store with the program $BERTH."""

import json
import os
import random
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

# Each start leaves a line. A pod lives until the test takes its file away, and then exits with $CODE.
SCRIPT = 'echo "$NAME $$" >>"$ROOT/starts"; while [ -e "$ROOT/alive/$NAME" ]; do sleep 0.05; done; exit "$CODE"'


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class ExampleTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="berth example ")))
        for folder in ("manifests", "alive"):
            (self.root / folder).mkdir()
        (self.root / "starts").touch()
        self.output = self.enterContext(open(self.root / "output", "a"))
        self.host = None
        self.addCleanup(self.end_everything)

    def end_everything(self):
        self.kill_host()
        for name in os.listdir(self.root / "alive"):
            self.let_exit(name)
        # Each pod's shell holds this lock until it has written its last file.
        for lock in self.root.glob("state/pods/*/lock"):
            subprocess.run(["flock", lock, "true"], check=True, timeout=60)

    def start_host(self):
        first_run = [] if (self.root / "state").exists() else ["--init"]
        self.host = subprocess.Popen([os.environ["BERTH_EXAMPLE"], *first_run, "manifests", "state"], cwd=self.root,
                                     stdout=self.output, stderr=self.output)

    def kill_host(self):
        if self.host:
            self.host.kill()
            self.host.wait()
        self.host = None

    def spec(self, name, code=0, prelude="", port=None, **fields):
        (self.root / "alive" / name).touch()
        variables = {"ROOT": str(self.root), "NAME": name, "CODE": str(code)}
        container = {"name": "main", "image": "sh", "args": ["-c", prelude + SCRIPT],
                     "env": [{"name": key, "value": value} for key, value in variables.items()],
                     "ports": [{"containerPort": port, "hostPort": port}] if port else []}
        return {"containers": [container], **fields}

    def write(self, name, spec, kind="Pod", api_version="v1"):
        draft = self.root / "draft"
        draft.write_text(json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
        draft.rename(self.root / "manifests" / f"{name}.json")

    def add_pod(self, name, **fields):
        self.write(name, self.spec(name, **fields))

    def let_exit(self, name):
        (self.root / "alive" / name).unlink()

    def pids(self, name):
        starts = [line.split() for line in (self.root / "starts").read_text().splitlines()]
        return [int(pid) for started, pid in starts if started == name]

    def berth(self, *arguments):
        command = [os.environ["BERTH"], "--db", self.root / "state/store", *arguments, "-o", "json"]
        return json.loads(subprocess.check_output(command))

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.berth("get", "pods")["items"]}

    def status(self, name):
        return self.pods()[name]["status"]

    def phases(self):
        return {name: pod["status"]["phase"] for name, pod in self.pods().items()}

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            ended = self.host is not None and self.host.poll() is not None
            self.assertFalse(ended or time.monotonic() > deadline, (self.root / "output").read_text())
            time.sleep(0.02)

    def running(self, name):
        self.wait_until(lambda: self.pids(name))
        return self.pids(name)[0]

    def test_a_version_that_exits_at_once_stalls_until_it_is_undone(self):
        def deploy(prelude):
            template = {"metadata": {"labels": {"app": "web"}}, "spec": self.spec("web", prelude=prelude)}
            self.write("web", {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template},
                       "Deployment", "apps/v1")

        def rollout(action):
            command = [os.environ["BERTH"], "--db", self.root / "state/store", "rollout", action, "deployment/web"]
            return subprocess.run(command, capture_output=True).returncode

        deploy("")
        self.start_host()
        self.wait_until(lambda: len(self.pids("web")) == 2 and rollout("status") == 0)
        deploy('echo "broken $$" >>"$ROOT/starts"; exit 1; ')
        self.wait_until(lambda: len(self.pids("broken")) >= 2)
        self.assertEqual((rollout("status"), [alive(pid) for pid in self.pids("web")]), (1, [True, True]))

        self.kill_host()
        self.assertEqual(rollout("undo"), 0)
        self.start_host()
        self.wait_until(lambda: rollout("status") == 0 and "Pending" not in self.phases().values())
        self.assertEqual([alive(pid) for pid in self.pids("web")], [True, True])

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
        self.write("absent", {"containers": [{"name": "main", "image": "no-such-program"}]})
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

"""Runs the orchestrator $BERTH_EXAMPLE, and looks into its store with the program $BERTH."""

import json
import os
import select
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

# Each start leaves a line. A pod lives until the test takes its file away, and then exits with $CODE.
# In a manifest, $$ stands for one $.
SCRIPT = 'echo "$NAME $$$$" >>"$ROOT/starts"; while [ -e "$ROOT/alive/$NAME" ]; do sleep 0.05; done; exit "$CODE"'


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class HostTest(unittest.TestCase):
    options = ["--plain"]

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
        # Each container's shell holds this pipe until it has written its last file.
        for path in self.root.glob("state/pods/*/containers/*/*/alive"):
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
                if pipe.read(1) is None:
                    self.assertTrue(select.select([pipe], [], [], 60)[0], f"{path} is still held")

    def start_host(self, *options):
        first_run = [] if (self.root / "state").exists() else ["--init"]
        self.host = subprocess.Popen([os.environ["BERTH_EXAMPLE"], *first_run, *self.options, *options, "manifests", "state"],
                                     cwd=self.root, stdout=self.output, stderr=self.output)

    def kill_host(self):
        if self.host:
            self.host.kill()
            self.host.wait()
        self.host = None

    def spec(self, name, code=0, prelude="", port=None, main=None, **fields):
        (self.root / "alive" / name).touch()
        variables = {"ROOT": str(self.root), "NAME": name, "CODE": str(code)}
        container = {"name": "main", "image": "sh", "args": ["-c", prelude + SCRIPT],
                     "env": [{"name": key, "value": value} for key, value in variables.items()],
                     "ports": [{"containerPort": port, "hostPort": port}] if port else [],
                     "volumeMounts": [{"name": "root", "mountPath": str(self.root)}], **(main or {})}
        return {"containers": [container], "volumes": [{"name": "root", "hostPath": {"path": str(self.root)}}],
                "restartPolicy": "Never", "terminationGracePeriodSeconds": 1, **fields}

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

    def operate(self, *arguments):
        """Gives the exit code."""
        command = [os.environ["BERTH"], "--db", self.root / "state/store", *arguments]
        return subprocess.run(command, stdout=self.output, stderr=self.output).returncode

    def said(self, text):
        return text in (self.root / "output").read_text()

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.berth("get", "pods")["items"]}

    def status(self, name):
        return self.pods()[name]["status"]

    def ready(self, name):
        return any(item["type"] == "Ready" and item["status"] == "True" for item in self.status(name).get("conditions", []))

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

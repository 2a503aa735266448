"""Runs `berth kube`, and makes the objects and certificates that its tests need."""
import http.client
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools.control_plane.files import write_configuration
from tools.control_plane.processes import eventually, spawn

BERTH = os.environ.get("BERTH", str(Path(__file__).resolve().parents[2] / "build" / "berth"))
MANIFEST = Path(__file__).resolve().parents[2] / "tools" / "kube" / "berth.yaml"
NO_ELECTION = {"leaderElection": {"leaderElect": False}}


def node(name, cpu="4", **spec):
    room = {"cpu": cpu, "memory": "64Gi", "pods": "110"}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "spec": spec, "status": {"capacity": room, "allocatable": room}}


def pod(name, cpu="1", labels=None, **spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default", "labels": labels or {}},
            "spec": {"schedulerName": "berth", **spec,
                     "containers": [{"name": "main", "image": "main", "resources": {"requests": {"cpu": cpu}}}]}}


def condition(a_pod, kind):
    return next((c for c in a_pod.get("status", {}).get("conditions", []) if c["type"] == kind), {})


class Berth:
    def __init__(self, store, kubeconfig, configuration=None, flags=(), environment=None):
        self.store, self.log_path = store, store.with_suffix(".log")
        command = [BERTH, "kube", "--db", store, *(["--kubeconfig", kubeconfig] if kubeconfig else []), *flags]
        if "--listen" not in flags and "snapshot" not in flags:
            command += ["--listen", "127.0.0.1:0"]
        if configuration is not None:
            command += ["--config", write_configuration(store.with_suffix(".json"), configuration)]
        variables = [f"{name}={value}" for name, value in {"HOME": store.parent, **(environment or {})}.items()]
        self.process = spawn(["env", *variables, *command], self.log_path)

    def log(self):
        return self.log_path.read_text()

    def says(self, pattern):
        def look():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log())
            assert found or not ended, f"berth ended without saying {pattern!r}:\n{self.log()}"
            return found
        return eventually(look, f"berth to say {pattern!r}")

    def get(self, path, host="127.0.0.1"):
        connection = http.client.HTTPConnection(host, int(self.says(r"/metrics on \S*:(\d+)\n")[1]))
        try:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.read().decode().strip()
        finally:
            connection.close()

    def becomes(self, state):
        eventually(lambda: self.get("/readyz")[1] == state, f"berth to be {state}")
        return self

    def metric(self, name):
        return float(re.search(f"^{re.escape(name)} (.+)$", self.get("/metrics")[1], re.MULTILINE)[1])

    def read(self, *arguments):
        """What a command that only reads the store prints."""
        return json.loads(subprocess.run([BERTH, *arguments, "--db", self.store, "-o", "json"],
                                         check=True, stdout=subprocess.PIPE).stdout)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="berth-kube-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_berth(self, kubeconfig, configuration=None, store="store", flags=(), environment=None):
        berth = Berth(self.folder / store, kubeconfig, configuration, flags, environment)
        # Shown only if the test fails.
        self.addCleanup(lambda: print(f"--- {store}\n{berth.log()}"))
        # A test may have seen all that it waits for before a sanitizer ends the process.
        self.addCleanup(lambda: self.assertNotRegex(berth.log(), "Sanitizer|runtime error:"))
        self.addCleanup(berth.kill)
        return berth


def main():
    unittest.main(buffer=True)

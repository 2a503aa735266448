"""Runs kube-scheduler on a control plane, and reads its decisions and its metrics."""
from __future__ import annotations

import http.client
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tools.compare.decision import Decision
from tools.compare.objects import collection_of, full_name
from tools.control_plane.files import Json, write_configuration
from tools.control_plane.processes import free_ports
from tools.control_plane.servers import ControlPlane, ControlPlaneError

NAME = "kube-scheduler"
# Each score is then logged, and a preemptor's victims are deleted before its status says that it is nominated.
OBSERVABLE = ("--vmodule=schedule_one=10", "--feature-gates=SchedulerAsyncPreemption=false")


class KubeScheduler:
    def __init__(self, plane: ControlPlane, client: Json, fields: Json, flags: Sequence[str] = ()) -> None:
        """`client` is the configuration's clientConnection, and `fields` are its other members."""
        self.plane, self.flags = plane, flags
        [self.port] = free_ports(1)
        self.configuration = write_configuration(plane.folder / f"{NAME}.json", {
            **fields, "leaderElection": {"leaderElect": False},
            "clientConnection": {**client, "kubeconfig": str(plane.admin)}})

    def start(self) -> None:
        self.plane.run(NAME, f"--config={self.configuration}", "--bind-address=127.0.0.1", f"--secure-port={self.port}",
                       f"--tls-cert-file={self.plane.folder}/server.crt",
                       f"--tls-private-key-file={self.plane.folder}/server.key",
                       "--authorization-always-allow-paths=/metrics", *self.flags)

    def stop(self) -> None:
        self.plane.kill(NAME)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()

    def metrics(self) -> dict[str, float]:
        """By name and labels, as Prometheus spells them. Empty until the scheduler listens."""
        self.plane.check_running()
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=self.plane.tls, timeout=120)) as server:
            try:
                server.request("GET", "/metrics")
            except ConnectionRefusedError:
                return {}
            text = server.getresponse().read().decode()
        return {series: float(value) for series, value in re.findall(r"^(scheduler_.*) (\S+)$", text, re.MULTILINE)}

    def peak_kib(self) -> int:
        status = Path(f"/proc/{self.plane.processes[NAME].pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0])

    def decide(self, pod: Json) -> Decision:
        """Creates the pod, and reports its first attempt. The scheduler must have the flags in OBSERVABLE."""
        tried = self.after_first_attempt(self.plane.call("POST", collection_of(pod), pod))
        if node := tried["spec"].get("nodeName"):
            return Decision(node=node, scores=self.logged_scores(pod) or {node: {}})
        terminating = [full_name(other) for other in self.plane.call("GET", "/api/v1/pods")["items"]
                       if "deletionTimestamp" in other["metadata"]]
        return Decision(message=tried["status"]["conditions"][0]["message"],
                        nominated_node=tried["status"].get("nominatedNodeName"), victims=sorted(terminating))

    def after_first_attempt(self, created: Json) -> Json:
        metadata = created["metadata"]
        watch = (f"{collection_of(created)}?watch=true&timeoutSeconds=60&fieldSelector=metadata.name={metadata['name']}"
                 f"&resourceVersion={metadata['resourceVersion']}")
        with closing(self.plane.connect()) as connection:
            for line in self.plane.send(connection, "GET", watch):
                event = json.loads(line)
                if event.get("type") != "MODIFIED":
                    raise ControlPlaneError(f"watching {full_name(created)}: {line.decode()}")
                pod: Json = event["object"]
                if pod["status"].get("conditions"):
                    return pod
        self.plane.check_running()
        raise ControlPlaneError(f"{NAME} did not try {full_name(created)}")

    def logged_scores(self, pod: Json) -> dict[str, dict[str, int]]:
        line = rf'"Plugin scored node for pod".* pod="{re.escape(full_name(pod))}" plugin="(\w+)" node="(\S+)" score=(\d+)'
        scores: dict[str, dict[str, int]] = {}
        for plugin, node, score in re.findall(line, self.plane.log_of(NAME).read_text()):
            scores.setdefault(node, {})[plugin] = int(score)
        return scores

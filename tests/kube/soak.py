"""Two replicas of `berth kube` schedule a busy cluster, while they, the API server and the network fail at random.

No node may ever be overcommitted, and no device given out twice. Once the faults end, no pod may be left that fits.
The seed fixes the work and the faults, but not how they interleave.
"""
from __future__ import annotations

import argparse
import collections
import contextlib
import http.client
import random
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import MANIFEST, Berth, node, pod
from network import Network
from objects import DEVICE_CLASS, DEVICES, GROUP_LABEL, ONE_DEVICE, definition, deployment, devices_of, gang
from tools.control_plane import servers
from tools.control_plane.files import Json, write_kubeconfig
from tools.control_plane.processes import eventually

PODS = "/api/v1/namespaces/default/pods"
CLAIMS = f"/apis/{DEVICES}/namespaces/default/resourceclaims"
GROUPS = "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/default/podgroups"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
NODES = [f"n{i}" for i in range(6)]
CPUS, DEVICES_ON_NODE, GANG_SIZE, MOST_WAITING = 4, 1, 3, 25
ELECTION = {"leaderElection": {"leaseDuration": "2s", "renewDeadline": "1500ms", "retryPeriod": "200ms"}}
OUTAGE = (OSError, http.client.HTTPException, servers.ControlPlaneError)


def cpus_of(item: Json) -> int:
    return int(item["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def group_of(item: Json) -> str | None:
    return item["metadata"].get("labels", {}).get(GROUP_LABEL)


def is_job(item: Json) -> bool:
    return item["spec"]["restartPolicy"] == "Never"


class View:
    """The cluster at one moment. Only the kubelet frees room, and it looks first, so a fault stays to be seen."""

    def __init__(self, plane: servers.ControlPlane) -> None:
        self.pods = plane.call("GET", PODS)["items"]
        self.claims = {item["metadata"]["name"]: item.get("status", {}) for item in plane.call("GET", CLAIMS)["items"]}
        self.placed = [item for item in self.pods if "nodeName" in item["spec"] and item["status"]["phase"] != "Succeeded"]
        self.waiting = [item for item in self.pods if "nodeName" not in item["spec"]]
        self.free = dict.fromkeys(NODES, CPUS)
        for item in self.placed:
            self.free[item["spec"]["nodeName"]] -= cpus_of(item)
        self.taken = [(result["pool"], result["device"]) for status in self.claims.values() if "allocation" in status
                      for result in status["allocation"]["devices"]["results"]]

    def claim_of(self, item: Json) -> Json:
        made = item["status"].get("resourceClaimStatuses")
        return self.claims.get(made[0]["resourceClaimName"], {}) if made else {}

    def check(self) -> None:
        assert min(self.free.values()) >= 0, f"a node is overcommitted: {self.free}"
        assert len(self.taken) == len(set(self.taken)), f"a device is allocated twice: {sorted(self.taken)}"
        for item in self.placed:
            if "resourceClaims" in item["spec"]:
                claim = self.claim_of(item)
                assert item["metadata"]["uid"] in [holder["uid"] for holder in claim.get("reservedFor", [])], (item, claim)
                assert claim["allocation"]["devices"]["results"][0]["pool"] == item["spec"]["nodeName"], (item, claim)

    def fits(self, item: Json) -> bool:
        if group := group_of(item):
            members = [other for other in self.pods if group_of(other) == group]
            lacking = GANG_SIZE - sum("nodeName" in other["spec"] for other in members)
            return len(members) == GANG_SIZE and sum(room // cpus_of(item) for room in self.free.values()) >= lacking
        own = [result["pool"] for result in self.claim_of(item).get("allocation", {}).get("devices", {}).get("results", [])]
        used = collections.Counter(pool for pool, _ in self.taken)
        return any(room >= cpus_of(item) and ("resourceClaims" not in item["spec"] or used[host] < DEVICES_ON_NODE or host in own)
                   for host, room in self.free.items())

    def unfinished(self) -> list[str]:
        leaving = [item for item in self.placed if "deletionTimestamp" in item["metadata"]]
        return [item["metadata"]["name"] for item in leaving + list(filter(self.fits, self.waiting))]


class Soak:
    def __init__(self, plane: servers.ControlPlane, seed: int) -> None:
        self.plane, self.seed = plane, seed
        self.calm = threading.Event()
        self.seen: dict[str, set[str]] = collections.defaultdict(set)
        self.since: dict[tuple[str, str], float] = {}
        self.faults: collections.Counter[str] = collections.Counter()
        self.replicas: list[Berth] = []
        self.waiting = 0

    def set_up(self) -> None:
        plane = self.plane
        plane.start()
        plane.run("kube-controller-manager", f"--kubeconfig={plane.admin}", "--secure-port=0", "--leader-elect=false",
                  "--controllers=deployment-controller,replicaset-controller,resourceclaim-controller")
        plane.kubectl("apply", "-f", MANIFEST)
        plane.create(
            definition("scheduling.x-k8s.io", "v1alpha1"), DEVICE_CLASS, deployment("web", 6), deployment("api", 2, "2"),
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9},
            {"apiVersion": DEVICES, "kind": "ResourceClaimTemplate", "metadata": {"name": "gpu"}, "spec": {"spec": ONE_DEVICE}},
            *(node(name, str(CPUS)) for name in NODES), *(devices_of(name, DEVICES_ON_NODE) for name in NODES))
        user = {"token": plane.kubectl("create", "token", "berth", "-n", "kube-system", "--duration=24h").strip()}
        self.networks = [Network(plane.port), Network(plane.port)]
        self.kubeconfigs = [
            write_kubeconfig(plane.folder / f"replica-{i}",
                             {"server": f"https://127.0.0.1:{network.port}", "certificate-authority": "authority.crt"}, user)
            for i, network in enumerate(self.networks)]
        self.replicas = [Berth(plane.folder / f"store-{i}", path, ELECTION) for i, path in enumerate(self.kubeconfigs)]

    def users(self) -> None:
        chance, number = random.Random(f"users {self.seed}"), 0
        while not self.calm.wait(0.2):
            number += 1
            kind, size = chance.choice(["rollout", "gang", "claim", "claim", "urgent"]), chance.randint(1, 3)
            name, target = f"{kind}-{number}", f"{DEPLOYMENTS}/{chance.choice(['web', 'api'])}"
            with contextlib.suppress(*OUTAGE):
                if kind == "rollout":
                    self.plane.call("PATCH", target, {"spec": {
                        "replicas": 1 + size, "template": {"metadata": {"annotations": {"version": str(size)}}}}})
                elif self.waiting > MOST_WAITING:
                    continue
                elif kind == "gang":
                    for item in gang(name, GANG_SIZE, restartPolicy="Never"):
                        self.plane.call("POST", PODS if item["kind"] == "Pod" else GROUPS, item)
                elif kind == "claim":
                    claims = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
                    self.plane.call("POST", PODS, pod(name, restartPolicy="Never", resourceClaims=claims))
                else:
                    self.plane.call("POST", PODS, pod(name, str(1 + size), restartPolicy="Never", priorityClassName="high"))

    def has_lasted(self, item: Json, stage: str, seconds: float) -> bool:
        return time.monotonic() - self.since.setdefault((item["metadata"]["uid"], stage), time.monotonic()) >= seconds

    def kubelet(self) -> View | None:
        """Checks the cluster, and then starts, finishes and removes pods. None during an outage."""
        with contextlib.suppress(*OUTAGE):
            view = View(self.plane)
            view.check()
            self.waiting = len(view.waiting)
            for item in view.pods:
                name, phase = item["metadata"]["name"], item["status"]["phase"]
                if "nodeName" not in item["spec"]:
                    continue
                self.seen[name.partition("-")[0]].add(item["metadata"]["uid"])
                if any(condition["type"] == "DisruptionTarget" for condition in item["status"].get("conditions", [])):
                    self.seen["victims"].add(item["metadata"]["uid"])
                if "deletionTimestamp" in item["metadata"] or phase == "Succeeded":
                    if self.has_lasted(item, "leaving", 0.5):
                        self.plane.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")
                elif phase == "Pending":
                    ready = [*item["status"]["conditions"], {"type": "Ready", "status": "True"}]
                    self.plane.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Running", "conditions": ready}})
                elif is_job(item) and self.has_lasted(item, "running", 2) and not self.calm.is_set():
                    self.plane.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Succeeded"}})
            self.delete_orphans(view)
            return view
        return None

    def delete_orphans(self, view: View) -> None:
        """As the garbage collector would, and the owner of a gang that can never be whole again."""
        owners = {item["metadata"]["name"] for item in view.pods}
        for name in view.claims:
            owner = name.rpartition("-gpu-")[0]
            if owner not in owners and self.has_lasted({"metadata": {"uid": name}}, "orphaned", 1):
                self.plane.request("DELETE", f"{CLAIMS}/{name}")
        sizes = collections.Counter(map(group_of, view.pods))
        for item in view.waiting:
            if group_of(item) and sizes[group_of(item)] < GANG_SIZE and self.has_lasted(item, "short", 5):
                self.plane.request("DELETE", f"{PODS}/{item['metadata']['name']}")

    def leader(self) -> int:
        return max(range(2), key=lambda i: self.replicas[i].log().count("leading as") - self.replicas[i].log().count("lost the"))

    def restart(self, index: int, store: str | None = None) -> None:
        old = self.replicas[index]
        assert old.process.poll() is None, f"berth has ended:\n{old.log()}"
        old.kill()
        self.replicas[index] = Berth(self.plane.folder / store if store else old.store, self.kubeconfigs[index], ELECTION)

    @contextlib.contextmanager
    def fault(self, kind: str, index: int) -> Iterator[None]:
        self.faults[kind] += 1
        undo: Callable[[], None] = lambda: None
        if kind == "kill berth":
            self.restart(index)
        elif kind == "lose berth's store":
            self.restart(index, f"store-{index}-{self.faults[kind]}")
        elif kind == "kill the API server":
            self.plane.kill("kube-apiserver")
            self.plane.start_api_server()
        elif kind == "cut the network":
            self.networks[index].cut()
        elif kind == "stall the network":
            self.networks[index].stall()
            undo = self.networks[index].resume
        else:
            process = self.replicas[index].process if kind == "stall berth" else self.plane.processes["kube-apiserver"]
            process.send_signal(signal.SIGSTOP)
            undo = lambda: process.send_signal(signal.SIGCONT)
        yield
        undo()

    def chaos(self) -> None:
        chance = random.Random(f"faults {self.seed}")
        while True:
            for kind in chance.sample(["kill berth", "lose berth's store", "stall berth", "kill the API server",
                                       "stall the API server", "cut the network", "stall the network"], 7):
                if self.calm.wait(chance.uniform(0.5, 2)):
                    return
                with self.fault(kind, self.leader() if chance.random() < 0.8 else 1 - self.leader()):
                    self.calm.wait(chance.uniform(0.5, 3.5) if kind.startswith("stall") else 0)

    def run(self, seconds: float) -> None:
        eventually(lambda: self.kubelet() and self.seen, "a first pod to be bound")
        with ThreadPoolExecutor() as pool:
            tasks = [pool.submit(self.users), pool.submit(self.chaos)]
            end = time.monotonic() + seconds
            try:
                while time.monotonic() < end and not any(task.done() for task in tasks):
                    self.kubelet()
                    time.sleep(0.2)
            finally:
                self.calm.set()
            for task in tasks:
                task.result()
            # What a thread has started ends with that thread, so the pool must stay until then.
            self.settle()

    def settle(self) -> None:
        # The controllers may be about to make more pods, so it must stay settled for a few looks.
        deadline, settled = time.monotonic() + 120, 0
        while settled < 5:
            view = self.kubelet()
            settled = settled + 1 if view and not view.unfinished() else 0
            assert time.monotonic() < deadline, f"these fit, or never leave: {view and view.unfinished()}"
            time.sleep(0.2)
        for replica in self.replicas:
            assert replica.stop() == 0, replica.log()
        print("pods:", {kind: len(uids) for kind, uids in sorted(self.seen.items())}, "faults:", dict(self.faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="how long the faults go on")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    servers.require()
    with contextlib.closing(servers.ControlPlane()) as plane:
        soak = Soak(plane, arguments.seed)
        try:
            soak.set_up()
            soak.run(arguments.seconds)
        except BaseException:
            for replica in soak.replicas:
                print(f"--- {replica.store.name}\n{replica.log()[-5000:]}", file=sys.stderr)
            raise
        finally:
            for replica in soak.replicas:
                replica.kill()


if __name__ == "__main__":
    main()

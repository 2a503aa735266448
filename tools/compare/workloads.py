"""The inputs of the speed comparison. Every pod fits, on any number of nodes."""
from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass

from tools.compare import objects
from tools.compare.objects import HOSTNAME, PREFERRED, REQUIRED, ZONE, selector_of
from tools.control_plane.files import Json

ZONES = 3


@dataclass(frozen=True)
class Workload:
    nodes: list[Json]
    pods: list[Json]


def sized_node(index: int, millicpus: int = 8000, mib: int = 32768) -> Json:
    return objects.node(f"node-{index}", {ZONE: f"zone-{index % ZONES}"},
                        {"cpu": f"{millicpus}m", "memory": f"{mib}Mi", "pods": "110"})


def sized_pod(index: int, app: str, rules: Json, millicpus: int = 250, mib: int = 512) -> Json:
    resources = {"requests": {"cpu": f"{millicpus}m", "memory": f"{mib}Mi"}}
    return objects.pod(f"pod-{index}", app, {"containers": [{"name": "main", "image": "app:1", "resources": resources}],
                                             **rules})


def basic(nodes: int) -> Workload:
    """Two pods a node, and all alike."""
    return Workload([sized_node(i) for i in range(nodes)], [sized_pod(i, "web", {}) for i in range(2 * nodes)])


def diverse(nodes: int) -> Workload:
    """Two pods a node. Each pod and each node has a size of its own, so no result serves twice."""
    draw = random.Random(0).randrange
    return Workload([sized_node(i, draw(8000, 96000), draw(16384, 393216)) for i in range(nodes)],
                    [sized_pod(i, "web", {}, draw(10, 4000), draw(32, 8192)) for i in range(2 * nodes)])


def spread(nodes: int) -> Workload:
    """Two pods a node, in apps of 100 that must spread over zones and prefer to spread over nodes."""
    def replica(index: int) -> Json:
        app = f"app-{index // 100}"
        evenly = {"maxSkew": 1, "labelSelector": selector_of(app)}
        return sized_pod(index, app, {"topologySpreadConstraints": [
            {**evenly, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"},
            {**evenly, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}]})

    return Workload([sized_node(i) for i in range(nodes)], [replica(i) for i in range(2 * nodes)])


def affinity(nodes: int) -> Workload:
    """One pod a node, in apps of 50. Replicas may not share a node, and prefer the zones of the app before theirs."""
    def replica(index: int) -> Json:
        app, neighbour = f"app-{index // 50}", f"app-{index // 50 - 1}"
        near = {"topologyKey": ZONE, "labelSelector": selector_of(neighbour)}
        return sized_pod(index, app, {"affinity": {
            "podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": selector_of(app)}]},
            "podAffinity": {PREFERRED: [{"weight": 10, "podAffinityTerm": near}]}}})

    return Workload([sized_node(i) for i in range(nodes)], [replica(i) for i in range(nodes)])


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "basic": basic, "diverse": diverse, "spread": spread, "affinity": affinity}

"""Pods arrive one at a time on small random clusters, each made from a seed.
  kube-scheduler schedules each pod, and `berth explain` tries it on the same cluster. They agree if they find the
  same feasible nodes, each plugin gives each node the same score, and berth picks a node with the best total. For a
  pod that fits nowhere they must give the same message, nominated node and victims. kube-scheduler breaks ties at
  random, so berth's store then follows its choice, and two runs of one seed may part ways. Each decision that
  differs is kept, with the files that repeat it. Volumes, disruption budgets and gangs are not compared.
  kube-scheduler runs without DynamicResources, which adds to every message, and evicts victims before it nominates a pod.
"""
from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from tools.compare.berth import Berth
from tools.compare.decision import Decision, difference
from tools.compare.kube_scheduler import OBSERVABLE, KubeScheduler
from tools.compare.objects import as_list, collection_of, full_name, path_of
from tools.compare.random_cluster import NAMESPACES, RandomCluster
from tools.control_plane.files import Json, write_configuration
from tools.control_plane.servers import ControlPlane

UNLIMITED = {"qps": 10_000, "burst": 10_000}
AT_ONCE = "?gracePeriodSeconds=0"


@dataclass(frozen=True)
class Case:
    """One pod, the objects that it met, and what each scheduler made of it."""
    pod: Json
    objects: list[Json]
    configuration: Json
    ours: Decision
    theirs: Decision

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_configuration(folder / "config.json", self.configuration)
        (folder / "cluster.json").write_text(as_list(self.objects))
        for name, content in ("pod", self.pod), ("berth", asdict(self.ours)), ("kube-scheduler", asdict(self.theirs)):
            (folder / f"{name}.json").write_text(json.dumps(content, indent=2, sort_keys=True))


@contextmanager
def loaded(plane: ControlPlane, cluster: RandomCluster) -> Iterator[None]:
    plane.call_for_each("POST", [(collection_of(each), each) for each in cluster.fixtures + cluster.residents])
    # The API server drops the status that a pod is created with.
    plane.call_for_each("PATCH", [(f"{path_of(pod)}/status", {"status": pod["status"]}) for pod in cluster.residents])
    yield
    plane.call_for_each("DELETE", [(f"{path_of(namespace)}/pods{AT_ONCE}", None) for namespace in NAMESPACES]
                        + [(path_of(each), None) for each in cluster.fixtures])


def play(plane: ControlPlane, program: Path, cluster: RandomCluster) -> list[Case]:
    cases = []
    placed = {full_name(pod): pod for pod in cluster.residents}
    scheduler = KubeScheduler(plane, UNLIMITED, cluster.configuration, OBSERVABLE)
    with tempfile.TemporaryDirectory(prefix="berth-compare-") as folder, loaded(plane, cluster), scheduler.running():
        berth = Berth(program, Path(folder, "store"))
        berth.apply([*NAMESPACES, *cluster.fixtures, *cluster.residents])
        configuration = write_configuration(Path(folder, "config.json"), cluster.configuration)
        for pod in cluster.arrivals:
            theirs = scheduler.decide(pod)
            cases.append(Case(pod, [*NAMESPACES, *cluster.fixtures, *placed.values()], cluster.configuration,
                              berth.decide(pod, configuration), theirs))
            if theirs.node:
                placed[full_name(pod)] = {**pod, "spec": {**pod["spec"], "nodeName": theirs.node}}
                berth.apply([placed[full_name(pod)]])
                continue
            # If it stayed, it could be tried again at any moment.
            plane.call("DELETE", path_of(pod))
            if theirs.victims:
                # A running scheduler does not say when it has seen them go. A new one reads the cluster first.
                scheduler.stop()
                for victim in theirs.victims:
                    plane.call("DELETE", path_of(placed.pop(victim)) + AT_ONCE)
                    berth.delete_pod(victim)
                scheduler.start()
    return cases


def compare(program: Path, seeds: Iterable[int], keep: Path) -> bool:
    """Whether every decision agrees."""
    outcomes: Counter[str] = Counter()
    agreed = 0
    with closing(ControlPlane()) as plane:
        # Without this plugin a pod may state its priority, and needs no PriorityClass.
        plane.start("--disable-admission-plugins=Priority")
        plane.create(*NAMESPACES)
        for seed in seeds:
            for case in play(plane, program, RandomCluster(seed)):
                outcomes[case.theirs.outcome] += 1
                if differs := difference(case.ours, case.theirs):
                    folder = keep / f"seed-{seed}-{case.pod['metadata']['name']}"
                    case.save(folder)
                    print(f"{folder}: {differs}", flush=True)
                else:
                    agreed += 1
    total = sum(outcomes.values())
    kinds = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{agreed} of {total} decisions agree with kube-scheduler's ({kinds})")
    if agreed < total:
        print("To repeat one, in its folder: berth apply -f cluster.json && berth explain -f pod.json --config config.json")
    return agreed == total

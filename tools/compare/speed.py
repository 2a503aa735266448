"""Both schedulers get the same nodes and pending pods, and must place every pod. They run in turn.
  berth is charged for the whole `berth schedule` process on a store that holds the objects: opening it, trying
  every node for every pod, syncing to /var/tmp, confirming each bind and printing. The median of three runs counts.
  kube-scheduler runs once, with its default plugins and sample of nodes. It is charged only for choosing nodes, by
  its metric scheduler_scheduling_algorithm_duration_seconds. Its binds are held back, so that the API server does
  not compete with it for the processors; its peak memory includes those waiting binds.
"""
from __future__ import annotations

import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tools.compare.berth import Berth
from tools.compare.kube_scheduler import KubeScheduler
from tools.compare.objects import collection_of
from tools.compare.workloads import WORKLOADS, Workload
from tools.control_plane.servers import ControlPlane, ControlPlaneError

RUNS = 3
ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds"
# The burst is for the lists that the scheduler starts with.
BINDS_HELD_BACK = {"qps": 1, "burst": 50}
PATIENCE_SECONDS = 120
ROW = "{:<10}{:>7}{:>8}  {:<16}{:>9}{:>15}{:>10}{:>14}"


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_kib: int


def run_berth(program: Path, workload: Workload) -> Cost:
    # Unlike /tmp, /var/tmp is on a real disk.
    with tempfile.TemporaryDirectory(prefix="berth-compare-", dir="/var/tmp") as folder:
        berth, peak = Berth(program, Path(folder, "store")), Path(folder, "peak")
        berth.apply(workload.nodes + workload.pods)
        start = time.perf_counter()
        # A child of this process would report this process's peak as its own, so GNU time comes between.
        berth.run("schedule", "--strict", under=["time", "--format=%M", f"--output={peak}"])
        return Cost(time.perf_counter() - start, int(peak.read_text()))


def await_placements(scheduler: KubeScheduler, pods: int) -> dict[str, float]:
    """Returns the metrics once that many pods have a node, which is before they are bound."""
    placed, progress_at = 0.0, time.monotonic()
    while True:
        time.sleep(1)
        metrics = scheduler.metrics()
        before, placed = placed, sum(
            value for series, value in metrics.items()
            if series.startswith("scheduler_framework_extension_point_duration_seconds_count")
            and '"Reserve"' in series and '"Success"' in series)
        if placed >= pods:
            return metrics
        if placed > before:
            progress_at = time.monotonic()
        elif time.monotonic() - progress_at > PATIENCE_SECONDS:
            raise ControlPlaneError(f"kube-scheduler placed only {placed:.0f} of {pods} pods")


def run_kube_scheduler(workload: Workload) -> Cost:
    with closing(ControlPlane()) as plane:
        plane.start()
        plane.call_for_each("POST", [(collection_of(each), each) for each in workload.nodes + workload.pods])
        scheduler = KubeScheduler(plane, BINDS_HELD_BACK, {})
        with scheduler.running():
            metrics = await_placements(scheduler, len(workload.pods))
            # A second attempt for a pod would be charged to kube-scheduler, and flatter berth.
            if (attempts := metrics[f"{ALGORITHM}_count"]) != len(workload.pods):
                raise ControlPlaneError(f"kube-scheduler made {attempts:.0f} attempts for {len(workload.pods)} pods")
            return Cost(metrics[f"{ALGORITHM}_sum"], scheduler.peak_kib())


def compare(program: Path, names: Sequence[str], nodes: int) -> None:
    print(ROW.format("WORKLOAD", "NODES", "PODS", "SCHEDULER", "SECONDS", "PODS A SECOND", "PEAK MIB", "TIMES FASTER"))
    for name in names:
        workload = WORKLOADS[name](nodes)
        pods = len(workload.pods)
        ours = sorted(run_berth(program, workload) for _ in range(RUNS))[RUNS // 2]
        theirs = run_kube_scheduler(workload)
        for scheduler, cost, ratio in (("kube-scheduler", theirs, ""),
                                       ("berth", ours, f"{theirs.seconds / ours.seconds:.1f}")):
            print(ROW.format(name, nodes, pods, scheduler, f"{cost.seconds:.3f}", f"{pods / cost.seconds:.0f}",
                             f"{cost.peak_kib / 1024:.0f}", ratio).rstrip(), flush=True)

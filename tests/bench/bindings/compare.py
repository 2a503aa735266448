"""What Python and Go add to a call of the C library, with its answer decoded. `tools/dev build bindings_bench` runs it.

usage: compare.py CALLS_IN_C GO_TEST

Each language makes the same calls on the same store in memory, 10 in a round. The languages take 5 turns of 200
rounds, so that each meets the machine at its quietest, and the quickest round counts.
"""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable

import berth

LIMIT_US = 20
TURNS = 5
ROUNDS, CALLS = 200, 10
# The pod `next` is given one open effect.
SITE = """
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, pods: 110}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, uid: web-1, labels: {app: web}}, spec: {nodeName: n1, containers: [
  {name: main, image: nginx, command: [nginx], env: [{name: PORT, value: '80'}], resources: {requests: {cpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: next}, spec: {containers: [{name: main, image: nginx}]}}
"""


def in_python() -> dict[str, float]:
    with berth.open(mode=berth.Mode.IN_MEMORY) as scheduler:
        scheduler.apply(SITE)
        scheduler.step()
        containers = [berth.ContainerReport("main", restarts=1)]
        calls: dict[str, Callable[[], object]] = {
            "heartbeat": lambda: scheduler.heartbeat("n1"),
            "report": lambda: scheduler.report("web", "web-1", berth.Phase.RUNNING, ready=True, containers=containers),
            "step": scheduler.step,
            "open_effects": scheduler.open_effects,
            "pod_status": lambda: scheduler.pod_status("web"),
            "get": lambda: scheduler.get("Pod", "web"),
            "resolve": lambda: scheduler.resolve("web", "web-1"),
        }
        return {name: min(timeit.repeat(call, number=CALLS, repeat=ROUNDS)) / CALLS * 1e6 for name, call in calls.items()}


def in_program(*command: str) -> dict[str, float]:
    output = subprocess.check_output(command, text=True, env={**os.environ, "BERTH_BENCH_SITE": SITE})
    return {words[0]: float(words[1]) for words in map(str.split, output.splitlines()) if len(words) == 2}


def main() -> int:
    turns = [(in_program(sys.argv[1]), in_python(), in_program(sys.argv[2], "-test.run=TestCallTimes"))
             for _ in range(TURNS)]
    c, python, go = [{name: min(turn[name] for turn in language) for name in language[0]} for language in zip(*turns)]
    print(f"{'microseconds':14}{'C':>8}{'Python adds':>13}{'Go adds':>9}")
    for name, time in c.items():
        print(f"{name:14}{time:8.1f}{python[name] - time:13.1f}{go[name] - time:9.1f}")
    return any(max(python[name], go[name]) - time > LIMIT_US for name, time in c.items())


if __name__ == "__main__":
    sys.exit(main())

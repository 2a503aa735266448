"""Pods bound a second by berth and by kube-scheduler, in turn, on one API server. See docs/kubernetes.md."""
import argparse
import json
import os
import re
import statistics
import time
from pathlib import Path

from harness import NO_ELECTION, Berth, node, pod
from tools.control_plane import servers
from tools.control_plane.files import write_configuration
from tools.control_plane.processes import eventually

PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
UNLIMITED = {**NO_ELECTION, "clientConnection": {"qps": 1_000_000, "burst": 1_000_000},
             "profiles": [{"schedulerName": "berth"}]}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def count(plane, path):
    page = plane.call("GET", f"{path}?limit=1")
    return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)


def start(plane, name, round_number):
    if name == "berth":
        return Berth(plane.folder / f"store-{round_number}", plane.admin, UNLIMITED).process
    fields = {**UNLIMITED, "clientConnection": {**UNLIMITED["clientConnection"], "kubeconfig": str(plane.admin)}}
    plane.run(name, f"--config={write_configuration(plane.folder / 'scheduler.json', fields)}", "--secure-port=0")
    return plane.processes.pop(name)


def measure(plane, name, round_number, pods):
    """The pods wait before the scheduler starts, and the clock runs from the first Binding that a watch shows."""
    plane.call_for_each("POST", [(PODS, pod(f"pod-{i}", "100m")) for i in range(pods)])
    version = plane.call("GET", f"{PODS}?limit=1")["metadata"]["resourceVersion"]
    connection = plane.connect()
    watch = plane.send(connection, "GET", f"{PODS}?watch=true&resourceVersion={version}")
    process, times = start(plane, name, round_number), []
    try:
        for line in watch:
            if b'"nodeName":' in line:
                times.append(time.monotonic())
            if len(times) == pods:
                break
        assert len(times) == pods, "the watch ended early"
        eventually(lambda: count(plane, EVENTS) >= pods or time.sleep(0.1), "every Scheduled event", 600)
        result = {"bound a second": (pods - 1) / (times[-1] - times[0]),
                  "with events": pods / (time.monotonic() - times[0]), "cpu seconds": cpu_seconds(process),
                  "peak MiB": peak_mib(process)}
    finally:
        process.kill()
        process.wait()
        connection.close()
    plane.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    plane.call("DELETE", EVENTS)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--pods", type=int, default=1500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    servers.require()
    plane, results = servers.ControlPlane(), {"berth": [], "kube-scheduler": []}
    try:
        plane.start("--delete-collection-workers=16")
        plane.call_for_each("POST", [("/api/v1/nodes", node(f"node-{i}")) for i in range(arguments.nodes)])
        for round_number in range(arguments.rounds):
            for name in sorted(results, reverse=round_number % 2 == 1):
                results[name].append(measure(plane, name, round_number, arguments.pods))
                print(name, json.dumps({key: round(value, 2) for key, value in results[name][-1].items()}), flush=True)
    finally:
        plane.close()
    for name, runs in results.items():
        print("median", name, json.dumps({key: round(statistics.median(run[key] for run in runs), 2) for key in runs[0]}))


if __name__ == "__main__":
    main()

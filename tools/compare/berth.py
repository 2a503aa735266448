"""Runs the berth program on one store."""
from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.compare.decision import Decision
from tools.compare.objects import as_list
from tools.control_plane.files import Json


class BerthError(Exception):
    """A command has failed."""


class Berth:
    def __init__(self, program: Path, store: Path) -> None:
        self.program, self.store = program, store

    def run(self, *words: str | Path, stdin: str = "", under: Sequence[str | Path] = ()) -> str:
        """`under` is a command that runs the program, such as time."""
        done = subprocess.run([*under, self.program, *words, "--db", self.store],
                              input=stdin, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BerthError(f"berth {words[0]} ended with {done.returncode}: {done.stderr or done.stdout[-2000:]}")
        return done.stdout

    def apply(self, objects: Iterable[Json]) -> None:
        self.run("apply", "-f", "-", stdin=as_list(objects))

    def delete_pod(self, full_name: str) -> None:
        namespace, name = full_name.split("/")
        self.run("delete", "pod", name, "-n", namespace)

    def decide(self, pod: Json, configuration: Path) -> Decision:
        """Changes nothing."""
        [answer] = json.loads(self.run("explain", "-f", "-", "--config", configuration, "-o", "json",
                                       stdin=json.dumps(pod)))
        if answer["node"]:
            return Decision(node=answer["node"], scores={
                node["name"]: node.get("scores", {}) for node in answer["nodes"] if node["feasible"]})
        preemption = answer.get("preemption") or {}
        return Decision(message=answer["message"], nominated_node=preemption.get("node"),
                        victims=sorted(preemption.get("victims", [])))

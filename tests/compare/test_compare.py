"""`tools/dev compare` at its smallest, with berth as it is and with a berth that decides wrongly."""
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from tools.compare.decision import Decision, difference
from tools.control_plane import servers
from tools.control_plane.files import write_configuration

BERTH = os.environ.get("BERTH", str(Path(__file__).resolve().parents[2] / "build" / "berth"))


def compare(*words):
    return subprocess.run([sys.executable, "-B", "-m", "tools.compare", *words], capture_output=True, text=True)


class Program(unittest.TestCase):
    def test_speed_has_both_rates_and_their_ratio(self):
        done = compare("speed", "--berth", BERTH, "--workload", "spread", "--nodes", "10")
        self.assertEqual(done.returncode, 0, done.stderr)
        theirs, ours = (line.split() for line in done.stdout.splitlines()[1:])
        self.assertEqual([theirs[:4], ours[:4]], [["spread", "10", "20", name] for name in ("kube-scheduler", "berth")])
        ratio = float(ours[7])
        # The printed rates are rounded to whole numbers.
        self.assertGreaterEqual(ratio + 0.05, (int(ours[5]) - 0.5) / (int(theirs[5]) + 0.5))
        self.assertLessEqual(ratio - 0.05, (int(ours[5]) + 0.5) / (int(theirs[5]) - 0.5))

    def test_only_the_wrong_decision_differs_and_its_files_repeat_it(self):
        temporary = tempfile.TemporaryDirectory(prefix="berth-compare-test-")
        self.addCleanup(temporary.cleanup)
        folder = Path(temporary.name)
        unbalanced = write_configuration(folder / "unbalanced.json", {"profiles": [
            {"plugins": {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}}]})
        faulty = folder / "faulty"
        faulty.write_text(f"""#!/bin/bash
# The first pod is tried without one of the scores.
if [[ $1 == explain ]] && mkdir {shlex.quote(str(folder / "tried"))} 2>/dev/null; then
  set -- "${{@/*config.json/{unbalanced}}}"
fi
exec {shlex.quote(BERTH)} "$@"
""")
        faulty.chmod(0o700)

        done = compare("agreement", "--berth", faulty, "--seed", "4", "--clusters", "1", "--keep", folder / "kept")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("24 of 25 decisions agree", done.stdout)
        [kept] = (folder / "kept").iterdir()
        self.assertRegex(done.stdout, f"{re.escape(str(kept))}: NodeResourcesBalancedAllocation's score .* berth has 0,")

        def berth(*words):
            return subprocess.check_output([BERTH, *words, "--db", "store"], cwd=kept)
        berth("apply", "-f", "cluster.json")
        [answer] = json.loads(berth("explain", "-f", "pod.json", "--config", "config.json", "-o", "json"))
        recorded = json.loads((kept / "kube-scheduler.json").read_text())["scores"]
        self.assertEqual({node["name"]: node["score"] for node in answer["nodes"] if node["feasible"]},
                         {name: sum(scores.values()) for name, scores in recorded.items()})


class Differences(unittest.TestCase):
    PLACED = Decision(node="a", scores={"a": {"Fit": 9}, "b": {"Fit": 9}, "c": {"Fit": 8}})
    PREEMPTING = Decision(message="full", nominated_node="a", victims=["shop/x"])

    def test_any_of_the_best_nodes_agrees(self):
        self.assertIsNone(difference(replace(self.PLACED, node="b"), self.PLACED))

    def test_a_lone_node_needs_no_score(self):
        self.assertIsNone(difference(Decision(node="a", scores={"a": {"Fit": 9}}), Decision(node="a", scores={"a": {}})))

    def test_each_fact_is_compared(self):
        for theirs, change, what in [
                (self.PLACED, {"node": "c"}, "node"),
                (self.PLACED, {"scores": {"a": {"Fit": 9}, "b": {"Fit": 9}}}, "feasible nodes"),
                (self.PLACED, {"scores": {**self.PLACED.scores, "c": {"Fit": 8, "Image": 1}}}, "Image's score for c"),
                (self.PREEMPTING, {"message": "empty"}, "message"),
                (self.PREEMPTING, {"nominated_node": "b"}, "nominated node"),
                (self.PREEMPTING, {"victims": ["shop/y"]}, "victims")]:
            self.assertRegex(difference(replace(theirs, **change), theirs) or "", f"^{what}: ")


if __name__ == "__main__":
    servers.require()
    unittest.main()

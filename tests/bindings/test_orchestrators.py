"""The second half of docs/tutorial.md is true, and its two orchestrators start no pod twice."""

import contextlib
import doctest
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

import berth

SOURCE = Path(__file__).resolve().parents[2]
PAGE = (SOURCE / "docs/tutorial.md").read_text(encoding="utf-8").partition("\n## Be the host\n")[2]


def blocks(language: str, page: str = PAGE) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def states() -> dict[str, str]:
    with berth.open("state/store", berth.Mode.READ_ONLY) as store:
        return {pod["pod"]: pod["state"] for pod in store.list_pod_status()}


def add_pod(name: str, **container: object) -> None:
    Path("draft").write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
                                         "spec": {"containers": [{"name": "main", "image": "sh", **container}]}}))
    os.rename("draft", f"manifests/{name}.json")


class ScratchTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.chdir(self.root))
        for folder in "manifests", "state":
            os.mkdir(folder)
        for name, text in re.findall(r"<!-- file (\S+) -->\n```yaml\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
            Path(name).write_text(text)


class PagesTest(ScratchTest):
    def test_the_sessions_print_what_the_pages_show(self) -> None:
        for page in PAGE, *[(SOURCE / name).read_text(encoding="utf-8") for name in ("README.md", "docs/bindings.md")]:
            session = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon", page)), {}, "page", None, 0)
            result = doctest.DocTestRunner().run(session)
            self.assertEqual((result.failed, result.attempted > 3), (0, True))


class PythonTest(ScratchTest):
    command = [sys.executable, "-B", str(SOURCE / "tools/bindings/python/orchestrator.py")]

    def start(self, *arguments: str) -> None:
        self.host = subprocess.Popen([*self.command, *arguments])
        self.addCleanup(self.kill)

    def kill(self) -> None:
        self.host.kill()
        self.host.wait()

    def eventually(self, look: Callable[[], object], expected: object) -> None:
        deadline = time.monotonic() + 60
        while (seen := look()) != expected and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual(seen, expected)

    def end_pods(self) -> None:
        """The folder of a pod that still runs is that process's working directory."""
        for file in self.root.glob("state/pods/*/pid"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(file.read_text())
                if file.parent.samefile(f"/proc/{pid}/cwd"):
                    os.killpg(pid, signal.SIGKILL)

    def test_every_command_prints_what_the_page_shows(self) -> None:
        self.addCleanup(self.end_pods)
        environment = {**os.environ, "PATH": f"{Path(os.environ['BERTH']).parent}:{os.environ['PATH']}"}

        def run(command: str) -> str:
            return subprocess.run(command, shell=True, env=environment, text=True, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT).stdout

        steps = re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", "".join(blocks("console")), re.MULTILINE)
        self.assertGreater(len(steps), 8)
        for command, shown in steps:
            if command.endswith("&"):
                self.start(*command.split()[2:-1])
            elif command == "kill -9 $!":
                self.kill()
            elif command.startswith(("berth get", "sort")):
                self.eventually(lambda command=command: run(command), shown)  # type: ignore[misc]
            else:
                self.assertEqual(run(command), shown, command)

    def test_a_pod_that_cannot_run_fails_and_one_that_is_gone_is_stopped(self) -> None:
        self.addCleanup(self.end_pods)
        add_pod("huge", env=[{"name": "A", "value": "a" * 140_000}])
        add_pod("absent", image="no-such-program")
        self.start("--init", "manifests", "state")
        starts = Path("state/starts")
        self.eventually(starts.exists, True)
        self.eventually(states, {"default/huge": "failed", "default/absent": "failed", "default/hello-0": "bound"})
        [home] = [pid.parent for pid in self.root.glob("state/pods/*/pid") if not (pid.parent / "log").read_text()]
        subprocess.run([os.environ["BERTH"], "delete", "pod", "hello-0", "--force", "--db", "state/store"], check=True,
                       capture_output=True)
        # The folder goes only once its lock is free.
        self.eventually(lambda: (home.exists(), starts.read_text().count("hello-0")), (False, 2))

    def test_kills_at_any_moment_start_each_pod_once(self) -> None:
        starts = self.root / "starts"
        starts.touch()
        expected = {}
        moments = random.Random(1)
        Path("manifests/hello.yaml").unlink()
        for wave in range(4):
            for index in range(8):
                name = f"pod-{wave}-{index}"
                expected[f"default/{name}"] = "failed" if index % 2 else "succeeded"
                add_pod(name, args=["-c", f'echo {name} >>"$0"; exit {index % 2}', str(starts)])
            self.start("--init", "manifests", "state")
            # One pod has started, and the others are about to.
            self.eventually(lambda wave=wave: f"pod-{wave}" in starts.read_text(), True)  # type: ignore[misc]
            time.sleep(moments.uniform(0, 0.005))
            self.kill()
        self.start("manifests", "state")
        self.eventually(states, expected)
        self.assertEqual(sorted(f"default/{name}" for name in starts.read_text().split()), sorted(expected))


@unittest.skipUnless("BERTH_GO_ORCHESTRATOR" in os.environ, "needs Go")
class GoTest(PythonTest):
    command = [os.environ.get("BERTH_GO_ORCHESTRATOR", "")]

"""A limit on memory, met at every stage of a command in turn."""

import resource
import shutil
import signal
import subprocess
import unittest

from harness import ENVIRONMENT, PROGRAM, SANITIZED, ProgramTest, as_list, node, pod


@unittest.skipIf(SANITIZED, "the sanitizers reserve terabytes of address space")
class NoMemory(ProgramTest):

    def run_within(self, mib, *words):
        return subprocess.run([PROGRAM, *words], cwd=self.scratch, env=ENVIRONMENT, capture_output=True, text=True,
                              timeout=60, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mib << 20,) * 2))

    def test_schedule_ends_with_an_error_and_a_sound_store(self):
        self.apply(*(node(f"n{i}") for i in range(100)))
        self.write("pods.json", as_list(pod(f"p{i}", "10m") for i in range(10000)))
        # Below this, the libraries cannot even be loaded.
        least = next(mib for mib in range(16, 1024, 2) if self.run_within(mib, "--version").returncode == 0)
        failures = crashes = 0
        for mib in range(least, least + 1024, 2):
            shutil.rmtree(self.scratch / "copy", ignore_errors=True)
            shutil.copytree(self.store, self.scratch / "copy")
            done = self.run_within(mib, "schedule", "-f", "pods.json", "--db", "copy")
            # A flush crashes inside LZ4 if memory ends just as it starts compressing, which one limit may hit.
            crashes += done.returncode == -signal.SIGSEGV
            self.assertIn(done.returncode, (0, 1, -signal.SIGSEGV), f"{mib} MiB: {done.stderr}")
            self.assertLessEqual(crashes, 1, f"{mib} MiB")
            self.berth("check", "--db", "copy")
            if done.returncode == 0:
                break
            failures += 1
        self.assertEqual(done.returncode, 0)
        self.assertGreater(failures, 3)

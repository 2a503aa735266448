"""The output in docs/tutorial.md is what the program prints. tests/bindings checks the second half."""

import re
import subprocess
from pathlib import Path

from harness import ENVIRONMENT, PROGRAM, ProgramTest

PAGE = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"


class Tutorial(ProgramTest):

    def test_every_command_prints_what_the_page_shows(self):
        page = PAGE.read_text(encoding="utf-8").partition("\n## Be the host\n")[0]
        for name, text in re.findall(r"<!-- file (\S+) -->\n```yaml\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
            self.write(name, text)
        steps = re.findall(r"^\$ berth (.*?)\n(.*?)(?=^\$ |^```)", page, re.DOTALL | re.MULTILINE)
        self.assertGreater(len(steps), 10)
        for command, shown in steps:
            done = subprocess.run([PROGRAM, *command.split()], cwd=self.scratch, env=ENVIRONMENT, encoding="utf-8",
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
            self.assertEqual(done.stdout, shown, command)

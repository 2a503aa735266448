"""Code in the README and the docs is code that is compiled.

A block that follows the line `<!-- from PATH -->` must equal that file; or, if the file has them, what stands between
its lines `// [excerpt begin]` and `// [excerpt end]`.
"""

import re
import unittest

from harness import SOURCE


def excerpt(path):
    text = (SOURCE / path).read_text()
    marked = re.search(r"// \[excerpt begin\]\n(.*?)^ *// \[excerpt end\]", text, re.DOTALL | re.MULTILINE)
    return marked[1] if marked else text


class ExcerptTest(unittest.TestCase):
    def test_every_marked_block_equals_its_source(self):
        self.maxDiff = None
        shown = set()
        for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
            text = page.read_text()
            blocks = re.findall(r"<!-- from (\S+) -->\n+```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
            self.assertEqual(len(blocks), text.count("<!-- from "), f"{page.name} has a marker without a block")
            for path, block in blocks:
                self.assertEqual(block, excerpt(path), f"{page.name} differs from {path}")
                shown.add(path)
        self.assertIn("tools/example/main.cc", shown)

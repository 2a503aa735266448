"""usage: run_seeded.py FUZZER COUNT. Runs a fuzzer on short random inputs that are the same every time."""
import random
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    fuzzer, count = sys.argv[1], int(sys.argv[2])
    generator = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [Path(scratch, str(index)) for index in range(count)]
        for path in inputs:
            path.write_bytes(generator.randbytes(generator.choice((4, 5, 8, 9))))
        return subprocess.run([fuzzer, *inputs], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

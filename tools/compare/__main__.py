"""The command line of `tools/dev compare`."""
from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tools.compare import agreement, speed
from tools.compare.berth import BerthError
from tools.compare.workloads import WORKLOADS
from tools.control_plane import servers

BUILD = Path(__file__).resolve().parents[2] / "build"
DESCRIPTION = f"""Runs berth beside the real kube-scheduler, with etcd and an API server on loopback.

speed: {speed.__doc__}
agreement: {agreement.__doc__}
The exit code is 1 if a decision differs, and 2 if the comparison could not be made."""


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev compare", description=DESCRIPTION,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("speed", "agreement"), help="default: both")
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", metavar="PROGRAM", help="default: build/berth")
    group = parser.add_argument_group("speed")
    group.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated; default: all")
    group.add_argument("--nodes", type=count, default=5000, help="the pods grow with them; default: %(default)s")
    group = parser.add_argument_group("agreement")
    group.add_argument("--clusters", type=count, default=40, help="default: %(default)s")
    group.add_argument("--seed", type=int, default=1, help="of the first cluster; default: %(default)s")
    group.add_argument("--keep", type=Path, default=BUILD / "differs", metavar="FOLDER",
                       help="for the decisions that differ; default: build/differs")
    arguments = parser.parse_args()
    if not arguments.berth.is_file():
        parser.error(f"{arguments.berth} is missing; `tools/dev build` makes build/berth")
    if not servers.is_installed():
        parser.error("there is no control plane; tools/control_plane/install installs it")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    program = arguments.berth.resolve()
    try:
        if arguments.part != "agreement":
            speed.compare(program, arguments.workload or list(WORKLOADS), arguments.nodes)
        if arguments.part != "speed":
            seeds = range(arguments.seed, arguments.seed + arguments.clusters)
            return 0 if agreement.compare(program, seeds, arguments.keep) else 1
    except (BerthError, servers.ControlPlaneError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

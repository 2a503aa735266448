"""Starts servers, and waits for them."""
from __future__ import annotations

import ctypes
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# Nothing may reach a proxy, or the cluster that it happens to run in.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.lower().endswith("_proxy") and not name.startswith("KUBE")}


def spawn(command: Sequence[str | Path], log: Path) -> subprocess.Popen[bytes]:
    """Starts a process that does not outlive this one."""
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    with open(log, "w") as output:
        return subprocess.Popen(command, stdout=output, stderr=output, env=ENVIRONMENT,
                                preexec_fn=lambda: prctl(set_parent_death_signal, signal.SIGKILL))


def eventually(condition: Callable[[], Result], what: str, seconds: float = 60) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.03)
    return result


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports

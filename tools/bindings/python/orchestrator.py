"""usage: orchestrator.py [--init] MANIFEST_FOLDER STATE_FOLDER"""
import fcntl, os, pathlib, select, subprocess, sys

import berth

NODE = "{apiVersion: v1, kind: Node, metadata: {name: local}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 110}}}"
SHELL = 'echo $$ >pid && "$@" >log 2>&1 && : >succeeded'


def tend(pod: berth.PodStatus, eviction: int | None) -> None:
    """Starts the pod once and reports on it, or stops it."""
    home = state / "pods" / pod["uid"].encode().hex()
    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:  # Its process holds the lock, and so is running.
            if eviction:
                subprocess.run("kill -9 -$(cat pid)", shell=True, cwd=home)
            else:
                scheduler.set_phase(pod["pod"], pod["uid"], berth.Phase.RUNNING)
            return
        if eviction:
            scheduler.settle(eviction)
        elif (home / "pid").exists():
            phase = berth.Phase.SUCCEEDED if (home / "succeeded").exists() else berth.Phase.FAILED
            scheduler.set_phase(pod["pod"], pod["uid"], phase)
        else:
            main = scheduler.resolve(pod["pod"], pod["uid"])["containers"][0]
            subprocess.Popen(["/bin/sh", "-c", SHELL, "sh", *main["argv"]], env={**os.environ, **main["env"]},
                             cwd=home, pass_fds=[lock.fileno()], start_new_session=True)


folder, state = map(pathlib.Path, sys.argv[-2:])
mode = berth.Mode.CREATE_IF_MISSING if "--init" in sys.argv else berth.Mode.MUST_EXIST
with berth.open(state / "store", mode, serve_operators=True) as scheduler:
    scheduler.apply(NODE)
    while True:
        try:
            scheduler.deliver(folder, "folder", keep_edits=True)
        except berth.InvalidError as error:  # A bad file changes nothing.
            print(error, file=sys.stderr)
        scheduler.step()
        effects = {(effect.type, effect.uid): effect.id for effect in scheduler.open_effects()}
        for pod in scheduler.list_pod_status(node="local"):
            eviction = effects.get(("evict", pod["uid"]))
            try:
                if eviction or ("bind", pod["uid"]) in effects or pod["state"] == "bound":
                    tend(pod, eviction)
            except (berth.UnsuitableError, berth.NotFoundError, berth.ConflictError) as error:
                print(error, file=sys.stderr)  # It lacks a ConfigMap, say, or has just been deleted.
        select.select([scheduler], [], [], 0.5)

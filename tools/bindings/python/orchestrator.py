"""usage: orchestrator.py [--init] MANIFEST_FOLDER STATE_FOLDER"""
import fcntl, os, pathlib, select, subprocess, sys

import berth

NODE = "{apiVersion: v1, kind: Node, metadata: {name: local}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 110}}}"
START = 'echo $$ >pid && "$@" >log 2>&1 && : >succeeded'
STOP = 'flock -n lock rm -r "$PWD" || kill -9 -$(cat pid)'


def tend(pod: str, uid: str, home: pathlib.Path) -> berth.Phase:
    """Starts the pod unless that has been done, and says how it is."""
    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if (home / "pid").exists():
                return berth.Phase.SUCCEEDED if (home / "succeeded").exists() else berth.Phase.FAILED
            main = scheduler.resolve(pod, uid)["containers"][0]
            argv = [main["image"], *main["argv"]] if main["usesEntrypoint"] else main["argv"]
            subprocess.Popen(["/bin/sh", "-c", START, "sh", *argv], env={**os.environ, **main["env"]}, cwd=home,
                             pass_fds=[lock.fileno()], start_new_session=True)
        except BlockingIOError:  # Its process holds the lock.
            pass
        except (OSError, ValueError):  # No process can have such arguments or variables.
            return berth.Phase.FAILED
    return berth.Phase.RUNNING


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
        pods = {state / "pods" / pod["uid"].encode().hex(): pod for pod in scheduler.list_pod_status(node="local")}
        for home in state.glob("pods/*"):
            if home not in pods or pods[home]["state"] == "terminating":
                subprocess.run(STOP, shell=True, cwd=home)
        for effect in scheduler.open_effects():
            stopped = not (state / "pods" / effect.uid.encode().hex()).exists()
            if effect.node == "local" and (effect.type == "bind" or effect.type == "evict" and stopped):
                scheduler.settle(effect.id)
        for home, pod in pods.items():
            try:
                if pod["state"] == "bound":
                    scheduler.set_phase(pod["pod"], pod["uid"], tend(pod["pod"], pod["uid"], home))
            except berth.Error as error:  # It lacks a ConfigMap, say, or has just been deleted.
                print(error, file=sys.stderr)
        select.select([scheduler], [], [], 0.5)

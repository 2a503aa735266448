"""An open store. scheduler.h says more about what each call does."""

import builtins
import json
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from datetime import datetime
from itertools import count
from typing import Any, Self, cast

from . import _c
from ._c import text
from .changes import Batch, Changes, apply_options, manifest_arguments
from .values import (Change, ChangeList, CommitResult, Effect, Json, Manifests, PodStatus, RolloutStatus, RunnablePod,
                     Step, StoreInfo, Validation)

_ALL_CHANGES = 2**64 - 1


def _take_effects(effects: c_void_p) -> list[Effect]:
    taken = []
    for index in count():
        pointer = _c.library.berth_effects_at(effects, c_size_t(index))
        if not pointer:
            break
        effect = pointer[0]
        fields, claims = _c.decode(effect.json.decode())[0], effect.resource_claims
        taken.append(Effect(fields["id"], fields["type"], fields.get("pod", ""), fields.get("uid", ""),
                            fields.get("node", ""), fields["repeat"], fields["epoch"], fields,
                            effect.preemptor.decode(), json.loads(claims) if claims else []))
    _c.library.berth_effects_free(effects)
    return taken


def _query(kind: str | None, namespace: str | None, selector: str | None, node: str | None) -> Any:
    return _c.sized(_c.Query, text(kind), text(namespace), text(selector), text(node))


class Scheduler(Changes):
    """Places pods on nodes, and remembers across crashes. berth.open makes one, and `with` closes it.

    Any thread may call it, and no call holds the GIL. A change is on disk when its call returns.
    """

    def __init__(self, handle: _c.Handle, dry_run: bool) -> None:
        self._handle = handle
        self._dry_run = dry_run
        weakref.finalize(self, handle.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Releases the store, as soon as any calls that are under way have returned."""
        self._handle.close()

    def fork(self) -> "Scheduler":
        """A second scheduler that goes on from the last commit in memory, to see what a change would do."""
        fork = c_void_p()
        self._change("fork", byref(fork))
        return Scheduler(_c.Handle(fork, self._handle.callbacks), dry_run=True)

    def _change(self, name: str, *arguments: object) -> None:
        with self._handle as pointer:
            _c.call("berth_" + name, pointer, *arguments)

    def _ask(self, name: str, *arguments: object) -> Any:
        with self._handle as pointer:
            return _c.ask("berth_" + name, pointer, *arguments)

    # Changes, besides those that a Batch has too.

    def batch(self) -> Batch:
        return Batch(lambda batch: cast(CommitResult, self._ask("commit", batch)))

    def apply(self, manifests: Manifests, *, source: str | None = None, namespace: str | None = None,
              if_uid: str | None = None, keep_secrets: bool = False, validation: Validation = "strict") -> CommitResult:
        """Adds or updates objects. Without `keep_secrets` a Secret is skipped, with a warning in the result."""
        options = apply_options(source, namespace, if_uid, keep_secrets, validation)
        return cast(CommitResult, self._ask("apply_with", *manifest_arguments(manifests), options))

    def deliver(self, folder: _c.StrPath, set_name: str, *, keep_edits: bool = False, recursive: bool = False,
                namespace: str | None = None, keep_secrets: bool = False,
                validation: Validation = "strict") -> CommitResult:
        """Makes the set hold exactly what the folder does. InvalidError if that is missing or empty, or a file is."""
        options = apply_options(None, namespace, None, keep_secrets, validation)
        return cast(CommitResult, self._ask("deliver", _c.path(folder), text(set_name), options,
                                            _c.bits(True, keep_edits, recursive)))

    def delete(self, kind: str, name: str, *, if_uid: str | None = None, force: bool = False, cascade: bool = False,
               missing_ok: bool = False) -> CommitResult:
        """From the store's own host, says that a pod or node is gone."""
        return cast(CommitResult, self._ask("delete_with", text(kind), text(name), text(if_uid),
                                            _c.bits(force, cascade, missing_ok)))

    def drain(self, node: str, *, by: str | None = None, force: bool = False,
              delete_emptydir_data: bool = False) -> Json:
        """Cordons the node, and evicts what budgets allow. Gives the pods "evicting", "blocked" and "stranded"."""
        return cast(Json, self._ask("drain_with", text(node), text(by), _c.bits(force, delete_emptydir_data)))

    def heartbeat(self, node: str) -> None:
        """Says that the node has just been heard from, and has it watched from now on."""
        self._change("heartbeat", text(node))

    def fence(self, node: str) -> Json:
        """Says that the node certainly runs nothing. Gives the pods "requeued" and "deleted"."""
        return cast(Json, self._ask("fence", text(node)))

    def rebalance(self, max_moves: int = 10) -> Json:
        """Opens "moves" that improve the site."""
        return cast(Json, self._ask("rebalance", _c.int32(max_moves)))

    def allow(self, pod: str, plugin: str, *, if_uid: str | None = None) -> None:
        """Ends the plugin's Wait for the pod."""
        self._change("allow", text(pod), text(plugin), text(if_uid))

    def reject(self, pod: str, plugin: str, reason: str, *, if_uid: str | None = None) -> None:
        self._change("reject", text(pod), text(plugin), text(reason), text(if_uid))

    def wake(self, plugin: str) -> None:
        """Has the pods that the plugin has rejected tried again."""
        self._change("wake", text(plugin))

    # Deciding.

    def step(self, max_attempts: int = 0) -> Step:
        """Schedules until nothing can move, or for `max_attempts`.

        Each effect is on disk. It is offered once, and once more after each open until it is settled.
        """
        effects, again_in, more = c_void_p(), c_int64(), c_char_p()
        self._change("step_with", None, c_size_t(max_attempts), byref(effects), byref(again_in),
                     byref(more) if self._dry_run else None)
        return Step(_take_effects(effects), again_in.value / 1000 if again_in.value >= 0 else None,
                    _c.parse(more)["notCalled"] if self._dry_run else [])

    def open_effects(self) -> builtins.list[Effect]:
        """All that are not yet done or refused."""
        effects = c_void_p()
        self._change("list_effects", byref(effects))
        return _take_effects(effects)

    def fileno(self) -> int:
        """Readable while a step is due, so the scheduler itself can be given to select, selectors or asyncio."""
        descriptor = c_int32()
        self._change("descriptor", byref(descriptor))
        return descriptor.value

    async def effects(self) -> AsyncIterator[Effect]:
        """Steps on the event loop whenever that is due, for one task at a time. Cancel it before closing."""
        import asyncio  # It takes longer to import than all the rest.

        loop, due = asyncio.get_running_loop(), asyncio.Event()
        while True:
            descriptor = self.fileno()
            loop.add_reader(descriptor, due.set)
            try:
                await due.wait()
            finally:
                loop.remove_reader(descriptor)
            due.clear()
            for effect in self.step().effects:
                yield effect

    # Looking.

    def get(self, kind: str, name: str) -> Json:
        """The manifest, with berth's decisions written into it."""
        return cast(Json, self._ask("get", text(kind), text(name)))

    def list(self, kind: str | None = None, *, namespace: str | None = None, selector: str | None = None,
             node: str | None = None) -> builtins.list[Json]:
        """Manifests. `selector` is as for kubectl -l, and `node` keeps only the pods that are there."""
        return self.list_at(kind, namespace=namespace, selector=selector, node=node)[0]

    def list_at(self, kind: str | None = None, *, namespace: str | None = None, selector: str | None = None,
                node: str | None = None) -> tuple[builtins.list[Json], int]:
        """The same with the commit that they are of, from which `changes` and `watch` can go on."""
        out, commit = c_char_p(), c_uint64()
        self._change("list_with", _query(kind, namespace, selector, node), byref(out), byref(commit))
        return _c.parse(out), commit.value

    def for_each(self, visit: Callable[[Json], object], kind: str | None = None, *, namespace: str | None = None,
                 selector: str | None = None, node: str | None = None) -> None:
        """The same one at a time, so that a long answer is never whole in memory."""
        failures = []

        def on_manifest(context: None, manifest: bytes) -> int:
            try:
                visit(json.loads(manifest))
            except BaseException as failure:
                failures.append(failure)
            return len(failures)

        self._change("for_each_with", _query(kind, namespace, selector, node), _c.Visitor(on_manifest), None, None)
        if failures:
            raise failures[0]

    def changes(self, since: int | None = None, *, wait: float = 0) -> ChangeList:
        """What the commits after `since` did, or all that is kept. Waits up to `wait` seconds for there to be one."""
        return cast(ChangeList, self._ask("changes", c_uint64(_ALL_CHANGES if since is None else since),
                                          c_int64(_c.milliseconds(wait))))

    def watch(self, since: int) -> Iterator[Change]:
        """The same without end."""
        while True:
            # A signal, or closing, is noticed only between calls.
            feed = self.changes(since, wait=0.25)
            since = feed["commit"]
            yield from feed["changes"]

    def pod_status(self, pod: str) -> PodStatus:
        return cast(PodStatus, self._ask("get_pod_status", text(pod)))

    def list_pod_status(self, *, namespace: str | None = None, selector: str | None = None,
                        node: str | None = None) -> builtins.list[PodStatus]:
        """Much cheaper than `list`, since it reads no manifest."""
        found: list[PodStatus] = self._ask("list_pod_status_with", _query(None, namespace, selector, node))
        return found

    def resolve(self, pod: str, uid: str | None = None, *, pod_ips: Sequence[str] = (), host_ips: Sequence[str] = (),
                mask_secrets: bool = False) -> RunnablePod:
        """What a kubelet would start. UnsuitableError names all that is missing."""
        options = None
        if pod_ips or host_ips or mask_secrets:
            options = _c.sized(_c.ResolveOptions, text(",".join(pod_ips)), text(",".join(host_ips)), mask_secrets)
        return cast(RunnablePod, self._ask("resolve", text(pod), text(uid), options))

    def list_node_usage(self) -> builtins.list[Json]:
        return cast("list[Json]", self._ask("list_node_usage"))

    def list_devices(self) -> builtins.list[Json]:
        return cast("list[Json]", self._ask("list_devices"))

    def list_queue_status(self) -> builtins.list[Json]:
        return cast("list[Json]", self._ask("list_queue_status"))

    def list_group_status(self) -> builtins.list[Json]:
        return cast("list[Json]", self._ask("list_group_status"))

    def rollout_status(self, kind: str, name: str) -> RolloutStatus:
        return cast(RolloutStatus, self._ask("rollout_status", text(kind), text(name)))

    def rollout_history(self, kind: str, name: str) -> builtins.list[Json]:
        return cast("list[Json]", self._ask("rollout_history", text(kind), text(name)))

    def history(self, kind: str | None = None, name: str | None = None, *,
                since: datetime | None = None) -> builtins.list[Json]:
        """What has happened, oldest first: all that is kept, or one object's."""
        start = c_int64(int(since.timestamp()) if since else 0)
        return cast("list[Json]", self._ask("history", text(kind), text(name), start))

    def explain(self, pod: str, *, all_reasons: bool = False) -> Json:
        """Tries a stored pod as if it were pending, and changes nothing."""
        return cast(Json, self._ask("explain", text(pod), bool(all_reasons)))

    def explain_manifests(self, manifests: Manifests, *, all_reasons: bool = False) -> builtins.list[Json]:
        """The same for pods and workloads that are not stored."""
        return cast("list[Json]", self._ask("explain_manifests", *manifest_arguments(manifests), bool(all_reasons)))

    def metrics(self) -> Json:
        return cast(Json, self._ask("metrics"))

    def info(self) -> StoreInfo:
        return cast(StoreInfo, self._ask("info"))

    # Looking after the store.

    def check(self) -> builtins.list[str]:
        """What is wrong with it."""
        return cast("list[str]", self._ask("check"))

    def backup(self, directory: _c.StrPath, *, without_secrets: bool = False, replace: bool = False) -> None:
        """Copies the present commit. `replace` brings an earlier backup up to date, atomically."""
        self._change("backup_with", _c.path(directory), _c.bits(without_secrets, replace))

    def resume(self) -> None:
        """Lets a restored store decide again."""
        self._change("resume")

    def upgrade(self) -> Json:
        """Reads the stored objects again, if `info` says "needsUpgrade"."""
        return cast(Json, self._ask("upgrade"))

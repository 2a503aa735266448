"""The changes that a Scheduler makes at once, and a Batch makes together. A name is "name" or "namespace/name"."""

import abc
import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Self

from . import _c
from ._c import text
from .errors import InvalidError
from .values import CommitResult, ContainerReport, Manifests, Outcome, Phase, Validation


def manifest_arguments(manifests: Manifests) -> tuple[bytes, c_size_t]:
    if isinstance(manifests, str):
        data = manifests.encode()
    elif isinstance(manifests, bytes):
        data = manifests
    else:
        objects = [manifests] if isinstance(manifests, Mapping) else manifests
        data = "\n".join(json.dumps(dict(item)) for item in objects).encode()
    return data, c_size_t(len(data))


def apply_options(source: str | None, namespace: str | None, if_uid: str | None, keep_secrets: bool,
                  validation: Validation) -> Any:
    flags = {"strict": 0, "warn": 2, "trusted": 4}.get(validation)
    if flags is None:
        raise InvalidError(f"validation is {validation!r}, and not 'strict', 'warn' or 'trusted'")
    return _c.sized(_c.ApplyOptions, text(source), text(namespace), text(if_uid), flags | keep_secrets)


class Changes(abc.ABC):
    """`if_uid` is the UID that the object must have, or else ConflictError."""

    @abc.abstractmethod
    def _change(self, name: str, *arguments: object) -> None:
        """Calls berth_NAME or berth_batch_NAME."""

    def settle(self, effect: int, outcome: Outcome = Outcome.DONE, reason: str | None = None) -> None:
        """Says how the effect of that id went. Settling a closed effect changes nothing."""
        self._change("settle", c_uint64(effect), outcome, text(reason))

    def set_phase(self, pod: str, uid: str, phase: Phase, message: str | None = None) -> None:
        """Reports on a pod as a kubelet would. Its bind is then done."""
        self._change("set_phase", text(pod), text(uid), phase, text(message))

    def report(self, pod: str, uid: str, phase: Phase, *, ready: bool = False,
               containers: Sequence[ContainerReport] = (), message: str | None = None) -> None:
        """The same, with its readiness and its containers. Repeating a report writes nothing."""
        array = (_c.ContainerReport * len(containers))(*[
            _c.ContainerReport(text(one.name), _c.int32(one.restarts), one.exit_code is not None,
                               _c.int32(one.last_exit_code if one.exit_code is None else one.exit_code),
                               text(one.reason))
            for one in containers]) if containers else None
        self._change("report", text(pod), text(uid), phase, bool(ready), array, c_size_t(len(containers)),
                     text(message))

    def evict(self, pod: str, *, if_uid: str | None = None) -> None:
        """Asks for an evict effect. ConflictError: a disruption budget forbids it."""
        self._change("evict", text(pod), text(if_uid))

    def patch(self, kind: str, name: str, patch: str | Mapping[str, Any], *, if_uid: str | None = None) -> None:
        """Merges as RFC 7386 says: None removes a field, and a list replaces the list."""
        merge = patch if isinstance(patch, str) else json.dumps(dict(patch))
        self._change("patch", text(kind), text(name), text(merge), text(if_uid))

    def label(self, kind: str, name: str, key: str, value: str | None, *, if_uid: str | None = None,
              overwrite: bool = True) -> None:
        """A value of None removes it."""
        self._change("label", text(kind), text(name), text(key), text(value), text(if_uid), not overwrite)

    def annotate(self, kind: str, name: str, key: str, value: str | None, *, if_uid: str | None = None,
                 overwrite: bool = True) -> None:
        """A value of None removes it."""
        self._change("annotate", text(kind), text(name), text(key), text(value), text(if_uid), not overwrite)

    def taint(self, node: str, taint: str, *, by: str | None = None, strict: bool = False) -> None:
        """Sets "key=value:effect" or "key:effect", until all who have set it have lifted it. `by` is else the host."""
        self._change("taint", text(node), text(taint), text(by), bool(strict))

    def untaint(self, node: str, taint: str, *, by: str | None = None, strict: bool = False) -> None:
        """Also takes "key", for every effect."""
        self._change("untaint", text(node), text(taint), text(by), bool(strict))

    def cordon(self, node: str, *, by: str | None = None) -> None:
        """The node takes no pods until all who have cordoned it have uncordoned it."""
        self._change("cordon_with", text(node), 1, text(by))

    def uncordon(self, node: str, *, by: str | None = None) -> None:
        self._change("cordon_with", text(node), 0, text(by))

    def scale(self, kind: str, name: str, replicas: int) -> None:
        self._change("scale", text(kind), text(name), _c.int32(replicas))

    def pause_rollout(self, deployment: str, paused: bool = True) -> None:
        self._change("rollout_pause", text(deployment), bool(paused))

    def restart_rollout(self, kind: str, name: str) -> None:
        self._change("rollout_restart", text(kind), text(name))

    def undo_rollout(self, kind: str, name: str, to_revision: int = 0) -> None:
        """Goes back to that revision, or with 0 to the one before the latest."""
        self._change("rollout_undo", text(kind), text(name), c_int64(to_revision))


class Batch(Changes):
    """Changes that commit together, in one sync, or not at all. For one thread at a time.

    Scheduler.batch makes one. `with` commits it at the end of the block, unless that raises, and sets `result`.
    """

    result: CommitResult

    def __init__(self, commit: Callable[[c_void_p], CommitResult]) -> None:
        self._commit = commit
        self._pointer = c_void_p(_c.library.berth_batch_new())
        if not self._pointer:
            raise MemoryError
        weakref.finalize(self, _c.library.berth_batch_free, self._pointer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is None:
            self.commit()

    def commit(self) -> CommitResult:
        """Empties the batch, also on failure."""
        self.result = self._commit(self._pointer)
        return self.result

    def _change(self, name: str, *arguments: object) -> None:
        _c.call("berth_batch_" + name, self._pointer, *arguments)

    def apply(self, manifests: Manifests, *, source: str | None = None, namespace: str | None = None,
              if_uid: str | None = None, keep_secrets: bool = False, validation: Validation = "strict") -> None:
        self._change("apply", *manifest_arguments(manifests),
                     apply_options(source, namespace, if_uid, keep_secrets, validation))

    def apply_path(self, path: _c.StrPath, *, recursive: bool = False, namespace: str | None = None,
                   keep_secrets: bool = False, validation: Validation = "strict") -> None:
        """Applies a file, or the .yaml, .yml and .json files of a folder."""
        self._change("apply_path", _c.path(path), apply_options(None, namespace, None, keep_secrets, validation),
                     _c.bits(False, False, recursive))

    def make_set(self, name: str, *, prune: bool = False, keep_edits: bool = False) -> None:
        """Makes all that the batch applies one set. `prune` deletes the set's other objects."""
        self._change("make_set", text(name), _c.bits(prune, keep_edits))

    def delete(self, kind: str, name: str, *, if_uid: str | None = None, force: bool = False, cascade: bool = False,
               missing_ok: bool = False) -> None:
        self._change("delete_with", text(kind), text(name), text(if_uid), _c.bits(force, cascade, missing_ok))

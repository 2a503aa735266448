"""A host's own rules for where a pod may go, and where it had better."""

import enum
from collections.abc import Callable
from ctypes import byref, c_int64, c_size_t, c_void_p, sizeof
from typing import Any, NamedTuple

from . import _c
from .errors import UnsuitableError
from .values import Json

_OK, _WAIT, _UNSCHEDULABLE, _UNRESOLVABLE, _ERROR = 0, 2, 3, 4, 5


class Dependency(enum.IntFlag):
    """The changes that wake a pod that a plugin has rejected. Scheduler.wake always does."""
    EVERYTHING = 0
    NODES = 1
    PODS = 2
    VOLUMES = 4
    NOTHING = 1 << 30


class Rejection(NamedTuple):
    reason: str
    # Whether preemption should try the node.
    eviction_may_help: bool = False


class Wait(NamedTuple):
    """Holds the pod's room until Scheduler.allow, Scheduler.reject or the timeout."""
    seconds: float


class _Loan:
    """Ends with the callback, after which the library may have freed what a view points to."""
    ended = False


class _View:
    _kind: str

    def __init__(self, view: _c.View, loan: _Loan) -> None:
        self._view = view
        self._loan = loan

    def _borrow(self) -> Any:
        if self._loan.ended:
            raise UnsuitableError("a view lasts only for the call that was given it")
        return byref(self._view)

    def _get(self, field: str, *arguments: str) -> Any:
        return getattr(_c.library, f"berth_{self._kind}_{field}")(self._borrow(), *map(_c.text, arguments))

    @property
    def name(self) -> str:
        return _c.string_of(self._get("name")) or ""

    def label(self, key: str) -> str | None:
        return _c.string_of(self._get("label", key))

    def annotation(self, key: str) -> str | None:
        return _c.string_of(self._get("annotation", key))

    def manifest(self) -> Json:
        """As it was applied. This reads the store."""
        manifest: Json = _c.ask(f"berth_{self._kind}_json", self._borrow())
        return manifest


class PodView(_View):
    _kind = "pod"

    @property
    def namespace(self) -> str:
        return _c.string_of(self._get("namespace")) or ""

    @property
    def uid(self) -> str:
        return _c.string_of(self._get("uid")) or ""

    @property
    def priority(self) -> int:
        return int(self._get("priority"))

    def request(self, resource: str) -> int:
        """Millicores for "cpu", and otherwise whole units."""
        return int(self._get("request", resource))


class NodeView(_View):
    _kind = "node"

    def allocatable(self, resource: str) -> int:
        return int(self._get("allocatable", resource))

    def requested(self, resource: str) -> int:
        return int(self._get("requested", resource))

    def pods(self) -> list[PodView]:
        """Bound and assumed, and as a trial such as a preemption's has left them."""
        count = c_size_t()
        _c.call("berth_node_pods", self._borrow(), None, count, byref(count))
        views = (_c.View * count.value)()
        _c.call("berth_node_pods", self._borrow(), views, count, byref(count))
        return [PodView(view, self._loan) for view in views]


class Plugin:
    """Set `name`, and override what you need.

    The methods run under the scheduler's lock, and must not call it. An exception fails that pod's attempt.
    """

    name: str
    dependencies = Dependency.EVERYTHING

    def filter(self, pod: PodView, node: NodeView) -> Rejection | None:
        return None

    def score(self, pod: PodView, node: NodeView) -> int:
        """From 0 to 100."""
        return 0

    def permit(self, pod: PodView, node: str) -> Rejection | Wait | None:
        """Has the last word, once the pod holds its room."""
        return None


def _answer(reply: int, decide: Callable[[_Loan], Rejection | Wait | None]) -> int:
    loan = _Loan()
    try:
        match decide(loan):
            case None:
                return _OK
            case Wait(seconds):
                _c.library.berth_reply_timeout(c_void_p(reply), c_int64(_c.milliseconds(seconds)))
                return _WAIT
            case Rejection(reason, eviction_may_help):
                _c.library.berth_reply_reason(c_void_p(reply), _c.text(reason))
                return _UNSCHEDULABLE if eviction_may_help else _UNRESOLVABLE
            case other:
                raise TypeError(f"{other!r} is not a verdict")
    # ctypes would only print it, and the library would take whatever was returned for the verdict.
    except BaseException as failure:
        _c.library.berth_reply_reason(c_void_p(reply), repr(failure).encode(errors="replace"))
        return _ERROR
    finally:
        loan.ended = True


def struct_of(plugin: Plugin) -> _c.Plugin:
    """It keeps its callbacks alive. Methods that are not overridden cost nothing."""

    def on_filter(attempt: Any, node: Any, reply: int) -> int:
        return _answer(reply, lambda loan: plugin.filter(PodView(attempt[0].pod, loan), NodeView(node[0], loan)))

    def on_score(attempt: Any, node: Any, score: Any, reply: int) -> int:
        def decide(loan: _Loan) -> None:
            score[0] = plugin.score(PodView(attempt[0].pod, loan), NodeView(node[0], loan))
        return _answer(reply, decide)

    def on_permit(context: None, pod: Any, node: bytes, reply: int) -> int:
        return _answer(reply, lambda loan: plugin.permit(PodView(pod[0], loan), node.decode()))

    struct = _c.Plugin(sizeof(_c.Plugin), _c.text(plugin.name), None, plugin.dependencies)
    callbacks = {"filter": _c.Filter(on_filter), "score": _c.Score(on_score), "permit": _c.Permit(on_permit)}
    for name, callback in callbacks.items():
        if getattr(getattr(plugin, name), "__func__", None) is not getattr(Plugin, name):
            setattr(struct, name, callback)
    return struct

"""berth.h for ctypes."""

import json
import os
import threading
from ctypes import (CDLL, CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32,
                    c_uint64, c_void_p, sizeof, string_at)
from typing import Any

from .errors import BY_CODE, InternalError, InvalidError, UnsuitableError

StrPath = str | os.PathLike[str]


class Time(Structure):
    _fields_ = [("wall_ns", c_int64), ("monotonic_ns", c_int64)]


class Text(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class View(Structure):
    _fields_ = [("opaque", c_void_p * 4)]


class Attempt(Structure):
    _fields_ = [("context", c_void_p), ("state", c_void_p), ("pod", View), ("cluster", View)]


Log = CFUNCTYPE(None, c_void_p, c_int32, c_char_p)
Clock = CFUNCTYPE(None, c_void_p, POINTER(Time))
Visitor = CFUNCTYPE(c_int32, c_void_p, c_char_p)
Filter = CFUNCTYPE(c_int32, POINTER(Attempt), POINTER(View), c_void_p)
Score = CFUNCTYPE(c_int32, POINTER(Attempt), POINTER(View), POINTER(c_int64), c_void_p)
Permit = CFUNCTYPE(c_int32, c_void_p, POINTER(View), c_char_p, c_void_p)


def _unused(names: str) -> list[tuple[str, Any]]:
    return [(name, c_void_p) for name in names.split()]


class Plugin(Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("context", c_void_p), ("dependencies", c_uint64),
                *_unused("configure pre_enqueue less begin end pre_filter add_pod remove_pod"), ("filter", Filter),
                *_unused("post_filter pre_score"), ("score", Score), *_unused("normalize_scores reserve unreserve"),
                ("permit", Permit), *_unused("pre_bind post_bind")]


class Options(Structure):
    _fields_ = [("size", c_size_t), ("directory", c_char_p), ("mode", c_int32), ("flags", c_uint32), ("host", c_char_p),
                ("configuration", c_char_p), ("assumed_ttl_ms", c_int64), ("log", Log), ("log_context", c_void_p),
                ("boot_id", c_char_p), ("default_toleration_ms", c_int64), ("heartbeat_grace_ms", c_int64),
                ("clock", Clock), ("clock_context", c_void_p), ("plugins", POINTER(POINTER(Plugin))),
                ("plugin_count", c_size_t)]


class ApplyOptions(Structure):
    _fields_ = [("size", c_size_t), ("source", c_char_p), ("default_namespace", c_char_p), ("if_uid", c_char_p),
                ("flags", c_uint64)]


class ResolveOptions(Structure):
    _fields_ = [("size", c_size_t), ("pod_ips", c_char_p), ("host_ips", c_char_p), ("flags", c_uint64)]


class Query(Structure):
    _fields_ = [("size", c_size_t), ("kind", c_char_p), ("namespace_name", c_char_p), ("selector", c_char_p),
                ("node", c_char_p)]


class ContainerReport(Structure):
    _fields_ = [("name", c_char_p), ("restarts", c_int32), ("ended", c_int32), ("exit_code", c_int32),
                ("reason", c_char_p)]


class Effect(Structure):
    _fields_ = [("size", c_size_t), ("id", c_uint64), ("type", c_int32), ("repeat", c_int32), ("pod", c_char_p),
                ("uid", c_char_p), ("node", c_char_p), ("claim", c_char_p), ("json", c_char_p),
                ("volume", c_char_p), ("epoch", c_uint32), ("preemptor", c_char_p), ("resource_claims", c_char_p)]


try:
    library = CDLL(os.environ.get("BERTH_LIBRARY", "libberth.so.0"))
except OSError as failure:
    raise ImportError(f"berth needs its C library: install libberth0, or set BERTH_LIBRARY. {failure}") from failure

# ctypes passes bytes, None, references and ints of 32 bits rightly without `argtypes`, and sooner. So every pointer
# and every wider number is given as a ctypes object.
library.berth_version.restype = c_char_p
library.berth_batch_new.restype = c_void_p
library.berth_effects_at.restype = POINTER(Effect)
for _name in "pod_namespace pod_name pod_uid pod_label pod_annotation node_name node_label node_annotation".split():
    getattr(library, f"berth_{_name}").restype = Text
for _name in "pod_request node_allocatable node_requested".split():
    getattr(library, f"berth_{_name}").restype = c_int64


def text(value: str | None) -> bytes | None:
    if value is None:
        return None
    if "\0" in value:
        raise InvalidError(f"{value!r} has a NUL")
    return value.encode()


def path(value: StrPath) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise InvalidError(f"{value!r} has a NUL")
    return encoded


def int32(value: int) -> int:
    """ctypes would drop the high bits."""
    if not -2**31 <= value < 2**31:
        raise InvalidError(f"{value} is out of range")
    return value


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def bits(*flags: bool) -> int:
    """The first is 1, the second 2, and so on."""
    return sum(1 << index for index, flag in enumerate(flags) if flag)


def sized(kind: type[Structure], *fields: object) -> Any:
    return byref(kind(sizeof(kind), *fields))


def _take(out: c_char_p) -> str:
    copy = out.value or b""
    library.berth_free(out)
    return copy.decode(errors="replace")


def call(name: str, *arguments: object) -> None:
    """Adds the last argument, `error`, and raises it."""
    error = c_char_p()
    code = getattr(library, name)(*arguments, byref(error))
    if code != 0:
        raise BY_CODE.get(code, InternalError)(_take(error))


decode = json.JSONDecoder().raw_decode


def parse(out: c_char_p) -> Any:
    return decode(_take(out))[0]


def ask(name: str, *arguments: object) -> Any:
    """The same for a function that ends in `json` and `error`."""
    out = c_char_p()
    call(name, *arguments, byref(out))
    return parse(out)


def string_of(view: Text) -> str | None:
    return None if view.data is None else string_at(view.data, view.size).decode(errors="replace")


class Handle:
    """A berth_scheduler, which `with` borrows. Closing it during a call must not free it, so the last borrower does."""

    def __init__(self, pointer: c_void_p, callbacks: object) -> None:
        self.callbacks = callbacks
        self._pointer = pointer
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._closed = False
        self._users = 1

    def __enter__(self) -> c_void_p:
        with self._lock:
            if self._closed:
                raise UnsuitableError("the scheduler is closed")
            self._users += 1
        return self._pointer

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            last = self._users == 0
        if last:
            library.berth_close(self._pointer)

    def close(self) -> None:
        # A forked child has none of the library's threads, and shares its descriptors with the parent.
        if os.getpid() != self._process:
            return
        with self._lock:
            was_closed, self._closed = self._closed, True
        if not was_closed:
            self.__exit__()

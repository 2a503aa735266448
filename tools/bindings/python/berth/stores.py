"""Opening, restoring and repairing stores."""

import logging
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_uint32, c_void_p, pointer, sizeof
from typing import Any, Literal, cast

from . import _c
from .errors import InvalidError
from .plugins import Plugin, struct_of
from .scheduler import Scheduler
from .values import Mode, Time

_logger = logging.getLogger("berth")


def _forward(context: None, level: int, message: bytes) -> None:
    _logger.log({0: logging.INFO, 1: logging.WARNING}.get(level, logging.ERROR), "%s", message.decode(errors="replace"))


_log = _c.Log(_forward)


def _duration(seconds: float | None) -> int:
    """In berth_options zero is the default, and -1 stands for zero."""
    return 0 if seconds is None else _c.milliseconds(seconds) or -1


def open(directory: _c.StrPath = "", mode: Mode = Mode.MUST_EXIST, *, host: str = "host",
         if_foreign: Literal["refuse", "visit", "take over"] = "refuse", configuration: str | None = None,
         store_configuration: bool = False, serve_operators: bool = False, dry_run: bool = False,
         admission: bool = True, workload_controllers: bool = True, volume_controller: bool = True,
         budget_controller: bool = True, readiness_reports: bool = False, deprovision_effects: bool = False,
         resize_effects: bool = False, device_claims: bool = False, assumed_ttl: float = 0,
         default_toleration: float | None = None, heartbeat_grace: float | None = None, boot_id: str = "",
         plugins: Sequence[Plugin] = (), clock: Callable[[], Time] | None = None) -> Scheduler:
    """Recovers the store in `directory`.

    The keywords are the fields of Options in scheduler.h, with durations in seconds. `clock` must not raise. What the
    library logs goes to the logger "berth".
    """
    if if_foreign not in ("refuse", "visit", "take over"):
        raise InvalidError(f"if_foreign is {if_foreign!r}, and not 'refuse', 'visit' or 'take over'")
    flags = _c.bits(not admission, not workload_controllers, not volume_controller, not budget_controller,
                    if_foreign == "visit", if_foreign == "take over", deprovision_effects, readiness_reports,
                    resize_effects, dry_run, serve_operators, store_configuration, device_claims)
    options = _c.Options(
        size=sizeof(_c.Options), directory=_c.path(directory), mode=mode, flags=flags, host=_c.text(host),
        configuration=_c.text(configuration), assumed_ttl_ms=_c.milliseconds(assumed_ttl), log=_log,
        boot_id=_c.text(boot_id), default_toleration_ms=_duration(default_toleration),
        heartbeat_grace_ms=_duration(heartbeat_grace), plugin_count=len(plugins),
        plugins=(POINTER(_c.Plugin) * len(plugins))(*[pointer(struct_of(plugin)) for plugin in plugins]))
    if clock is not None:
        read = clock

        def on_clock(context: None, now: Any) -> None:
            now[0] = _c.Time(*read())
        options.clock = _c.Clock(on_clock)
    scheduler = c_void_p()
    _c.call("berth_open", byref(options), byref(scheduler))
    return Scheduler(_c.Handle(scheduler, callbacks=options), dry_run)


def restore(backup: _c.StrPath, directory: _c.StrPath, *, after_epoch: int = 0) -> None:
    """Makes a store from a backup, with an epoch above `after_epoch`. It is paused until Scheduler.resume."""
    if not 0 <= after_epoch < 2**32:
        raise InvalidError(f"after_epoch {after_epoch} is out of range")
    _c.call("berth_restore", _c.path(backup), _c.path(directory), c_uint32(after_epoch))


def repair(damaged: _c.StrPath, directory: _c.StrPath) -> list[str]:
    """The same from a damaged store, which is left as it is. Returns what was lost."""
    return cast("list[str]", _c.ask("berth_repair", _c.path(damaged), _c.path(directory)))


def library_version() -> str:
    return str(_c.library.berth_version().decode())

"""One exception for each of the library's error codes."""


class Error(Exception):
    """The base of all that berth raises for a call that failed."""


class InvalidError(Error, ValueError):
    """Bad input. Nothing was changed."""


class NotFoundError(Error, LookupError):
    """There is no such object, effect or store."""


class ConflictError(Error):
    """A UID condition failed, or a disruption budget forbids it."""


class LockedError(Error):
    """Another writer has the store."""


class NoSpaceError(Error):
    """The disk is full. Close, make room, and open again."""


class DamagedError(Error):
    """The store is damaged. No file has been changed."""


class TooNewError(Error):
    """A later release wrote the store."""


class UnsuitableError(Error):
    """The call does not suit the state of things: the scheduler is closed or read-only, or a pod lacks a ConfigMap."""


class ExistsError(Error):
    """A backup, restore or repair would overwrite a store."""


class InternalError(Error):
    """Any other failure of the disk, or no memory. Close, and open again."""


class TooOldError(Error):
    """The change feed does not go back to that commit. List again."""


BY_CODE: dict[int, type[Error]] = {
    1: InvalidError, 2: NotFoundError, 3: ConflictError, 4: LockedError, 5: NoSpaceError, 6: DamagedError,
    7: TooNewError, 8: UnsuitableError, 9: ExistsError, 10: InternalError, 11: TooOldError,
}

package berth

// #include <berth/berth.h>
import "C"

import "fmt"

// A Code is a kind of failure. Test for one with errors.Is.
type Code int

// The library's error codes.
const (
	ErrInvalid    Code = C.BERTH_INVALID    // Bad input; nothing was changed.
	ErrNotFound   Code = C.BERTH_NOT_FOUND  // No such object, effect or store.
	ErrConflict   Code = C.BERTH_CONFLICT   // A UID condition failed, or a disruption budget forbids it.
	ErrLocked     Code = C.BERTH_LOCKED     // Another writer has the store.
	ErrNoSpace    Code = C.BERTH_NO_SPACE   // Close, make room, and open again.
	ErrDamaged    Code = C.BERTH_DAMAGED    // No file has been changed.
	ErrTooNew     Code = C.BERTH_TOO_NEW    // A later release wrote the store.
	ErrUnsuitable Code = C.BERTH_UNSUITABLE // The scheduler is closed or read-only, say, or a pod lacks a ConfigMap.
	ErrExists     Code = C.BERTH_EXISTS     // A backup, restore or repair would overwrite a store.
	ErrInternal   Code = C.BERTH_INTERNAL   // Any other failure of the disk, or no memory. Close, and open again.
	ErrTooOld     Code = C.BERTH_TOO_OLD    // The change feed does not go back to that commit: list again.
)

func (c Code) Error() string { return fmt.Sprintf("berth: error %d", int(c)) }

// An Error is the failure of a call.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the Code.
func (e *Error) Unwrap() error { return e.Code }

// Package berth is the Kubernetes scheduler as a library whose memory survives a power cut.
//
// A host applies Kubernetes objects, and gets effects that are already on disk. It carries each one out, and settles it.
// An object's name is "name" or "namespace/name". The C++ header scheduler.h says more about what each call does.
package berth

// #include "callbacks.h"
import "C"

import (
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"time"
)

// A Mode says what Open does about the directory.
type Mode int

// MustExist is the default, since a disk that did not mount is not a first boot.
const (
	MustExist       Mode = C.BERTH_MUST_EXIST
	CreateIfMissing Mode = C.BERTH_CREATE_IF_MISSING
	ReadOnly        Mode = C.BERTH_READ_ONLY
	InMemory        Mode = C.BERTH_IN_MEMORY
)

// A LogLevel says how much a message matters.
type LogLevel int

// The levels, from the least.
const (
	LogInfo    LogLevel = C.BERTH_LOG_INFO
	LogWarning LogLevel = C.BERTH_LOG_WARNING
	LogError   LogLevel = C.BERTH_LOG_ERROR
)

// Options are those of scheduler.h. The zero value of each is its default.
type Options struct {
	Mode Mode
	// Host says whose store this is. To write to another's, set Visit or TakeOver.
	Host            string
	Visit, TakeOver bool
	// Configuration is a KubeSchedulerConfiguration. Nil keeps the stored one, and an empty one means none.
	Configuration      *string
	StoreConfiguration bool
	// ServeOperators lets the berth program change the store while this Scheduler has it.
	ServeOperators bool
	DryRun         bool

	NoAdmission, NoWorkloadControllers, NoVolumeController, NoBudgetController bool
	ReadinessReports, DeprovisionEffects, ResizeEffects, DeviceClaims          bool

	AssumedTTL time.Duration
	// For these two, a negative duration stands for zero.
	DefaultToleration, HeartbeatGrace time.Duration
	BootID                            string

	Plugins []Plugin
	// Clock and Log may be called from several threads at once. They must neither panic nor call the Scheduler.
	Clock func() (wall time.Time, monotonic time.Duration)
	Log   func(level LogLevel, message string)
}

// A Scheduler places pods on nodes, and remembers across crashes. Any goroutine may call it, and a change is on disk
// when its call returns.
type Scheduler struct {
	changes
	pointer   *C.berth_scheduler
	callbacks *callbacks
	dryRun    bool

	mutex sync.Mutex
	// The calls that are under way, and one for being open.
	users  int
	closed chan struct{}
}

// callbacks are the Go values that C refers to. A scheduler shares them with its forks.
type callbacks struct {
	handles []cgo.Handle
	users   atomic.Int32
}

func (b *callbacks) add(value any) C.uintptr_t {
	handle := cgo.NewHandle(value)
	b.handles = append(b.handles, handle)
	return C.uintptr_t(handle)
}

func (b *callbacks) release() {
	if b.users.Add(-1) > 0 {
		return
	}
	for _, handle := range b.handles {
		handle.Delete()
	}
}

func newScheduler(pointer *C.berth_scheduler, shared *callbacks, dryRun bool) *Scheduler {
	shared.users.Add(1)
	s := &Scheduler{pointer: pointer, callbacks: shared, dryRun: dryRun, users: 1, closed: make(chan struct{})}
	s.changes.target = s
	return s
}

func (o *Options) flags() C.uint32_t {
	return flag(o.Visit, C.BERTH_VISIT) | flag(o.TakeOver, C.BERTH_TAKE_OVER) |
		flag(o.StoreConfiguration, C.BERTH_STORE_CONFIGURATION) | flag(o.ServeOperators, C.BERTH_SERVE_OPERATORS) |
		flag(o.DryRun, C.BERTH_DRY_RUN) | flag(o.NoAdmission, C.BERTH_NO_ADMISSION) |
		flag(o.NoWorkloadControllers, C.BERTH_NO_WORKLOAD_CONTROLLERS) |
		flag(o.NoVolumeController, C.BERTH_NO_VOLUME_CONTROLLER) |
		flag(o.NoBudgetController, C.BERTH_NO_BUDGET_CONTROLLER) | flag(o.ReadinessReports, C.BERTH_READINESS_REPORTS) |
		flag(o.DeprovisionEffects, C.BERTH_DEPROVISION_EFFECTS) | flag(o.ResizeEffects, C.BERTH_RESIZE_EFFECTS) |
		flag(o.DeviceClaims, C.BERTH_DEVICE_CLAIMS)
}

func millisecondsOrNone(duration time.Duration) C.int64_t {
	if duration < 0 {
		return -1
	}
	return milliseconds(duration + time.Millisecond - 1)
}

// Open recovers the store in the directory.
func Open(directory string, options Options) (*Scheduler, error) {
	shared := &callbacks{}
	shared.users.Add(1)
	defer shared.release()
	var pointer *C.berth_scheduler
	err := invoke(&call{}, nil, func(c *call) C.berth_code {
		given := &allocate[C.berth_options](c, 1)[0]
		*given = C.berth_options{
			size: C.sizeof_berth_options, directory: c.text(directory), mode: narrow(int(options.Mode)),
			flags: options.flags(), host: c.optional(options.Host), configuration: c.nullable(options.Configuration),
			assumed_ttl_ms: milliseconds(options.AssumedTTL), boot_id: c.optional(options.BootID),
			default_toleration_ms: millisecondsOrNone(options.DefaultToleration),
			heartbeat_grace_ms:    millisecondsOrNone(options.HeartbeatGrace),
		}
		if options.Log != nil {
			C.set_log(given, shared.add(options.Log))
		}
		if options.Clock != nil {
			C.set_clock(given, shared.add(options.Clock))
		}
		plugins := allocate[*C.berth_plugin](c, len(options.Plugins))
		for i, plugin := range options.Plugins {
			plugins[i] = c.plugin(plugin, shared.add(plugin))
		}
		given.plugins, given.plugin_count = first(plugins), C.size_t(len(plugins))
		return C.berth_open(given, &pointer, c.message)
	})
	if err != nil {
		return nil, err
	}
	return newScheduler(pointer, shared, options.DryRun), nil
}

// Fork returns a second Scheduler that goes on from the last commit in memory, to see what a change would do.
func (s *Scheduler) Fork() (*Scheduler, error) {
	var pointer *C.berth_scheduler
	var fork *Scheduler
	err := s.do(nil, func(c *call) C.berth_code {
		code := C.berth_fork(c.scheduler, &pointer, c.message)
		if code == C.BERTH_OK {
			fork = newScheduler(pointer, s.callbacks, true)
		}
		return code
	})
	return fork, err
}

// Close releases the store, as soon as any calls that are under way have returned. Later calls give ErrUnsuitable, and
// so do Wait, Run and Watch.
func (s *Scheduler) Close() error {
	if err := s.borrow(func() { close(s.closed) }); err == nil {
		s.release()
	}
	return nil
}

var errClosed = &Error{ErrUnsuitable, "the scheduler is closed"}

// borrow calls whileOpen under the lock, unless the Scheduler is closed.
func (s *Scheduler) borrow(whileOpen func()) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	select {
	case <-s.closed:
		return errClosed
	default:
		whileOpen()
		return nil
	}
}

func (s *Scheduler) release() {
	s.mutex.Lock()
	s.users--
	last := s.users == 0
	s.mutex.Unlock()
	if last {
		C.berth_close(s.pointer)
		s.callbacks.release()
	}
}

func (s *Scheduler) do(answer any, body func(*call) C.berth_code) error {
	if err := s.borrow(func() { s.users++ }); err != nil {
		return err
	}
	defer s.release()
	return invoke(&call{scheduler: s.pointer}, answer, body)
}

// ask is do for a function that answers in JSON.
func ask[Answer any](s *Scheduler, body func(*call) C.berth_code) (Answer, error) {
	var answer Answer
	err := s.do(&answer, body)
	return answer, err
}

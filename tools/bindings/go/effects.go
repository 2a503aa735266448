package berth

// #include <berth/berth.h>
import "C"

import (
	"context"
	"encoding/json"
	"os"
	"syscall"
	"time"
)

// An EffectType says what the host is to do.
type EffectType string

// The last two are offered only to a host that asks for them.
const (
	Bind        EffectType = "bind"
	Evict       EffectType = "evict"
	Provision   EffectType = "provision"
	Deprovision EffectType = "deprovision"
	Resize      EffectType = "resize"
)

// An Effect is a decision for the host to carry out. What does not apply is empty.
type Effect struct {
	ID   uint64
	Type EffectType
	// Pod and Claim are "namespace/name".
	Pod, UID, Node, Group, Claim, Volume string
	// Reason says why a pod is evicted, and Preemptor for which pod, if it is preempted.
	Reason, Preemptor string
	// Volumes and Devices are what a bind newly gives to the pod's claims, by claim.
	Volumes map[string]string
	Devices map[string][]string
	// ResourceClaims are all of a bound pod's, newly allocated or not.
	ResourceClaims []ResourceClaim
	// Repeat says that it was open when the store was opened, so the host may have done it.
	Repeat bool
	Sent   bool
	// Each restore raises the Epoch. A node that has seen a higher one should refuse this effect.
	Epoch   uint32
	Created time.Time
}

// A ResourceClaim has its status.allocation: the devices, the share of each, and the drivers' configuration.
type ResourceClaim struct {
	Name, UID  string
	Allocation json.RawMessage
}

func effectOf(given *C.berth_effect) (Effect, error) {
	effect := Effect{Preemptor: C.GoString(given.preemptor)}
	err := json.Unmarshal([]byte(C.GoString(given.json)), &effect)
	if claims := C.GoString(given.resource_claims); err == nil && claims != "" {
		err = json.Unmarshal([]byte(claims), &effect.ResourceClaims)
	}
	return effect, err
}

func takeEffects(effects *C.berth_effects) ([]Effect, error) {
	defer C.berth_effects_free(effects)
	var taken []Effect
	for {
		given := C.berth_effects_at(effects, C.size_t(len(taken)))
		if given == nil {
			return taken, nil
		}
		effect, err := effectOf(given)
		if err != nil {
			return nil, err
		}
		taken = append(taken, effect)
	}
}

// A StepResult is what one Step decided.
type StepResult struct {
	// Each is on disk. It is offered once, and once more after each Open until it is settled.
	Effects []Effect
	// Step again after this long, and after any change. If it is negative, only after a change.
	AgainIn time.Duration
	// NotCalled are the plugins whose actions a dry run has left out.
	NotCalled []string
}

// Step schedules until nothing can move.
func (s *Scheduler) Step() (StepResult, error) { return s.StepAtMost(0) }

// StepAtMost stops after that many attempts, unless that is 0.
func (s *Scheduler) StepAtMost(attempts uint) (result StepResult, err error) {
	var effects *C.berth_effects
	var againIn C.int64_t
	var more any
	if s.dryRun {
		more = &result
	}
	err = s.do(more, func(c *call) C.berth_code {
		notCalled := c.json
		if !s.dryRun {
			notCalled = nil
		}
		return C.berth_step_with(c.scheduler, nil, C.size_t(attempts), &effects, &againIn, notCalled, c.message)
	})
	if err == nil {
		result.AgainIn = time.Duration(againIn) * time.Millisecond
		result.Effects, err = takeEffects(effects)
	}
	return result, err
}

// OpenEffects returns all that are not yet done or refused.
func (s *Scheduler) OpenEffects() ([]Effect, error) {
	var effects *C.berth_effects
	err := s.do(nil, func(c *call) C.berth_code { return C.berth_list_effects(c.scheduler, &effects, c.message) })
	if err != nil {
		return nil, err
	}
	return takeEffects(effects)
}

// poller returns an epoll instance that watches the library's descriptor. Go's own poller can wait for that, without a
// change to the descriptor's flags, and needs no thread to do so.
func (s *Scheduler) poller() (file *os.File, err error) {
	poller, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	var notAdded error
	err = s.do(nil, func(c *call) C.berth_code {
		var descriptor C.int32_t
		code := C.berth_descriptor(c.scheduler, &descriptor, c.message)
		if code == C.BERTH_OK {
			notAdded = syscall.EpollCtl(poller, syscall.EPOLL_CTL_ADD, int(descriptor), &syscall.EpollEvent{Events: syscall.EPOLLIN})
		}
		return code
	})
	if err == nil {
		err = os.NewSyscallError("epoll_ctl", notAdded)
	}
	if err == nil {
		err = os.NewSyscallError("fcntl", syscall.SetNonblock(poller, true))
	}
	if err != nil {
		syscall.Close(poller)
		return nil, err
	}
	return os.NewFile(uintptr(poller), "berth"), nil
}

// Wait returns nil once a Step is due, or else the context's error.
func (s *Scheduler) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := s.poller()
	if err != nil {
		return err
	}
	defer file.Close()
	connection, err := file.SyscallConn()
	if err != nil {
		return err
	}
	due := make(chan error, 1)
	go func() {
		due <- connection.Read(func(poller uintptr) bool {
			ready, _ := syscall.EpollWait(int(poller), make([]syscall.EpollEvent, 1), 0)
			return ready > 0
		})
	}()
	select {
	case err := <-due:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closed:
		return errClosed
	}
}

// Run steps whenever that is due, and sends each effect to the channel, until the context ends or a Step fails. Any
// that it had no time to send stay in OpenEffects.
func (s *Scheduler) Run(ctx context.Context, effects chan<- Effect) error {
	for {
		if err := s.Wait(ctx); err != nil {
			return err
		}
		step, err := s.Step()
		if err != nil {
			return err
		}
		if err := send(ctx, s, effects, step.Effects); err != nil {
			return err
		}
	}
}

func send[Item any](ctx context.Context, s *Scheduler, to chan<- Item, items []Item) error {
	for _, item := range items {
		select {
		case to <- item:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.closed:
			return errClosed
		}
	}
	return nil
}

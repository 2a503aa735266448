package berth

// #include <berth/berth.h>
import "C"

// An Outcome says how an effect went.
type Outcome int

// The first Done or Refused is final.
const (
	Done    Outcome = C.BERTH_OUTCOME_DONE
	Refused Outcome = C.BERTH_OUTCOME_REFUSED // It certainly did not happen.
	Sent    Outcome = C.BERTH_OUTCOME_SENT    // The result is unknown, so the effect stays open.
)

// A Phase is how far a pod has come.
type Phase int

// A pod that has succeeded or failed holds no room.
const (
	Running   Phase = C.BERTH_PHASE_RUNNING
	Succeeded Phase = C.BERTH_PHASE_SUCCEEDED
	Failed    Phase = C.BERTH_PHASE_FAILED
)

// A Report is what a kubelet would say of a pod.
type Report struct {
	Phase   Phase
	Ready   bool
	Message string
	// Those that have neither restarted nor ended may be left out.
	Containers []ContainerReport
}

// A ContainerReport is about one container. Unless it has Ended, ExitCode is that of its last run.
type ContainerReport struct {
	Name     string
	Restarts int
	Ended    bool
	ExitCode int
	Reason   string
}

// EditOptions are for labels and annotations.
type EditOptions struct {
	IfUID string
	// NoOverwrite makes another value than the key has an ErrConflict.
	NoOverwrite bool
}

// Anyone, in place of a name, lifts a cordon or taint whoever has set it.
const Anyone = C.BERTH_ANYONE

// TaintOptions are for Taint and Untaint.
type TaintOptions struct {
	// By says who sets or lifts it. Empty is the host.
	By string
	// Strict makes it an error to change a taint's value, or to lift one that is not there.
	Strict bool
}

// changes are the methods that a Scheduler carries out at once, and a Batch collects.
type changes struct {
	target interface {
		do(answer any, body func(*call) C.berth_code) error
	}
}

func (c *call) containers(reports []ContainerReport) *C.berth_container_report {
	array := make([]C.berth_container_report, len(reports))
	for i, report := range reports {
		array[i] = C.berth_container_report{
			name: c.text(report.Name), restarts: narrow(report.Restarts), ended: truth(report.Ended),
			exit_code: narrow(report.ExitCode), reason: c.optional(report.Reason),
		}
	}
	return first(array)
}

// Settle says how the effect of that ID went. Settling a closed effect changes nothing.
func (to changes) Settle(effect uint64, outcome Outcome, reason string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_settle(c.batch, C.uint64_t(effect), narrow(int(outcome)), c.optional(reason), c.message)
		}
		return C.berth_settle(c.scheduler, C.uint64_t(effect), narrow(int(outcome)), c.optional(reason), c.message)
	})
}

// SetPhase reports on a pod as a kubelet would. Its bind is then done.
func (to changes) SetPhase(pod, uid string, phase Phase, message string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		pod, uid, phase, message := c.text(pod), c.text(uid), narrow(int(phase)), c.optional(message)
		if c.batch != nil {
			return C.berth_batch_set_phase(c.batch, pod, uid, phase, message, c.message)
		}
		return C.berth_set_phase(c.scheduler, pod, uid, phase, message, c.message)
	})
}

// Report is SetPhase with the pod's readiness and its containers. Repeating a report writes nothing.
func (to changes) Report(pod, uid string, report Report) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		pod, uid, phase, message := c.text(pod), c.text(uid), narrow(int(report.Phase)), c.optional(report.Message)
		ready, containers, count := truth(report.Ready), c.containers(report.Containers), C.size_t(len(report.Containers))
		if c.batch != nil {
			return C.berth_batch_report(c.batch, pod, uid, phase, ready, containers, count, message, c.message)
		}
		return C.berth_report(c.scheduler, pod, uid, phase, ready, containers, count, message, c.message)
	})
}

// Evict asks for an evict effect, unless a disruption budget forbids it. Here and below, an ifUID that is not empty
// must be the object's.
func (to changes) Evict(pod, ifUID string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_evict(c.batch, c.text(pod), c.optional(ifUID), c.message)
		}
		return C.berth_evict(c.scheduler, c.text(pod), c.optional(ifUID), c.message)
	})
}

// Patch merges JSON or YAML into the object as RFC 7386 says: null removes a field, and a list replaces the list.
func (to changes) Patch(kind, name string, patch []byte, ifUID string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		kind, name, patch, ifUID := c.text(kind), c.text(name), c.text(string(patch)), c.optional(ifUID)
		if c.batch != nil {
			return C.berth_batch_patch(c.batch, kind, name, patch, ifUID, c.message)
		}
		return C.berth_patch(c.scheduler, kind, name, patch, ifUID, c.message)
	})
}

// Label sets one label.
func (to changes) Label(kind, name, key, value string, options EditOptions) error {
	return to.label(kind, name, key, &value, options)
}

// RemoveLabel removes one.
func (to changes) RemoveLabel(kind, name, key string, options EditOptions) error {
	return to.label(kind, name, key, nil, options)
}

func (to changes) label(kind, name, key string, value *string, options EditOptions) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		kind, name, key, value := c.text(kind), c.text(name), c.text(key), c.nullable(value)
		ifUID, flags := c.optional(options.IfUID), flag(options.NoOverwrite, C.BERTH_NO_OVERWRITE)
		if c.batch != nil {
			return C.berth_batch_label(c.batch, kind, name, key, value, ifUID, flags, c.message)
		}
		return C.berth_label(c.scheduler, kind, name, key, value, ifUID, flags, c.message)
	})
}

// Annotate sets one annotation.
func (to changes) Annotate(kind, name, key, value string, options EditOptions) error {
	return to.annotate(kind, name, key, &value, options)
}

// RemoveAnnotation removes one.
func (to changes) RemoveAnnotation(kind, name, key string, options EditOptions) error {
	return to.annotate(kind, name, key, nil, options)
}

func (to changes) annotate(kind, name, key string, value *string, options EditOptions) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		kind, name, key, value := c.text(kind), c.text(name), c.text(key), c.nullable(value)
		ifUID, flags := c.optional(options.IfUID), flag(options.NoOverwrite, C.BERTH_NO_OVERWRITE)
		if c.batch != nil {
			return C.berth_batch_annotate(c.batch, kind, name, key, value, ifUID, flags, c.message)
		}
		return C.berth_annotate(c.scheduler, kind, name, key, value, ifUID, flags, c.message)
	})
}

// Taint sets "key=value:effect" or "key:effect", until all who have set it have lifted it.
func (to changes) Taint(node, taint string, options TaintOptions) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		by, flags := c.optional(options.By), flag(options.Strict, C.BERTH_TAINT_STRICT)
		if c.batch != nil {
			return C.berth_batch_taint(c.batch, c.text(node), c.text(taint), by, flags, c.message)
		}
		return C.berth_taint(c.scheduler, c.text(node), c.text(taint), by, flags, c.message)
	})
}

// Untaint lifts it. It also takes "key", for every effect.
func (to changes) Untaint(node, taint string, options TaintOptions) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		by, flags := c.optional(options.By), flag(options.Strict, C.BERTH_TAINT_STRICT)
		if c.batch != nil {
			return C.berth_batch_untaint(c.batch, c.text(node), c.text(taint), by, flags, c.message)
		}
		return C.berth_untaint(c.scheduler, c.text(node), c.text(taint), by, flags, c.message)
	})
}

// Cordon keeps new pods off the node, until all who have cordoned it have uncordoned it. An empty by is the host.
func (to changes) Cordon(node, by string) error { return to.cordon(node, true, by) }

// Uncordon lifts that party's cordon.
func (to changes) Uncordon(node, by string) error { return to.cordon(node, false, by) }

func (to changes) cordon(node string, unschedulable bool, by string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_cordon_with(c.batch, c.text(node), truth(unschedulable), c.optional(by), c.message)
		}
		return C.berth_cordon_with(c.scheduler, c.text(node), truth(unschedulable), c.optional(by), c.message)
	})
}

// Scale sets a workload's replicas.
func (to changes) Scale(kind, name string, replicas int) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_scale(c.batch, c.text(kind), c.text(name), narrow(replicas), c.message)
		}
		return C.berth_scale(c.scheduler, c.text(kind), c.text(name), narrow(replicas), c.message)
	})
}

// PauseRollout pauses or resumes a Deployment.
func (to changes) PauseRollout(deployment string, paused bool) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_rollout_pause(c.batch, c.text(deployment), truth(paused), c.message)
		}
		return C.berth_rollout_pause(c.scheduler, c.text(deployment), truth(paused), c.message)
	})
}

// RestartRollout replaces a workload's pods.
func (to changes) RestartRollout(kind, name string) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_rollout_restart(c.batch, c.text(kind), c.text(name), c.message)
		}
		return C.berth_rollout_restart(c.scheduler, c.text(kind), c.text(name), c.message)
	})
}

// UndoRollout goes back to that revision, or with 0 to the one before the latest.
func (to changes) UndoRollout(kind, name string, toRevision int64) error {
	return to.target.do(nil, func(c *call) C.berth_code {
		if c.batch != nil {
			return C.berth_batch_rollout_undo(c.batch, c.text(kind), c.text(name), C.int64_t(toRevision), c.message)
		}
		return C.berth_rollout_undo(c.scheduler, c.text(kind), c.text(name), C.int64_t(toRevision), c.message)
	})
}

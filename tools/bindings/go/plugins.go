package berth

// #include "callbacks.h"
import "C"

import (
	"encoding/json"
	"time"
)

// A Plugin is a host's own rule. It needs a Name, and any of the functions. Those run under the Scheduler's lock, and
// must not call it. An error or a panic fails that pod's attempt.
type Plugin struct {
	Name         string
	Dependencies Dependencies
	Filter       func(pod PodView, node NodeView) Verdict
	// Score gives 0 to 100.
	Score func(pod PodView, node NodeView) (int64, error)
	// Permit has the last word, once the pod holds its room.
	Permit func(pod PodView, node string) Verdict
}

// Dependencies are the changes that wake a pod that a Plugin has rejected. Zero is all. Scheduler.Wake always does.
type Dependencies uint64

// These may be or-ed.
const (
	OnNodes   Dependencies = C.BERTH_DEPENDS_ON_NODES
	OnPods    Dependencies = C.BERTH_DEPENDS_ON_PODS
	OnVolumes Dependencies = C.BERTH_DEPENDS_ON_VOLUMES
	OnNothing Dependencies = C.BERTH_DEPENDS_ON_NOTHING
)

func (c *call) plugin(plugin Plugin, handle C.uintptr_t) *C.berth_plugin {
	made := &allocate[C.berth_plugin](c, 1)[0]
	made.size, made.name, made.dependencies = C.sizeof_berth_plugin, c.text(plugin.Name), C.uint64_t(plugin.Dependencies)
	C.set_plugin(made, handle, truth(plugin.Filter != nil), truth(plugin.Score != nil), truth(plugin.Permit != nil))
	return made
}

// A Verdict is a Plugin's answer. The zero value has no objection.
type Verdict struct {
	code    C.int32_t
	reason  string
	timeout time.Duration
}

// Unschedulable rejects a node on which evicting pods may help.
func Unschedulable(reason string) Verdict { return Verdict{C.BERTH_VERDICT_UNSCHEDULABLE, reason, 0} }

// Unresolvable rejects one on which it would not.
func Unresolvable(reason string) Verdict { return Verdict{C.BERTH_VERDICT_UNRESOLVABLE, reason, 0} }

// Hold, from Permit, keeps the pod's room until Scheduler.Allow, Scheduler.Reject or the timeout.
func Hold(timeout time.Duration) Verdict { return Verdict{C.BERTH_VERDICT_WAIT, "", timeout} }

// Fail fails the attempt, unless err is nil.
func Fail(err error) Verdict {
	if err == nil {
		return Verdict{}
	}
	return Verdict{C.BERTH_VERDICT_ERROR, err.Error(), 0}
}

// A loan ends with the callback, after which the library may have freed what a view points to.
type loan struct{ ended bool }

func (l *loan) check() {
	if l.ended {
		panic("berth: a view lasts only for the call that was given it")
	}
}

// read calls a function that takes a key and cannot fail. A key that C cannot take gives the zero value.
func read[Value any](l *loan, key string, get func(*C.char) Value) (value Value) {
	l.check()
	_ = invoke(&call{}, nil, func(c *call) C.berth_code {
		value = get(c.text(key))
		return C.BERTH_OK
	})
	return value
}

func stringOf(text C.berth_text) string { return C.GoStringN(text.data, C.int(text.size)) }

func lookUp(l *loan, key string, get func(*C.char) C.berth_text) (string, bool) {
	text := read(l, key, get)
	return stringOf(text), text.data != nil
}

// A PodView shows a pod to a Plugin, during one call.
type PodView struct {
	view *C.berth_pod_view
	loan *loan
}

func (p PodView) borrow() *C.berth_pod_view {
	p.loan.check()
	return p.view
}

// Namespace returns the pod's namespace.
func (p PodView) Namespace() string { return stringOf(C.berth_pod_namespace(p.borrow())) }

// Name returns its name within that.
func (p PodView) Name() string { return stringOf(C.berth_pod_name(p.borrow())) }

// UID returns what no other pod of that name has.
func (p PodView) UID() string { return stringOf(C.berth_pod_uid(p.borrow())) }

// Priority returns its admitted priority.
func (p PodView) Priority() int32 { return int32(C.berth_pod_priority(p.borrow())) }

// Label returns a label's value, and whether the pod has it.
func (p PodView) Label(key string) (string, bool) {
	return lookUp(p.loan, key, func(key *C.char) C.berth_text { return C.berth_pod_label(p.view, key) })
}

// Annotation returns an annotation's value, and whether the pod has it.
func (p PodView) Annotation(key string) (string, bool) {
	return lookUp(p.loan, key, func(key *C.char) C.berth_text { return C.berth_pod_annotation(p.view, key) })
}

// Request returns millicores for "cpu", and otherwise whole units.
func (p PodView) Request(resource string) int64 {
	return read(p.loan, resource, func(key *C.char) int64 { return int64(C.berth_pod_request(p.view, key)) })
}

// Manifest returns the pod as it was applied. It reads the store.
func (p PodView) Manifest() (manifest json.RawMessage, err error) {
	err = invoke(&call{}, &manifest, func(c *call) C.berth_code { return C.berth_pod_json(p.borrow(), c.json, c.message) })
	return manifest, err
}

// A NodeView shows a node to a Plugin, during one call.
type NodeView struct {
	view *C.berth_node_view
	loan *loan
}

func (n NodeView) borrow() *C.berth_node_view {
	n.loan.check()
	return n.view
}

// Name returns the node's name.
func (n NodeView) Name() string { return stringOf(C.berth_node_name(n.borrow())) }

// Label returns a label's value, and whether the node has it.
func (n NodeView) Label(key string) (string, bool) {
	return lookUp(n.loan, key, func(key *C.char) C.berth_text { return C.berth_node_label(n.view, key) })
}

// Annotation returns an annotation's value, and whether the node has it.
func (n NodeView) Annotation(key string) (string, bool) {
	return lookUp(n.loan, key, func(key *C.char) C.berth_text { return C.berth_node_annotation(n.view, key) })
}

// Allocatable returns what the node has, in the units of PodView.Request.
func (n NodeView) Allocatable(resource string) int64 {
	return read(n.loan, resource, func(key *C.char) int64 { return int64(C.berth_node_allocatable(n.view, key)) })
}

// Requested returns what its pods ask for.
func (n NodeView) Requested(resource string) int64 {
	return read(n.loan, resource, func(key *C.char) int64 { return int64(C.berth_node_requested(n.view, key)) })
}

// Pods returns those that are bound or assumed, as a trial such as a preemption's has left them.
func (n NodeView) Pods() (pods []PodView, err error) {
	err = invoke(&call{}, nil, func(c *call) C.berth_code {
		var count C.size_t
		if code := C.berth_node_pods(n.borrow(), nil, 0, &count, c.message); code != C.BERTH_OK {
			return code
		}
		views := make([]C.berth_pod_view, count)
		for i := range views {
			pods = append(pods, PodView{&views[i], n.loan})
		}
		return C.berth_node_pods(n.view, first(views), count, &count, c.message)
	})
	return pods, err
}

// Manifest returns the node as it was applied. It reads the store.
func (n NodeView) Manifest() (manifest json.RawMessage, err error) {
	err = invoke(&call{}, &manifest, func(c *call) C.berth_code { return C.berth_node_json(n.borrow(), c.json, c.message) })
	return manifest, err
}

// Wake has the pods that the plugin has rejected tried again, after a change that only it can see.
func (s *Scheduler) Wake(plugin string) error {
	return s.do(nil, func(c *call) C.berth_code { return C.berth_wake(c.scheduler, c.text(plugin), c.message) })
}

// Allow ends the plugin's Hold of the pod. If ifUID is not empty, it must be the pod's.
func (s *Scheduler) Allow(pod, plugin, ifUID string) error {
	return s.do(nil, func(c *call) C.berth_code {
		return C.berth_allow(c.scheduler, c.text(pod), c.text(plugin), c.optional(ifUID), c.message)
	})
}

// Reject ends it too, and frees the pod's room.
func (s *Scheduler) Reject(pod, plugin, reason, ifUID string) error {
	return s.do(nil, func(c *call) C.berth_code {
		return C.berth_reject(c.scheduler, c.text(pod), c.text(plugin), c.text(reason), c.optional(ifUID), c.message)
	})
}

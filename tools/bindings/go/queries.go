package berth

// #include "callbacks.h"
import "C"

import (
	"context"
	"encoding/json"
	"math"
	"runtime/cgo"
	"time"
)

// A Query selects objects. Each field that is set narrows it.
type Query struct {
	Kind, Namespace string
	// Selector is as for kubectl -l.
	Selector string
	// Node keeps only the pods that are assumed or bound there, or have finished there.
	Node string
}

func (c *call) query(q Query) *C.berth_query {
	return &C.berth_query{
		size: C.sizeof_berth_query, kind: c.optional(q.Kind), namespace_name: c.optional(q.Namespace),
		selector: c.optional(q.Selector), node: c.optional(q.Node),
	}
}

// Get returns the manifest, with berth's decisions written into it.
func (s *Scheduler) Get(kind, name string) (json.RawMessage, error) {
	return ask[json.RawMessage](s, func(c *call) C.berth_code {
		return C.berth_get(c.scheduler, c.text(kind), c.text(name), c.json, c.message)
	})
}

// List returns manifests, and the commit that they are of, from which Changes and Watch can go on.
func (s *Scheduler) List(query Query) ([]json.RawMessage, uint64, error) {
	var commit C.uint64_t
	manifests, err := ask[[]json.RawMessage](s, func(c *call) C.berth_code {
		return C.berth_list_with(c.scheduler, c.query(query), c.json, &commit, c.message)
	})
	return manifests, uint64(commit), err
}

// ForEach gives the same one at a time, for as long as visit returns true, so that a long answer is never whole in
// memory. visit may call the Scheduler.
func (s *Scheduler) ForEach(query Query, visit func(manifest json.RawMessage) bool) error {
	// A panic must not unwind through the library, so it is carried around.
	var cause any
	handle := cgo.NewHandle(func(manifest json.RawMessage) bool {
		defer func() { cause = recover() }()
		return visit(manifest)
	})
	defer handle.Delete()
	err := s.do(nil, func(c *call) C.berth_code {
		return C.for_each(c.scheduler, c.query(query), C.uintptr_t(handle), c.message)
	})
	if cause != nil {
		panic(cause)
	}
	return err
}

// A Change is what one commit did to one object: "added", "modified" or "deleted".
type Change struct {
	Commit                        uint64
	Kind, Namespace, Name, Change string
}

// A ChangeList has the changes up to Commit.
type ChangeList struct {
	Commit  uint64
	Changes []Change
}

// AllChanges, in place of a commit, asks for all that is kept.
const AllChanges uint64 = math.MaxUint64

// Changes returns what the commits after since did. It waits for up to that long for there to be one.
func (s *Scheduler) Changes(since uint64, wait time.Duration) (ChangeList, error) {
	return ask[ChangeList](s, func(c *call) C.berth_code {
		return C.berth_changes(c.scheduler, C.uint64_t(since), milliseconds(wait), c.json, c.message)
	})
}

// Watch sends the same to the channel, until the context ends or there is an error.
func (s *Scheduler) Watch(ctx context.Context, since uint64, changes chan<- Change) error {
	for ctx.Err() == nil {
		// The end of the context is noticed only between calls.
		feed, err := s.Changes(since, 250*time.Millisecond)
		if err != nil {
			return err
		}
		if err := send(ctx, s, changes, feed.Changes); err != nil {
			return err
		}
		since = feed.Commit
	}
	return ctx.Err()
}

// PodStatus is where a pod stands, and why it waits.
type PodStatus struct {
	Pod, UID string
	// State is "active", "backoff", "unschedulable", "gated", "waiting at permit", "assumed", "bound", "terminating",
	// "succeeded" or "failed".
	State                          string
	Node, NominatedNode, Group     string
	Message, LastRefusal, Reason   string
	Priority                       int32
	Attempts, Containers, Restarts int
	Ready, Lost                    bool
}

// GetPodStatus returns one pod's.
func (s *Scheduler) GetPodStatus(pod string) (PodStatus, error) {
	return ask[PodStatus](s, func(c *call) C.berth_code {
		return C.berth_get_pod_status(c.scheduler, c.text(pod), c.json, c.message)
	})
}

// ListPodStatus is much cheaper than List, since it reads no manifest.
func (s *Scheduler) ListPodStatus(query Query) ([]PodStatus, error) {
	return ask[[]PodStatus](s, func(c *call) C.berth_code {
		return C.berth_list_pod_status_with(c.scheduler, c.query(query), c.json, c.message)
	})
}

// GroupStatus is where a gang, or a Subgroup of it, stands.
type GroupStatus struct {
	Group, Subgroup, Message                             string
	MinMember, Members, Placed, Bound, Succeeded, Failed int
}

// ListGroupStatus returns that of every gang.
func (s *Scheduler) ListGroupStatus() ([]GroupStatus, error) {
	return ask[[]GroupStatus](s, func(c *call) C.berth_code { return C.berth_list_group_status(c.scheduler, c.json, c.message) })
}

// QueueStatus is a queue's guarantee, share, use and backlog, with the queues below it.
type QueueStatus struct {
	Kind, Namespace, Name, Parent, Message                       string
	RunningPods, WaitingPods, RunningWorkloads, WaitingWorkloads int
	Resources                                                    map[string]struct {
		Reserved, Share, Used, Backlog int64
		// Nil is unlimited.
		Nominal, Limit *int64
		Weight         float64
	}
}

// ListQueueStatus returns each queue after its parent.
func (s *Scheduler) ListQueueStatus() ([]QueueStatus, error) {
	return ask[[]QueueStatus](s, func(c *call) C.berth_code { return C.berth_list_queue_status(c.scheduler, c.json, c.message) })
}

// RolloutStatus is in the words of kubectl rollout status.
type RolloutStatus struct {
	Complete, DeadlineExceeded bool
	Message                    string
}

// GetRolloutStatus returns a workload's.
func (s *Scheduler) GetRolloutStatus(kind, name string) (RolloutStatus, error) {
	return ask[RolloutStatus](s, func(c *call) C.berth_code {
		return C.berth_rollout_status(c.scheduler, c.text(kind), c.text(name), c.json, c.message)
	})
}

// A Revision is a template that a workload has had.
type Revision struct {
	Revision    int64
	ChangeCause string
	Template    json.RawMessage
}

// ListRevisions returns the oldest first.
func (s *Scheduler) ListRevisions(kind, name string) ([]Revision, error) {
	return ask[[]Revision](s, func(c *call) C.berth_code {
		return C.berth_rollout_history(c.scheduler, c.text(kind), c.text(name), c.json, c.message)
	})
}

// A HistoryEntry is something that happened to a Pod or, if Kind is set, to another object of that name.
type HistoryEntry struct {
	Time                                     time.Time
	Kind, Pod, Event, Node, Detail, Workload string
}

// History returns what has happened since then, oldest first: to one object, or with an empty kind to all.
func (s *Scheduler) History(kind, name string, since time.Time) ([]HistoryEntry, error) {
	return ask[[]HistoryEntry](s, func(c *call) C.berth_code {
		return C.berth_history(c.scheduler, c.optional(kind), c.text(name), C.int64_t(since.Unix()), c.json, c.message)
	})
}

// Explain tries a stored pod as if it were pending, and answers as one entry of berth explain -o json.
func (s *Scheduler) Explain(pod string, allReasons bool) (json.RawMessage, error) {
	return ask[json.RawMessage](s, func(c *call) C.berth_code {
		return C.berth_explain(c.scheduler, c.text(pod), flag(allReasons, C.BERTH_ALL_REASONS), c.json, c.message)
	})
}

// ExplainManifests does so for pods and workloads that are not stored.
func (s *Scheduler) ExplainManifests(manifests []byte, allReasons bool) ([]json.RawMessage, error) {
	return ask[[]json.RawMessage](s, func(c *call) C.berth_code {
		flags := flag(allReasons, C.BERTH_ALL_REASONS)
		return C.berth_explain_manifests(c.scheduler, bytesOf(manifests), C.size_t(len(manifests)), flags, c.json, c.message)
	})
}

// Metrics returns the fields of Metrics in reports.h, in camelCase.
func (s *Scheduler) Metrics() (json.RawMessage, error) {
	return ask[json.RawMessage](s, func(c *call) C.berth_code { return C.berth_metrics(c.scheduler, c.json, c.message) })
}

package berth

// #include <berth/berth.h>
import "C"

// DrainOptions are those of kubectl drain. By says whose cordon it is; empty is the host.
type DrainOptions struct {
	By                        string
	Force, DeleteEmptyDirData bool
}

// A DrainResult says what became of a node's pods. Stranded are those of Evicting that no other node would take.
type DrainResult struct {
	Evicting          []string
	Blocked, Stranded []struct{ Pod, Cause string }
}

// Drain cordons the node, and evicts what budgets allow.
func (s *Scheduler) Drain(node string, options DrainOptions) (DrainResult, error) {
	flags := flag(options.Force, C.BERTH_DRAIN_FORCE) | flag(options.DeleteEmptyDirData, C.BERTH_DRAIN_DELETE_EMPTYDIR_DATA)
	return ask[DrainResult](s, func(c *call) C.berth_code {
		return C.berth_drain_with(c.scheduler, c.text(node), c.optional(options.By), flags, c.json, c.message)
	})
}

// Heartbeat says that the node has just been heard from, and has it watched from now on.
func (s *Scheduler) Heartbeat(node string) error {
	return s.do(nil, func(c *call) C.berth_code { return C.berth_heartbeat(c.scheduler, c.text(node), c.message) })
}

// A FenceResult says what became of a fenced node's pods.
type FenceResult struct{ Requeued, Deleted []string }

// Fence says that the node certainly runs nothing.
func (s *Scheduler) Fence(node string) (FenceResult, error) {
	return ask[FenceResult](s, func(c *call) C.berth_code { return C.berth_fence(c.scheduler, c.text(node), c.json, c.message) })
}

// A RebalanceResult lists the moves that are open. UnderWay says that they were so already.
type RebalanceResult struct {
	UnderWay bool
	Moves    []struct {
		Pod, From, To, Purpose string
		StartsFirst            bool
	}
}

// Rebalance opens moves that improve the site. A maxMoves of 0 is the default.
func (s *Scheduler) Rebalance(maxMoves int) (RebalanceResult, error) {
	return ask[RebalanceResult](s, func(c *call) C.berth_code {
		return C.berth_rebalance(c.scheduler, narrow(maxMoves), c.json, c.message)
	})
}

// NodeUsage is a node's state, and its resources in the units of PodView.Request.
type NodeUsage struct {
	Name                                                        string
	Unschedulable, NotReady, Unreachable, Fenced, Overcommitted bool
	CordonedBy                                                  []string
	// Devices counts by driver.
	Resources, Devices map[string]struct{ Allocatable, Requested int64 }
}

// A Device is one that a ResourceSlice lists or a claim has. reports.h describes each field.
type Device struct {
	Driver, Pool, Name, Node string
	Published, Shareable     bool
	Used                     float64
	Capacity                 map[string]struct{ Total, Used string }
	Taints                   []string
	Holders                  []struct {
		Claim, Request string
		AdminAccess    bool
		Consumed       map[string]string
		Pods           []string
	}
}

// ListDevices returns them by driver, pool and slice.
func (s *Scheduler) ListDevices() ([]Device, error) {
	return ask[[]Device](s, func(c *call) C.berth_code { return C.berth_list_devices(c.scheduler, c.json, c.message) })
}

// ListNodeUsage returns that of every node.
func (s *Scheduler) ListNodeUsage() ([]NodeUsage, error) {
	return ask[[]NodeUsage](s, func(c *call) C.berth_code { return C.berth_list_node_usage(c.scheduler, c.json, c.message) })
}

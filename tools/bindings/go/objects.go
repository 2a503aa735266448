package berth

// #include <berth/berth.h>
import "C"

import "runtime"

// ApplyOptions say how manifests are read.
type ApplyOptions struct {
	// Source names the text in messages.
	Source           string
	DefaultNamespace string
	IfUID            string
	// Without KeepSecrets a Secret is skipped, with a warning.
	KeepSecrets bool
	// A misspelt scheduling field is refused, unless ValidateWarn is set, or Trusted: an API server has accepted it.
	ValidateWarn, Trusted bool
}

// SetOptions are for a named set of objects.
type SetOptions struct {
	// Prune deletes the set's objects that are not given. Deliver always does.
	Prune bool
	// KeepEdits leaves alone an object that the set last gave just so.
	KeepEdits bool
}

// DeliverOptions are for Deliver.
type DeliverOptions struct {
	Apply                ApplyOptions
	KeepEdits, Recursive bool
}

// DeleteOptions are those of batch.h. IfPresent passes over an object that is missing or has another UID.
type DeleteOptions struct {
	IfUID                     string
	Force, Cascade, IfPresent bool
}

// A Reference names an object.
type Reference struct{ Kind, Name string }

// A CommitResult says what a commit did.
type CommitResult struct {
	Created, Updated, Unchanged, Deleted, Uninterpreted int
	AlreadyClosed                                       []uint64
	Warnings                                            []string
	Terminating, Pruned                                 []Reference
	// Stale are the pods whose reports were passed over, since they are gone, have another UID or have no bind.
	Stale []string
}

func (c *call) applyOptions(o ApplyOptions) *C.berth_apply_options {
	return &C.berth_apply_options{
		size: C.sizeof_berth_apply_options, source: c.optional(o.Source),
		default_namespace: c.optional(o.DefaultNamespace), if_uid: c.optional(o.IfUID),
		flags: C.uint64_t(flag(o.KeepSecrets, C.BERTH_KEEP_SECRETS) | flag(o.ValidateWarn, C.BERTH_VALIDATE_WARN) |
			flag(o.Trusted, C.BERTH_VALIDATE_TRUSTED)),
	}
}

func (o DeleteOptions) flags() C.uint32_t {
	return flag(o.Force, C.BERTH_DELETE_FORCE) | flag(o.Cascade, C.BERTH_DELETE_CASCADE) |
		flag(o.IfPresent, C.BERTH_DELETE_IF_PRESENT)
}

// Apply adds or updates every object in YAML or JSON manifests.
func (s *Scheduler) Apply(manifests []byte, options ApplyOptions) (CommitResult, error) {
	return ask[CommitResult](s, func(c *call) C.berth_code {
		return C.berth_apply_with(c.scheduler, bytesOf(manifests), C.size_t(len(manifests)), c.applyOptions(options),
			c.json, c.message)
	})
}

// Deliver makes the set hold exactly what the folder does. A folder or file that is missing, empty or bad is ErrInvalid.
func (s *Scheduler) Deliver(folder, set string, options DeliverOptions) (CommitResult, error) {
	flags := flag(options.KeepEdits, C.BERTH_SET_KEEP_EDITS) | flag(options.Recursive, C.BERTH_SET_RECURSIVE)
	return ask[CommitResult](s, func(c *call) C.berth_code {
		return C.berth_deliver(c.scheduler, c.text(folder), c.text(set), c.applyOptions(options.Apply), flags, c.json,
			c.message)
	})
}

// Delete removes an object. From the store's own host, it says that a pod or node is gone.
func (s *Scheduler) Delete(kind, name string, options DeleteOptions) (CommitResult, error) {
	return ask[CommitResult](s, func(c *call) C.berth_code {
		return C.berth_delete_with(c.scheduler, c.text(kind), c.text(name), c.optional(options.IfUID), options.flags(),
			c.json, c.message)
	})
}

// A Batch holds changes that commit together, in one sync, or not at all. It is for one goroutine at a time. Once one of
// its methods has failed, so does Commit: it is enough to check that.
type Batch struct {
	changes
	memory  *batchMemory
	failure error
}

// batchMemory is apart from the Batch, which points to itself and so would never be finalized.
type batchMemory struct{ pointer *C.berth_batch }

// NewBatch returns an empty Batch.
func NewBatch() *Batch {
	b := &Batch{memory: &batchMemory{C.berth_batch_new()}}
	if b.memory.pointer == nil {
		panic("berth: out of memory")
	}
	runtime.SetFinalizer(b.memory, func(memory *batchMemory) { C.berth_batch_free(memory.pointer) })
	b.changes.target = b
	return b
}

func (b *Batch) do(answer any, body func(*call) C.berth_code) error {
	defer runtime.KeepAlive(b.memory)
	err := invoke(&call{batch: b.memory.pointer}, answer, body)
	if b.failure == nil {
		b.failure = err
	}
	return err
}

// Apply is as Scheduler.Apply.
func (b *Batch) Apply(manifests []byte, options ApplyOptions) error {
	return b.do(nil, func(c *call) C.berth_code {
		return C.berth_batch_apply(c.batch, bytesOf(manifests), C.size_t(len(manifests)), c.applyOptions(options), c.message)
	})
}

// ApplyPath applies a file, or the .yaml, .yml and .json files of a folder.
func (b *Batch) ApplyPath(path string, options ApplyOptions, recursive bool) error {
	return b.do(nil, func(c *call) C.berth_code {
		flags := flag(recursive, C.BERTH_SET_RECURSIVE)
		return C.berth_batch_apply_path(c.batch, c.text(path), c.applyOptions(options), flags, c.message)
	})
}

// MakeSet makes all that the Batch applies one set.
func (b *Batch) MakeSet(name string, options SetOptions) error {
	flags := flag(options.Prune, C.BERTH_SET_PRUNE) | flag(options.KeepEdits, C.BERTH_SET_KEEP_EDITS)
	return b.do(nil, func(c *call) C.berth_code { return C.berth_batch_make_set(c.batch, c.text(name), flags, c.message) })
}

// Delete is as Scheduler.Delete.
func (b *Batch) Delete(kind, name string, options DeleteOptions) error {
	return b.do(nil, func(c *call) C.berth_code {
		return C.berth_batch_delete_with(c.batch, c.text(kind), c.text(name), c.optional(options.IfUID), options.flags(),
			c.message)
	})
}

// Commit makes the Batch's changes, and empties it. A Batch in which a method has failed is of no more use.
func (s *Scheduler) Commit(b *Batch) (CommitResult, error) {
	if b.failure != nil {
		return CommitResult{}, b.failure
	}
	defer runtime.KeepAlive(b.memory)
	return ask[CommitResult](s, func(c *call) C.berth_code {
		return C.berth_commit(c.scheduler, b.memory.pointer, c.json, c.message)
	})
}

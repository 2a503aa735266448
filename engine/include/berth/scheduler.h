// The Kubernetes scheduler, with a memory that survives a power cut.
//
// Errors have these codes, and keep them:
//   InvalidArgument     bad input; nothing was changed
//   NotFound            no such object, effect or store
//   Aborted             conflict: a UID condition failed, or a disruption budget forbids it
//   Unavailable         locked: another writer has the store
//   ResourceExhausted   no space
//   DataLoss            the store is damaged; no file has been changed
//   Unimplemented       the store's format is too new
//   FailedPrecondition  the call does not suit this Scheduler, which is read-only, say
//   AlreadyExists       a backup, restore or repair would overwrite a store
//   OutOfRange          too old: the change feed does not go back to that commit
//   Internal            any other failure of the disk, or no memory
// After a failed write, every call that can fail does so with that error, until the store is opened again.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/batch.h"
#include "berth/plugin.h"
#include "berth/reports.h"
#include "berth/runnable.h"

namespace berth {

// Timers run on `monotonic` alone. `wall` dates things, and shortens backoff by the time that a restart took.
struct Time {
  static Time Now();

  std::chrono::system_clock::time_point wall;
  std::chrono::steady_clock::time_point monotonic;
};

enum class OpenMode {
  // An unmounted disk is not a first boot.
  kMustExist,
  kCreateIfMissing,
  // Shows the last commit before Open, also beside a running host.
  kReadOnly,
  // No directory and no durability: for tests and what-if.
  kInMemory,
};

// What to do with a store that belongs to another host. It makes no difference to kReadOnly.
enum class IfForeign {
  // FailedPrecondition.
  kRefuse,
  // Run with the stored settings, but for a `configuration` of one's own, and leave them as they are.
  kVisit,
  // Become its host.
  kTakeOver,
};

enum class LogLevel { kInfo, kWarning, kError };

struct Options {
  // A relative one is resolved at Open.
  std::string directory;
  OpenMode mode = OpenMode::kMustExist;

  // The store belongs to the host that made it, and keeps that host's settings: `configuration` down to
  // `assumed_ttl`.
  std::string host = "host";
  IfForeign if_foreign = IfForeign::kRefuse;
  // A KubeSchedulerConfiguration, as YAML or JSON. Unset keeps the stored one; empty means none.
  std::optional<std::string> configuration;
  // What an API server would add to a pod or claim from its classes. Off if objects come from one.
  bool admission = true;
  // Keep the pods of Deployments, ReplicaSets, StatefulSets, DaemonSets and Jobs in existence, and run CronJobs.
  // Taint nodes for their conditions, and evict pods for NoExecute taints.
  bool workload_controllers = true;
  // Make ephemeral claims, bind or provision immediate claims, and release the volumes of deleted ones.
  bool volume_controller = true;
  // Compute disruption budgets from their spec. Off, they allow what their status says.
  bool budget_controller = true;
  // If not zero, a bind that stays kSent for this long is withdrawn. A restart starts the time again.
  std::chrono::milliseconds assumed_ttl{0};

  std::vector<std::shared_ptr<Plugin>> plugins;
  std::vector<Extender> extenders;
  // Gives the callbacks for one entry, as JSON, of the configuration's `extenders`. berth fills in the other fields.
  std::function<absl::StatusOr<Extender>(std::string_view entry_json)> connect_extender;

  // Both may be called from several threads at once, and must not call the Scheduler. `clock` must not throw.
  std::function<Time()> clock = Time::Now;
  std::function<void(LogLevel, std::string_view)> log;

  // Ask for a kDeprovision effect when a volume with the policy Delete is released. Without this, the volume stays
  // Released until the host deletes it. The store keeps this setting too.
  bool deprovision_effects = false;
  // For a host that runs now and then: names the boot that the monotonic clock belongs to. The time between two runs
  // in one boot then counts as time that berth has seen pass.
  std::string boot_id;
  // The host says with Report when a pod is ready, and no new pod counts as available until then. Without this, a pod
  // is available once it is bound, unless it is reported not ready. The store keeps this setting too.
  bool readiness_reports = false;
  // Ask for a kResize effect when the resources of a pod that may be running change. Without this, such a change counts
  // at once, and is refused if the node has no room for it. The store keeps this setting, and the next two.
  bool resize_effects = false;
  // How long a pod stays on a node that is not ready or unreachable, unless it has a toleration of its own for that.
  std::chrono::milliseconds default_toleration = std::chrono::seconds(300);
  // A node that has sent a Heartbeat and then none for this long is unreachable. Zero stops watching every node.
  std::chrono::milliseconds heartbeat_grace = std::chrono::seconds(50);

  // Gives what Scheduler::Fork would: every call works as usual, and no file is changed or made. It needs no lock.
  bool dry_run = false;
  // For a visitor: its `configuration` takes the place of the stored one, for the store's host too.
  bool store_configuration = false;

  // Lets the `berth` program change the store while this Scheduler has it, through a Unix socket in `directory` that
  // only this user and root can use. The host must then step by Start or by the descriptor, to hear of such changes.
  // It does nothing for a Scheduler that writes no file.
  bool serve_operators = false;
  // Allocate ResourceClaims. The host must then give each pod the devices that its bind names; without this, a pod with
  // claims stays pending. The store keeps this setting.
  bool device_claims = false;
};

struct StepResult {
  // Already on disk. Each is offered once, and once more after each Open for as long as it is open.
  std::vector<Effect> effects;
  // Step again after this long, and after any change. Unset: only after a change.
  std::optional<std::chrono::milliseconds> again_in;
  // In a dry run, the plugins whose Reserve, Permit, PreBind and PostBind were left out, and the extenders whose bind
  // was. A real step may differ if one of them objects.
  std::vector<std::string> not_called;
};

// A template that a Deployment, StatefulSet or DaemonSet has had.
struct Revision {
  int64_t number = 0;
  // The workload's kubernetes.io/change-cause annotation at the time.
  std::string change_cause;
  // Empty if berth has only seen pods that were made from it.
  std::string template_json;
};

struct RolloutStatus {
  enum class State { kComplete, kInProgress, kDeadlineExceeded };

  State state = State::kInProgress;
  // In the words of `kubectl rollout status`.
  std::string message;
};

struct DeliverOptions {
  ApplyOptions apply;
  // Read the folders within the folder too.
  bool recursive = false;
  // As in SetOptions.
  bool keep_edits = false;
};

struct ExplainOptions {
  // Go on past a node's first failing filter.
  bool all_reasons = false;
};

struct DrainOptions {
  // Evict pods that have no controller too. Nothing will make them again.
  bool force = false;
  // Evict pods that have an emptyDir volume too, whose data is then lost.
  bool delete_emptydir_data = false;
  // Whose cordon it is. Empty: Options::host.
  std::string by;
};

struct BackupOptions {
  bool without_secrets = false;
  // If the directory holds an earlier backup of this store, bring that up to date, in one atomic write of what differs.
  // FailedPrecondition: it holds a store, another store's backup, a later one, or one of another `without_secrets`.
  bool replace = false;
};

struct RestoreOptions {
  // The restored store's epoch is above this, as well as above the backup's. Give the highest that any node has seen.
  uint32_t after_epoch = 0;
};

struct DrainResult {
  struct Blocked {
    ObjectRef pod;
    std::string cause;
  };

  std::vector<ObjectRef> evicting;
  // Pods that need one of DrainOptions, or that a disruption budget protects until others have been replaced.
  std::vector<Blocked> blocked;
  // Those of `evicting` whose replacements no other node would take as things stand, short of preempting.
  std::vector<Blocked> stranded;
};

struct FenceResult {
  // Pending again: pods without an owner, and those whose binds were open.
  std::vector<ObjectRef> requeued;
  std::vector<ObjectRef> deleted;
};
std::string ToJson(const FenceResult& result);

struct RebalanceOptions {
  // In one plan; at most 1,000.
  int max_moves = 10;
};

struct Move {
  ObjectRef pod;
  std::string from;
  std::string to;
  // "repair", "spread", "balance", "empty node" or "make room".
  std::string purpose;
  // The pod is evicted only once its replacement is available.
  bool starts_first = false;
};

struct RebalanceResult {
  std::vector<Move> moves;
  // They were open already. No more are planned until these have ended.
  bool under_way = false;
};
std::string ToJson(const RebalanceResult& result);

// Places pods on nodes, and remembers across crashes. Every call is thread-safe, also from the handler of Start.
// A call that returns OK is on disk.
class Scheduler {
 public:
  // Recovers the store in `options.directory`.
  static absl::StatusOr<std::unique_ptr<Scheduler>> Open(Options options);
  // Stops first, so the handler must not destroy its Scheduler.
  ~Scheduler();

  // Changes. All or nothing, in one sync.

  absl::StatusOr<CommitResult> Commit(Batch batch);
  // Makes the set of that name hold exactly what the folder does: Batch::ApplyPath, Batch::MakeSet with `prune`, and
  // Commit. InvalidArgument, with nothing changed, if the folder is missing or empty, or one of its files is bad.
  absl::StatusOr<CommitResult> Deliver(const std::string& folder, std::string set, const DeliverOptions& options = {});
  // The warnings of these two go to the log. Without a log, a Secret that Apply would skip is an error.
  absl::Status Apply(std::string_view manifests);
  absl::Status Delete(const ObjectRef& object);
  // False if the effect was closed already, so that nothing changed: it was settled, fulfilled by an update, or
  // withdrawn.
  absl::StatusOr<bool> Settle(EffectId id, Outcome outcome, std::string_view reason = {});
  // Reports on a pod that is bound, or whose bind is open, as a kubelet would; that bind is then done. A pod that has
  // finished holds no room, and keeps its first result.
  // Aborted: the pod's UID is not `uid`, so the report is about an earlier pod of that name.
  absl::Status SetPhase(const ObjectRef& pod, std::string_view uid, PodPhase phase, std::string_view message = {});
  // The same, with the pod's readiness and what became of its containers. Repeating a report writes nothing.
  absl::Status Report(const ObjectRef& pod, std::string_view uid, PodPhase phase, const PodHealth& health,
                      std::string_view message = {});

  // These change a part of an object as it is when they commit, so they undo nobody's change to the rest.
  // The patch is JSON or YAML, and is merged as RFC 7386 says: null removes a field, and a list replaces the list.
  absl::Status Patch(const ObjectRef& object, std::string_view merge_patch, std::string_view if_uid = {});
  // Without a value, removes it.
  absl::Status Label(const ObjectRef& object, std::string_view key, std::optional<std::string> value,
                     const EditOptions& options = {});
  absl::Status Annotate(const ObjectRef& object, std::string_view key, std::optional<std::string> value,
                        const EditOptions& options = {});
  // `taint` is "key=value:effect" or "key:effect"; Untaint also takes "key", for every effect. The taint lasts, through
  // updates of the Node, until all who have set it have lifted it. Anyone may lift one that a manifest gave.
  absl::Status Taint(std::string_view node, std::string_view taint, const TaintOptions& options = {});
  absl::Status Untaint(std::string_view node, std::string_view taint, const TaintOptions& options = {});

  // These edit a workload's manifest, as `kubectl scale` and `kubectl rollout` do. InvalidArgument: its kind has no
  // such thing. FailedPrecondition: a paused Deployment is neither restarted nor undone.
  absl::Status Scale(const ObjectRef& workload, int replicas);
  absl::Status PauseRollout(const ObjectRef& deployment, bool paused = true);
  absl::Status RestartRollout(const ObjectRef& workload);
  // Goes back to the template of that revision, or with 0 to the one before the latest. NotFound if it is not kept.
  absl::Status UndoRollout(const ObjectRef& workload, int64_t to_revision = 0);

  // Asks for an evict effect; a pod that holds no room is deleted at once. Aborted: its budget forbids it.
  // Here and below, an `if_uid` that is not empty must be the pod's; else Aborted.
  absl::Status Evict(const ObjectRef& pod, std::string_view if_uid = {});
  // A node stays cordoned until all who have cordoned it have lifted that. `by` is as in TaintOptions.
  absl::Status Cordon(std::string_view node, bool unschedulable = true, std::string_view by = {});
  // Cordons the node, and evicts what budgets allow. DaemonSet and mirror pods stay.
  absl::StatusOr<DrainResult> Drain(std::string_view node, const DrainOptions& options = {});

  // Says that the node has just been heard from, and has it watched from now on. It writes nothing, unless the node
  // was unreachable or fenced: then it is back.
  absl::Status Heartbeat(std::string_view node);
  // Says that the node, which may have been deleted, certainly runs nothing. Its pods go at once, and those without an
  // owner are queued again. It takes no pods until it is uncordoned, sends a heartbeat or becomes Ready.
  absl::StatusOr<FenceResult> Fence(std::string_view node);
  // Opens moves that improve the site, which Step and the host then carry out. No moves: nothing is worth moving.
  absl::StatusOr<RebalanceResult> Rebalance(const RebalanceOptions& options = {});

  // Ends `plugin`'s Permit wait for the pod.
  absl::Status Allow(const ObjectRef& pod, std::string_view plugin, std::string_view if_uid = {});
  absl::Status Reject(const ObjectRef& pod, std::string_view plugin, std::string_view reason,
                      std::string_view if_uid = {});

  // Has the pods that this plugin of the host's has rejected tried again, after a change that only it can see. Open
  // does so for every plugin. NotFound: there is no such plugin.
  absl::Status Wake(std::string_view plugin);

  // Deciding.

  // Schedules until nothing can move, or for `max_attempts`. A pod that fits nowhere is a result, not an error.
  // `now` must be on the clock of Options::clock, which the short form reads.
  absl::StatusOr<StepResult> Step(Time now, size_t max_attempts = SIZE_MAX);
  absl::StatusOr<StepResult> Step();

  // For an event loop: a file descriptor that is readable while a Step is due: at first, after any thread's change, and
  // once `again_in` has passed. Poll it and call Step; do not read or close it. It lasts as long as the Scheduler.
  absl::StatusOr<int> Descriptor();

  // Steps on a thread that sleeps until there is work, and has signals blocked. An error is the handler's last call.
  // Effects that a handler drops by throwing stay in OpenEffects.
  using Handler = std::function<void(absl::StatusOr<std::vector<Effect>>)>;
  absl::Status Start(Handler handler);
  // Waits for the handler to return, unless it is the caller.
  void Stop();

  // A second scheduler that goes on from this one's last commit in memory, to see what a change would do. It offers
  // the open effects again, as after Open, and takes no node for silent. It shares the host's plugins and extenders,
  // and calls nothing of theirs that acts. The store stays open until its last fork is destroyed.
  absl::StatusOr<std::unique_ptr<Scheduler>> Fork() const;

  // Looking.

  absl::StatusOr<Object> Get(const ObjectRef& object) const;
  // By kind, namespace and name. `commit` gets the commit that they are of, from which Changes can go on.
  absl::StatusOr<std::vector<Object>> List(const Query& query, uint64_t* commit = nullptr) const;
  // The same, one object at a time, so that memory does not grow with the answer. All are of one commit. `visit` is
  // called without the lock, and may call the Scheduler; its first error ends the walk, and is returned.
  absl::Status ForEach(const Query& query, const std::function<absl::Status(Object)>& visit,
                       uint64_t* commit = nullptr) const;
  // What the commits after `since` did, or without it all that is kept. If there is no such commit yet, it waits for
  // one for up to `wait`. OutOfRange: `since` is no longer kept, or is from before a restore, so list again.
  absl::StatusOr<ChangeList> Changes(std::optional<uint64_t> since, std::chrono::milliseconds wait = {}) const;
  // Those that the host may act on, by id.
  absl::StatusOr<std::vector<Effect>> OpenEffects() const;
  absl::StatusOr<PodStatus> GetPodStatus(const ObjectRef& pod) const;
  // What a kubelet would start: the pod with its variables, files and volumes looked up, a Secret's values among them.
  // FailedPrecondition names all that is missing. Aborted: `uid` is set, and is not the pod's.
  absl::StatusOr<RunnablePod> Resolve(const ObjectRef& pod, std::string_view uid,
                                      const ResolveOptions& options = {}) const;
  // Much cheaper than List, since it reads no manifest. `query.kind` is ignored.
  absl::StatusOr<std::vector<PodStatus>> ListPodStatus(const Query& query = {}) const;
  absl::StatusOr<std::vector<NodeUsage>> ListNodeUsage() const;
  // By driver, pool and slice.
  absl::StatusOr<std::vector<DeviceStatus>> ListDevices() const;
  absl::StatusOr<std::vector<GroupStatus>> ListGroupStatus() const;
  // Each queue after its parent, and then the LocalQueues.
  absl::StatusOr<std::vector<QueueStatus>> ListQueueStatus() const;
  absl::StatusOr<RolloutStatus> GetRolloutStatus(const ObjectRef& workload) const;
  // Oldest first.
  absl::StatusOr<std::vector<Revision>> ListRevisions(const ObjectRef& workload) const;
  // What has happened, oldest first: all that is kept, or one object's. That of a workload or node includes its pods',
  // past and present.
  absl::StatusOr<std::vector<HistoryEntry>> History(
      const std::optional<ObjectRef>& object = {},
      std::optional<std::chrono::system_clock::time_point> since = {}) const;

  // Tries a stored pod as if it were pending, with its gang, and changes nothing.
  absl::StatusOr<Explanation> Explain(const ObjectRef& pod, const ExplainOptions& options = {}) const;
  // Tries each pod that `pods` applies, with its gang but apart from the others, and one pod of each workload. The
  // batch's other changes, such as nodes, claims and PodGroups, count as made.
  absl::StatusOr<std::vector<Explanation>> Explain(Batch pods, const ExplainOptions& options = {}) const;

  Metrics metrics() const;
  StoreInfo info() const;

  // Looking after the store.

  // Verifies checksums, cross-references and invariants. Returns what is wrong.
  absl::StatusOr<std::vector<std::string>> Check() const;
  // Copies the present commit into a new directory. The copy can be read and restored, but not opened for writing.
  absl::Status Backup(const std::string& directory, const BackupOptions& options = {}) const;
  // Makes a store in `directory` from a backup. It begins a new epoch, has no open effects, and is paused: apply what
  // is really running, then call Resume.
  static absl::Status Restore(const std::string& backup, const std::string& directory,
                              const RestoreOptions& options = {});
  // The same from a damaged store, which is left as it is. Returns what was lost.
  static absl::StatusOr<std::vector<std::string>> Repair(const std::string& damaged, const std::string& directory);
  absl::Status Resume();
  // Reads again the manifests that an earlier release stored, so that the fields and kinds which it passed over take
  // effect. One commit, which keeps all that berth has decided. Does nothing unless StoreInfo::needs_upgrade.
  absl::StatusOr<UpgradeResult> Upgrade();

 private:
  friend class Runtime;
  explicit Scheduler(std::unique_ptr<class Runtime> runtime);

  std::unique_ptr<Runtime> runtime_;
};

}  // namespace berth

/* berth for C99, and for languages that call C. scheduler.h says more about what each call does.
 *
 * - Strings are UTF-8 and end in NUL; manifests have a size. Nothing is kept once a call has returned, but for
 *   callbacks and their contexts. Those of berth_options must last until the scheduler and its forks are closed.
 * - A call returns BERTH_OK or a code. If `error` is not NULL, it gets NULL or the message.
 * - Give every `char*` that a call hands over to berth_free. A failed call hands over only its error.
 * - A scheduler may be used from any thread, and from its handler. A batch is for one thread at a time.
 * - An argument marked "optional" may be NULL. Any other NULL gives BERTH_INVALID.
 * - Later releases may add functions, constants, JSON members, and fields at the end of structs.
 */
#ifndef BERTH_BERTH_H_
#define BERTH_BERTH_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef int32_t berth_code;
enum {
  BERTH_OK = 0,
  BERTH_INVALID = 1,    /* Bad input; nothing was changed. */
  BERTH_NOT_FOUND = 2,  /* No such object, effect or store. */
  BERTH_CONFLICT = 3,   /* A UID condition failed, or a disruption budget forbids it. */
  BERTH_LOCKED = 4,     /* Another writer has the store. */
  BERTH_NO_SPACE = 5,   /* Close, make room, and open again. */
  BERTH_DAMAGED = 6,    /* No file has been changed. */
  BERTH_TOO_NEW = 7,    /* A later release wrote the store. */
  BERTH_UNSUITABLE = 8, /* The call does not suit this scheduler, which is read-only, say. */
  BERTH_EXISTS = 9,     /* A backup would overwrite a store. */
  BERTH_INTERNAL = 10,  /* Any other failure of the disk, or no memory. Close, and open again. */
  BERTH_TOO_OLD = 11    /* The change feed does not go back to that commit: list again. */
};

/* As "0.1.0". Not to be freed. */
const char* berth_version(void);
void berth_free(char* text);

/* Opening. */

typedef struct berth_scheduler berth_scheduler;

enum { BERTH_MUST_EXIST = 0, BERTH_CREATE_IF_MISSING = 1, BERTH_READ_ONLY = 2, BERTH_IN_MEMORY = 3 };
enum {
  BERTH_NO_ADMISSION = 1,
  BERTH_NO_WORKLOAD_CONTROLLERS = 2,
  BERTH_NO_VOLUME_CONTROLLER = 4,
  BERTH_NO_BUDGET_CONTROLLER = 8,
  /* To write to another host's store, set one of these. */
  BERTH_VISIT = 16,
  BERTH_TAKE_OVER = 32,
  /* The host removes the storage of released volumes, and is offered BERTH_EFFECT_DEPROVISION for each. */
  BERTH_DEPROVISION_EFFECTS = 64,
  /* No new pod counts as available until berth_report says that it is ready. */
  BERTH_READINESS_REPORTS = 128,
  /* The host changes the resources of running pods, and is offered BERTH_EFFECT_RESIZE for each. */
  BERTH_RESIZE_EFFECTS = 256,
  /* Gives what berth_fork would: every call works as usual, and no file is changed or made. */
  BERTH_DRY_RUN = 512,
  /* The berth program may change the store while this scheduler has it, through a Unix socket in its directory. Step
   * by berth_start or berth_descriptor, to hear of such changes. */
  BERTH_SERVE_OPERATORS = 1024,
  /* With BERTH_VISIT: `configuration` takes the place of the stored one, for the store's host too. */
  BERTH_STORE_CONFIGURATION = 2048,
  /* Allocate ResourceClaims. The host then gives each pod the devices that its bind names. */
  BERTH_DEVICE_CLAIMS = 4096
};
enum { BERTH_LOG_INFO = 0, BERTH_LOG_WARNING = 1, BERTH_LOG_ERROR = 2 };

/* In nanoseconds: since 1970, and on a clock that never goes back, such as CLOCK_MONOTONIC. */
typedef struct berth_time {
  int64_t wall_ns;
  int64_t monotonic_ns;
} berth_time;

/* These are described under "Extending". */
typedef struct berth_plugin berth_plugin;
typedef struct berth_extender berth_extender;
typedef struct berth_reply berth_reply;

/* Zero is every field's default. An older library accepts a larger struct if the fields that it lacks are zero. */
typedef struct berth_options {
  size_t size; /* sizeof(berth_options) */
  const char* directory;
  int32_t mode;
  uint32_t flags;            /* Those above, or-ed. */
  const char* host;          /* Whose store this is. NULL is "host". */
  const char* configuration; /* A KubeSchedulerConfiguration. NULL keeps the stored one; "" means none. */
  int64_t assumed_ttl_ms;
  void (*log)(void* context, int32_t level, const char* message); /* Must not call the scheduler. */
  void* log_context;
  const char* boot_id; /* For a host that runs as short commands: see Options::boot_id. */
  /* As in Options. For these two, zero is the default and -1 stands for zero. */
  int64_t default_toleration_ms;
  int64_t heartbeat_grace_ms;
  /* In place of the system's clocks. Like `log`, it may be called from several threads at once. */
  void (*clock)(void* context, berth_time* now);
  void* clock_context;
  const berth_plugin* const* plugins;
  size_t plugin_count;
  const berth_extender* const* extenders;
  size_t extender_count;
  /* Answers with berth_reply_extender for one entry of the configuration's `extenders`, and returns a verdict. */
  int32_t (*connect_extender)(void* context, const char* entry_json, berth_reply* reply);
  void* connect_context;
} berth_options;

berth_code berth_open(const berth_options* options, berth_scheduler** scheduler, char** error);
/* A second scheduler that goes on from the last commit in memory, to see what a change would do. Close it as usual. */
berth_code berth_fork(berth_scheduler* scheduler, berth_scheduler** fork, char** error);
/* Not from the handler, nor during another call. NULL is harmless. */
void berth_close(berth_scheduler* scheduler);

/* Changes. Each call is all or nothing, and on disk when it returns BERTH_OK. */

enum { BERTH_OUTCOME_DONE = 1, BERTH_OUTCOME_REFUSED = 2, BERTH_OUTCOME_SENT = 3 };
enum { BERTH_PHASE_RUNNING = 1, BERTH_PHASE_SUCCEEDED = 2, BERTH_PHASE_FAILED = 3 };

enum {
  BERTH_KEEP_SECRETS = 1, /* Otherwise Secrets are skipped, with a warning. */
  /* Without one of these two, a misspelt scheduling field is refused. */
  BERTH_VALIDATE_WARN = 2,   /* It only gets a warning. */
  BERTH_VALIDATE_TRUSTED = 4 /* An API server has accepted the objects. */
};

/* Sized, and with defaults, as berth_options is. */
typedef struct berth_apply_options {
  size_t size;
  const char* source; /* Names the text in messages. */
  const char* default_namespace;
  const char* if_uid;
  uint64_t flags;
} berth_apply_options;

/* YAML or JSON. Warnings go to the log. Without a log, a Secret that would be skipped is an error. */
berth_code berth_apply(berth_scheduler* scheduler, const char* manifests, size_t size, char** error);
/* `options` and `json` are optional. `json` is that of berth_commit, and has the warnings. */
berth_code berth_apply_with(berth_scheduler* scheduler, const char* manifests, size_t size,
                            const berth_apply_options* options, char** json, char** error);
enum {
  BERTH_SET_PRUNE = 1,      /* Delete the set's objects that are not given. berth_deliver always does. */
  BERTH_SET_KEEP_EDITS = 2, /* Leave alone an object that the set last gave just so. */
  BERTH_SET_RECURSIVE = 4   /* For berth_deliver: read the folders within the folder too. */
};
/* Makes the set of that name hold exactly what the folder does. `options` and `json` are as for berth_apply_with. */
berth_code berth_deliver(berth_scheduler* scheduler, const char* folder, const char* set,
                         const berth_apply_options* options, uint32_t flags, char** json, char** error);
/* A `name` is "name" or "namespace/name", here and below. */
berth_code berth_delete(berth_scheduler* scheduler, const char* kind, const char* name, char** error);
enum {
  BERTH_DELETE_FORCE = 1,     /* In another host's store, a placed pod is gone already, and is not evicted. */
  BERTH_DELETE_CASCADE = 2,   /* A Namespace takes its workloads and pods with it. */
  BERTH_DELETE_IF_PRESENT = 4 /* An object that is missing, or has another UID, is passed over. */
};
/* `if_uid` is optional, here and below: the UID that the object must have. `json` is optional, and that of
 * berth_commit. */
berth_code berth_delete_with(berth_scheduler* scheduler, const char* kind, const char* name, const char* if_uid,
                             uint32_t flags, char** json, char** error);
/* `reason` is optional. Settling a closed effect changes nothing; berth_commit says whether it was closed. */
berth_code berth_settle(berth_scheduler* scheduler, uint64_t effect, int32_t outcome, const char* reason, char** error);
/* `message` is optional. */
berth_code berth_set_phase(berth_scheduler* scheduler, const char* pod, const char* uid, int32_t phase,
                           const char* message, char** error);
/* One of a pod's containers. One that has neither restarted nor ended may be left out of a report. */
typedef struct berth_container_report {
  const char* name;
  int32_t restarts;
  int32_t ended;      /* If not zero, `exit_code` is how. */
  int32_t exit_code;  /* For one that is running again, that of its last run; then 0 says nothing. */
  const char* reason; /* Optional, such as "OOMKilled". */
} berth_container_report;
/* berth_set_phase, with the pod's readiness and `count` containers. Repeating a report writes nothing. */
berth_code berth_report(berth_scheduler* scheduler, const char* pod, const char* uid, int32_t phase, int32_t ready,
                        const berth_container_report* containers, size_t count, const char* message, char** error);
/* These change a part of an object as it is when they commit, so they undo nobody's change to the rest. The patch is
 * JSON or YAML, and is merged as RFC 7386 says. */
berth_code berth_patch(berth_scheduler* scheduler, const char* kind, const char* name, const char* merge_patch,
                       const char* if_uid, char** error);
enum { BERTH_NO_OVERWRITE = 1 /* Another value than the key has is BERTH_CONFLICT. */ };
/* A `value` of NULL removes the key. */
berth_code berth_label(berth_scheduler* scheduler, const char* kind, const char* name, const char* key,
                       const char* value, const char* if_uid, uint32_t flags, char** error);
berth_code berth_annotate(berth_scheduler* scheduler, const char* kind, const char* name, const char* key,
                          const char* value, const char* if_uid, uint32_t flags, char** error);
/* A taint or cordon lasts until all who have set it have lifted it. `by` is optional, here and below: NULL is the host,
 * and BERTH_ANYONE lifts it whoever has set it. */
#define BERTH_ANYONE "*"
enum { BERTH_TAINT_STRICT = 1 /* Changing a taint's value, or lifting one that is not there, is an error. */ };
/* `taint` is "key=value:effect" or "key:effect". berth_untaint also takes "key". */
berth_code berth_taint(berth_scheduler* scheduler, const char* node, const char* taint, const char* by, uint32_t flags,
                       char** error);
berth_code berth_untaint(berth_scheduler* scheduler, const char* node, const char* taint, const char* by,
                         uint32_t flags, char** error);
/* As `kubectl scale` and `kubectl rollout`. A `to_revision` of 0 is the one before the latest. */
berth_code berth_scale(berth_scheduler* scheduler, const char* kind, const char* name, int32_t replicas, char** error);
berth_code berth_rollout_pause(berth_scheduler* scheduler, const char* deployment, int32_t paused, char** error);
berth_code berth_rollout_restart(berth_scheduler* scheduler, const char* kind, const char* name, char** error);
berth_code berth_rollout_undo(berth_scheduler* scheduler, const char* kind, const char* name, int64_t to_revision,
                              char** error);
/* {"complete": false, "deadlineExceeded": false, "message": "..."} */
berth_code berth_rollout_status(berth_scheduler* scheduler, const char* kind, const char* name, char** json,
                                char** error);
/* Oldest first: [{"revision": 1, "changeCause": "...", "template": {...}}]. A template that is not known is null. */
berth_code berth_rollout_history(berth_scheduler* scheduler, const char* kind, const char* name, char** json,
                                 char** error);
berth_code berth_evict(berth_scheduler* scheduler, const char* pod, const char* if_uid, char** error);
berth_code berth_cordon(berth_scheduler* scheduler, const char* node, int32_t unschedulable, char** error);
berth_code berth_cordon_with(berth_scheduler* scheduler, const char* node, int32_t unschedulable, const char* by,
                             char** error);
/* `json` is optional: {"evicting": ["ns/name"], "blocked": [{"pod": "ns/name", "cause": "..."}]}, and
 * "stranded", which is like "blocked". */
berth_code berth_drain(berth_scheduler* scheduler, const char* node, char** json, char** error);
/* Without these, a pod that has no owner, or has an emptyDir, is blocked. */
enum { BERTH_DRAIN_FORCE = 1, BERTH_DRAIN_DELETE_EMPTYDIR_DATA = 2 };
berth_code berth_drain_with(berth_scheduler* scheduler, const char* node, const char* by, uint32_t flags, char** json,
                            char** error);
berth_code berth_heartbeat(berth_scheduler* scheduler, const char* node, char** error);
/* `json` is optional: {"requeued": ["ns/name"], "deleted": ["ns/name"]} */
berth_code berth_fence(berth_scheduler* scheduler, const char* node, char** json, char** error);
/* A `max_moves` of 0 is the default. `json` is optional:
 * {"underWay": false, "moves": [{"pod": "ns/name", "from": "a", "to": "b", "purpose": "spread", "startsFirst": true}]}
 */
berth_code berth_rebalance(berth_scheduler* scheduler, int32_t max_moves, char** json, char** error);

/* These end `plugin`'s Permit wait for the pod. `reason` is optional. */
berth_code berth_allow(berth_scheduler* scheduler, const char* pod, const char* plugin, const char* if_uid,
                       char** error);
berth_code berth_reject(berth_scheduler* scheduler, const char* pod, const char* plugin, const char* reason,
                        const char* if_uid, char** error);
/* Has the pods that this plugin has rejected tried again, after a change that only it can see. */
berth_code berth_wake(berth_scheduler* scheduler, const char* plugin, char** error);

/* Changes that commit together. A batch in which a call has failed cannot be committed. */

typedef struct berth_batch berth_batch;

/* NULL if there is no memory. */
berth_batch* berth_batch_new(void);
void berth_batch_free(berth_batch* batch);

/* `options` is optional. */
berth_code berth_batch_apply(berth_batch* batch, const char* manifests, size_t size, const berth_apply_options* options,
                             char** error);
/* The same for a file or a folder. The one flag is BERTH_SET_RECURSIVE. */
berth_code berth_batch_apply_path(berth_batch* batch, const char* path, const berth_apply_options* options,
                                  uint32_t flags, char** error);
berth_code berth_batch_delete(berth_batch* batch, const char* kind, const char* name, const char* if_uid, char** error);
/* An object that is missing, or has another UID, is passed over. */
berth_code berth_batch_delete_if_present(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                         char** error);
berth_code berth_batch_delete_with(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                   uint32_t flags, char** error);
berth_code berth_batch_settle(berth_batch* batch, uint64_t effect, int32_t outcome, const char* reason, char** error);
/* These are as the scheduler's calls of the same names, and are checked by the commit. It passes over a report on a pod
 * that is gone, has another UID or has no bind, and lists that pod as "stale". */
berth_code berth_batch_set_phase(berth_batch* batch, const char* pod, const char* uid, int32_t phase,
                                 const char* message, char** error);
berth_code berth_batch_report(berth_batch* batch, const char* pod, const char* uid, int32_t phase, int32_t ready,
                              const berth_container_report* containers, size_t count, const char* message,
                              char** error);
berth_code berth_batch_evict(berth_batch* batch, const char* pod, const char* if_uid, char** error);
berth_code berth_batch_patch(berth_batch* batch, const char* kind, const char* name, const char* merge_patch,
                             const char* if_uid, char** error);
berth_code berth_batch_label(berth_batch* batch, const char* kind, const char* name, const char* key, const char* value,
                             const char* if_uid, uint32_t flags, char** error);
berth_code berth_batch_annotate(berth_batch* batch, const char* kind, const char* name, const char* key,
                                const char* value, const char* if_uid, uint32_t flags, char** error);
berth_code berth_batch_taint(berth_batch* batch, const char* node, const char* taint, const char* by, uint32_t flags,
                             char** error);
berth_code berth_batch_untaint(berth_batch* batch, const char* node, const char* taint, const char* by, uint32_t flags,
                               char** error);
berth_code berth_batch_cordon_with(berth_batch* batch, const char* node, int32_t unschedulable, const char* by,
                                   char** error);
berth_code berth_batch_scale(berth_batch* batch, const char* kind, const char* name, int32_t replicas, char** error);
berth_code berth_batch_rollout_pause(berth_batch* batch, const char* deployment, int32_t paused, char** error);
berth_code berth_batch_rollout_restart(berth_batch* batch, const char* kind, const char* name, char** error);
berth_code berth_batch_rollout_undo(berth_batch* batch, const char* kind, const char* name, int64_t to_revision,
                                    char** error);
/* Makes all that the batch applies one set. */
berth_code berth_batch_make_set(berth_batch* batch, const char* set, uint32_t flags, char** error);
/* {"empty": false, "applied": [{"kind": "Pod", "name": "ns/name"}], "warnings": []} */
berth_code berth_batch_info(const berth_batch* batch, char** json, char** error);
/* Empties the batch, also on failure. `json` is optional:
 * {"created": 1, "updated": 0, "unchanged": 0, "deleted": 0, "uninterpreted": 0, "alreadyClosed": [7], "warnings": [],
 *  "terminating": [{"kind": "PersistentVolumeClaim", "name": "ns/name"}]}
 * "pruned" is like "terminating", and "stale" is ["ns/name"].
 */
berth_code berth_commit(berth_scheduler* scheduler, berth_batch* batch, char** json, char** error);

/* Deciding. */

enum {
  BERTH_EFFECT_BIND = 1,
  BERTH_EFFECT_EVICT = 2,
  BERTH_EFFECT_PROVISION = 3,
  BERTH_EFFECT_DEPROVISION = 4,
  BERTH_EFFECT_RESIZE = 5
};

/* Its strings are never NULL, and are empty where they do not apply. */
typedef struct berth_effect {
  size_t size; /* The library's sizeof(berth_effect). Read no field beyond it. */
  uint64_t id;
  int32_t type;
  int32_t repeat;  /* It was open when the store was opened, so the host may have done it. */
  const char* pod; /* "namespace/name" */
  const char* uid;
  const char* node;
  const char* claim;  /* "namespace/name" */
  const char* json;   /* All of it, with its group, volumes, devices and reason, as `berth effects -o json` has it. */
  const char* volume; /* The PersistentVolume to deprovision. */
  uint32_t epoch;     /* Each restore raises it. A node that has seen a higher one should refuse this effect. */
  const char* preemptor; /* For a preempted pod, "namespace/name" of the one for which the room is made. */
  /* Each of a bound pod's ResourceClaims, as [{"name", "uid", "allocation"}]. `json` has only the new devices. */
  const char* resource_claims;
} berth_effect;

/* Owns its effects and their strings. */
typedef struct berth_effects berth_effects;

/* NULL past the last. */
const berth_effect* berth_effects_at(const berth_effects* effects, size_t index);
void berth_effects_free(berth_effects* effects);

/* Schedules until nothing can move. Each effect is on disk, and is offered once, and once more after each berth_open.
 * `again_in_ms` is optional: step again after that long, and after any change; -1 is only after a change. */
berth_code berth_step(berth_scheduler* scheduler, berth_effects** effects, int64_t* again_in_ms, char** error);
/* The same at the time `now`, which is optional and on the scheduler's clock, and for at most `max_attempts` unless
 * that is 0. `json` is optional: {"notCalled": ["plugin"]}, for what a dry run has left out. */
berth_code berth_step_with(berth_scheduler* scheduler, const berth_time* now, size_t max_attempts,
                           berth_effects** effects, int64_t* again_in_ms, char** json, char** error);
/* All that are not yet done or refused. */
berth_code berth_list_effects(berth_scheduler* scheduler, berth_effects** effects, char** error);

/* For an event loop: a file descriptor that is readable while a step is due, or would fail. Poll it and step; do not
 * read or close it. It lasts as long as the scheduler. */
berth_code berth_descriptor(berth_scheduler* scheduler, int32_t* descriptor, char** error);

/* Steps on a thread that sleeps until there is work. The handler's arguments last for the call. It gets effects or,
 * as its last call, a code other than BERTH_OK and a message. */
typedef void (*berth_handler)(void* context, const berth_effects* effects, berth_code code, const char* message);
berth_code berth_start(berth_scheduler* scheduler, berth_handler handler, void* context, char** error);
/* Waits for the handler to return, unless it is the caller. */
void berth_stop(berth_scheduler* scheduler);

/* Looking. */

/* The manifest, with berth's decisions written into it. */
berth_code berth_get(berth_scheduler* scheduler, const char* kind, const char* name, char** json, char** error);
/* An array of manifests. `kind`, `namespace_name` and `selector` (as for kubectl -l) are optional. */
berth_code berth_list(berth_scheduler* scheduler, const char* kind, const char* namespace_name, const char* selector,
                      char** json, char** error);
/* The same with the commit that they are of, from which berth_changes can go on. `commit` is optional. */
berth_code berth_list_at(berth_scheduler* scheduler, const char* kind, const char* namespace_name, const char* selector,
                         char** json, uint64_t* commit, char** error);
/* What the commits after `since` did, as `berth changes -o json` has it. It waits up to `wait_ms` for there to be one.
 * BERTH_ALL_CHANGES asks for all that is kept. */
#define BERTH_ALL_CHANGES UINT64_MAX
berth_code berth_changes(berth_scheduler* scheduler, uint64_t since, int64_t wait_ms, char** json, char** error);
/* The array of `berth history -o json`, from the Unix time `since` on: one object's, or all if `kind` is NULL. */
berth_code berth_history(berth_scheduler* scheduler, const char* kind, const char* name, int64_t since, char** json,
                         char** error);
/* The objects of berth_list one at a time, so that a long answer is never whole in memory. The manifest lasts for the
 * call. The visitor may call the scheduler. If it returns other than 0 the walk ends there, with BERTH_OK. */
typedef int32_t (*berth_visitor)(void* context, const char* manifest);
berth_code berth_for_each(berth_scheduler* scheduler, const char* kind, const char* namespace_name,
                          const char* selector, berth_visitor visitor, void* context, char** error);
/* Much cheaper than either:
 * [{"pod", "uid", "state", "node", "nominatedNode", "priority", "group", "attempts", "message", "lastRefusal",
 *   "reason", "lost", "containers", "ready", "restarts"}] */
berth_code berth_list_pod_status(berth_scheduler* scheduler, const char* namespace_name, const char* selector,
                                 char** json, char** error);
/* One entry of that array. */
berth_code berth_get_pod_status(berth_scheduler* scheduler, const char* pod, char** json, char** error);
/* Sized, and with defaults, as berth_options is. Each field that is set narrows the answer. */
typedef struct berth_query {
  size_t size;
  const char* kind;
  const char* namespace_name;
  const char* selector;
  const char* node; /* Only the pods that are assumed or bound there, or have finished there. */
} berth_query;
/* berth_list_at, berth_for_each and berth_list_pod_status for a query. `commit` is optional. */
berth_code berth_list_with(berth_scheduler* scheduler, const berth_query* query, char** json, uint64_t* commit,
                           char** error);
berth_code berth_for_each_with(berth_scheduler* scheduler, const berth_query* query, berth_visitor visitor,
                               void* context, uint64_t* commit, char** error);
berth_code berth_list_pod_status_with(berth_scheduler* scheduler, const berth_query* query, char** json, char** error);
/* [{"name", "unschedulable", "notReady", "unreachable", "fenced", "overcommitted", "cordonedBy",
 *   "resources": {"cpu": {"allocatable": 4000, "requested": 500}}, "devices": {"DRIVER": the same}}] */
berth_code berth_list_node_usage(berth_scheduler* scheduler, char** json, char** error);
/* [{"driver", "pool", "name", "node", "published", "shareable", "used", "capacity", "taints", "holders"}] */
berth_code berth_list_devices(berth_scheduler* scheduler, char** json, char** error);
/* Each queue after its parent: [{"kind", "namespace", "name", "parent", "runningPods", "waitingPods",
 *   "runningWorkloads", "waitingWorkloads", "message",
 *   "resources": {"cpu": {"reserved", "nominal", "limit", "weight", "share", "used", "backlog"}}}] */
berth_code berth_list_queue_status(berth_scheduler* scheduler, char** json, char** error);
/* [{"group", "subgroup", "minMember", "members", "placed", "bound", "succeeded", "failed", "message"}] */
berth_code berth_list_group_status(berth_scheduler* scheduler, char** json, char** error);
enum { BERTH_MASK_SECRETS = 1 };
/* Sized, and with defaults, as berth_options is. */
typedef struct berth_resolve_options {
  size_t size;
  /* For the downward API, in place of the addresses in the pod's and the node's status. Separated by commas. */
  const char* pod_ips;
  const char* host_ips;
  uint64_t flags;
} berth_resolve_options;
/* What a kubelet would start, as `berth resolve -o json` has it, but with the values of Secrets. `options` is optional.
 * BERTH_UNSUITABLE names all that is missing. */
berth_code berth_resolve(berth_scheduler* scheduler, const char* pod, const char* if_uid,
                         const berth_resolve_options* options, char** json, char** error);
enum { BERTH_ALL_REASONS = 1 };
/* For a stored pod, one entry of `berth explain -o json`. */
berth_code berth_explain(berth_scheduler* scheduler, const char* pod, uint32_t flags, char** json, char** error);
/* The array of `berth explain -o json`, for pods that are not stored. */
berth_code berth_explain_manifests(berth_scheduler* scheduler, const char* manifests, size_t size, uint32_t flags,
                                   char** json, char** error);
/* The same for the pods that a batch applies, with its other changes taken as made. It empties the batch. */
berth_code berth_explain_batch(berth_scheduler* scheduler, berth_batch* batch, uint32_t flags, char** json,
                               char** error);
/* The fields of Metrics in reports.h, in camelCase. */
berth_code berth_metrics(berth_scheduler* scheduler, char** json, char** error);
/* {"host", "formatVersion", "epoch", "commitNumber", "paused", "needsUpgrade", "dryRun"} */
berth_code berth_info(berth_scheduler* scheduler, char** json, char** error);

/* Looking after the store. */

/* An array of what is wrong. */
berth_code berth_check(berth_scheduler* scheduler, char** json, char** error);
berth_code berth_backup(berth_scheduler* scheduler, const char* directory, char** error);
enum {
  BERTH_BACKUP_WITHOUT_SECRETS = 1,
  BERTH_BACKUP_REPLACE = 2 /* Bring an earlier backup of this store up to date, atomically. */
};
berth_code berth_backup_with(berth_scheduler* scheduler, const char* directory, uint32_t flags, char** error);
/* Makes a store in `directory` from a backup, with an epoch above `after_epoch`. It is paused until berth_resume. */
berth_code berth_restore(const char* backup, const char* directory, uint32_t after_epoch, char** error);
/* The same from a damaged store. `json` is optional: an array of what was lost. */
berth_code berth_repair(const char* damaged, const char* directory, char** json, char** error);
berth_code berth_resume(berth_scheduler* scheduler, char** error);
/* Reads the stored objects again, if berth_info says "needsUpgrade". `json` is optional: {"updated": 3, "invalid":
 * ["..."]} */
berth_code berth_upgrade(berth_scheduler* scheduler, char** json, char** error);

/* Extending. plugin.h has the rules. Above all, these callbacks must not call the scheduler, and the functions of this
 * section take no NULL but where they say so. */

/* A view may be copied. It lasts for the callback that was given it or, within an attempt, until that ends. */
typedef struct berth_pod_view {
  const void* opaque[4];
} berth_pod_view;
typedef struct berth_node_view {
  const void* opaque[4];
} berth_node_view;
typedef struct berth_cluster_view {
  const void* opaque[4];
} berth_cluster_view;

/* It lasts as its view does, and does not end in NUL. `data` is NULL for a missing label or annotation. */
typedef struct berth_text {
  const char* data;
  size_t size;
} berth_text;

berth_text berth_pod_namespace(const berth_pod_view* pod);
berth_text berth_pod_name(const berth_pod_view* pod);
berth_text berth_pod_uid(const berth_pod_view* pod);
int32_t berth_pod_priority(const berth_pod_view* pod);
berth_text berth_pod_label(const berth_pod_view* pod, const char* key);
berth_text berth_pod_annotation(const berth_pod_view* pod, const char* key);
/* Here and below: millicores for "cpu", and otherwise whole units. */
int64_t berth_pod_request(const berth_pod_view* pod, const char* resource);
/* The manifest as it was applied. It reads the store. */
berth_code berth_pod_json(const berth_pod_view* pod, char** json, char** error);

berth_text berth_node_name(const berth_node_view* node);
berth_text berth_node_label(const berth_node_view* node, const char* key);
berth_text berth_node_annotation(const berth_node_view* node, const char* key);
int64_t berth_node_allocatable(const berth_node_view* node, const char* resource);
int64_t berth_node_requested(const berth_node_view* node, const char* resource);
berth_code berth_node_json(const berth_node_view* node, char** json, char** error);
/* These two fill in up to `capacity` views, and say how many there are. With a capacity of 0 the array is optional. */
berth_code berth_node_pods(const berth_node_view* node, berth_pod_view* pods, size_t capacity, size_t* count,
                           char** error);
berth_code berth_cluster_nodes(const berth_cluster_view* cluster, berth_node_view* nodes, size_t capacity,
                               size_t* count, char** error);
/* 0 if there is no such node. */
int32_t berth_cluster_node(const berth_cluster_view* cluster, const char* name, berth_node_view* node);

/* What a callback returns, unless it says otherwise. */
enum {
  BERTH_VERDICT_OK = 0,
  BERTH_VERDICT_SKIP = 1,          /* From begin, pre_filter or pre_score: leave out what it prepares for. */
  BERTH_VERDICT_WAIT = 2,          /* From permit: hold the room until berth_allow, berth_reject or the timeout. */
  BERTH_VERDICT_UNSCHEDULABLE = 3, /* Evicting pods may help. */
  BERTH_VERDICT_UNRESOLVABLE = 4,  /* It would not. */
  BERTH_VERDICT_ERROR = 5
};

/* A reply takes the rest of a callback's answer. What it is given is copied. */
void berth_reply_reason(berth_reply* reply, const char* reason);
void berth_reply_timeout(berth_reply* reply, int64_t timeout_ms);
/* From pre_filter, one of the only nodes to filter. From post_filter, the node to nominate. */
void berth_reply_node(berth_reply* reply, const char* node);
/* From an extender's filter: the node at that index does not pass. `reason` is optional. */
void berth_reply_rejection(berth_reply* reply, size_t index, int32_t verdict, const char* reason);
/* From connect_extender. Only the callbacks and their context are taken. */
void berth_reply_extender(berth_reply* reply, const berth_extender* extender);

/* One plugin's part in one attempt to place one pod. */
typedef struct berth_attempt {
  void* context; /* The plugin's. */
  void* state;   /* NULL, or what its callbacks have put here. */
  berth_pod_view pod;
  berth_cluster_view cluster;
} berth_attempt;

enum {
  BERTH_DEPENDS_ON_NODES = 1,
  BERTH_DEPENDS_ON_PODS = 2,
  BERTH_DEPENDS_ON_VOLUMES = 4,
  BERTH_DEPENDS_ON_NOTHING = 1 << 30 /* Only berth_wake retries its pods. */
};

/* Sized as berth_options is. It needs a name, and any of the callbacks. */
struct berth_plugin {
  size_t size;
  const char* name;
  void* context;
  uint64_t dependencies; /* The changes that wake a pod that it has rejected. Zero is all. */

  int32_t (*configure)(void* context, const char* profile, const char* args_json, berth_reply* reply);
  int32_t (*pre_enqueue)(void* context, const berth_pod_view* pod, berth_reply* reply);
  /* Not 0 if `a` goes first. */
  int32_t (*less)(void* context, const berth_pod_view* a, const berth_pod_view* b);

  /* Returns BERTH_VERDICT_OK or BERTH_VERDICT_SKIP. After the first, `end` is called once the attempt is over. */
  int32_t (*begin)(berth_attempt* attempt);
  void (*end)(berth_attempt* attempt);
  int32_t (*pre_filter)(berth_attempt* attempt, berth_reply* reply);
  void (*add_pod)(berth_attempt* attempt, const berth_pod_view* other, const berth_node_view* node);
  void (*remove_pod)(berth_attempt* attempt, const berth_pod_view* other, const berth_node_view* node);
  int32_t (*filter)(berth_attempt* attempt, const berth_node_view* node, berth_reply* reply);
  int32_t (*post_filter)(berth_attempt* attempt, berth_reply* reply);
  int32_t (*pre_score)(berth_attempt* attempt, const berth_node_view* feasible, size_t count, berth_reply* reply);
  /* Between them, these two leave every score between 0 and 100. */
  int32_t (*score)(berth_attempt* attempt, const berth_node_view* node, int64_t* score, berth_reply* reply);
  int32_t (*normalize_scores)(berth_attempt* attempt, int64_t* scores, size_t count, berth_reply* reply);

  int32_t (*reserve)(void* context, const berth_pod_view* pod, const char* node, berth_reply* reply);
  void (*unreserve)(void* context, const berth_pod_view* pod, const char* node);
  int32_t (*permit)(void* context, const berth_pod_view* pod, const char* node, berth_reply* reply);
  int32_t (*pre_bind)(void* context, const berth_pod_view* pod, const char* node, berth_reply* reply);
  void (*post_bind)(void* context, const berth_pod_view* pod, const char* node);
};

typedef struct berth_managed_resource {
  const char* name;
  int32_t ignored_by_scheduler;
} berth_managed_resource;

/* A node that preemption could empty. An extender may set `dropped`, and any of `spared`. */
typedef struct berth_candidate {
  const char* node;
  const berth_pod_view* victims;
  int32_t* spared;
  size_t victim_count;
  int32_t budget_violations; /* How many of them a disruption budget protects. */
  int32_t dropped;
} berth_candidate;

/* Sized as berth_options is. It needs a name, and any of the callbacks. */
struct berth_extender {
  size_t size;
  const char* name;
  void* context;
  int64_t weight;    /* Zero is 1. */
  int64_t ignorable; /* If not zero, an error from `filter` or `preempt` passes over the extender. */
  const berth_managed_resource* managed_resources;
  size_t managed_resource_count;

  int32_t (*filter)(void* context, const berth_pod_view* pod, const berth_node_view* nodes, size_t count,
                    berth_reply* reply);
  /* Gives each node a score from 0 to 10. */
  int32_t (*prioritize)(void* context, const berth_pod_view* pod, const berth_node_view* nodes, int64_t* scores,
                        size_t count, berth_reply* reply);
  int32_t (*preempt)(void* context, const berth_pod_view* pod, berth_candidate* candidates, size_t count,
                     berth_reply* reply);
  /* Returns the effect's outcome. One that is unknown counts as BERTH_OUTCOME_SENT. */
  int32_t (*bind)(void* context, const berth_effect* effect, berth_reply* reply);
};

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* BERTH_BERTH_H_ */

/* berth for C99, and for languages that call C. scheduler.h says more about what each call does.
 *
 * - Strings are UTF-8 and end in NUL; manifests have a size. Nothing is kept once a call has returned.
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
  BERTH_INTERNAL = 10   /* Any other failure of the disk, or no memory. Close, and open again. */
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
  BERTH_TAKE_OVER = 32
};
enum { BERTH_LOG_INFO = 0, BERTH_LOG_WARNING = 1, BERTH_LOG_ERROR = 2 };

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
} berth_options;

berth_code berth_open(const berth_options* options, berth_scheduler** scheduler, char** error);
/* Not from the handler, nor during another call. NULL is harmless. */
void berth_close(berth_scheduler* scheduler);

/* Changes. Each call is all or nothing, and on disk when it returns BERTH_OK. */

enum { BERTH_OUTCOME_DONE = 1, BERTH_OUTCOME_REFUSED = 2, BERTH_OUTCOME_SENT = 3 };
enum { BERTH_PHASE_RUNNING = 1, BERTH_PHASE_SUCCEEDED = 2, BERTH_PHASE_FAILED = 3 };

/* YAML or JSON. Warnings go to the log. */
berth_code berth_apply(berth_scheduler* scheduler, const char* manifests, size_t size, char** error);
/* A `name` is "name" or "namespace/name", here and below. */
berth_code berth_delete(berth_scheduler* scheduler, const char* kind, const char* name, char** error);
/* `reason` is optional. Settling a closed effect changes nothing; berth_commit says whether it was closed. */
berth_code berth_settle(berth_scheduler* scheduler, uint64_t effect, int32_t outcome, const char* reason, char** error);
/* `message` is optional. */
berth_code berth_set_phase(berth_scheduler* scheduler, const char* pod, const char* uid, int32_t phase,
                           const char* message, char** error);
/* `if_uid` is optional, here and below: the UID that the object must have. */
berth_code berth_evict(berth_scheduler* scheduler, const char* pod, const char* if_uid, char** error);
berth_code berth_cordon(berth_scheduler* scheduler, const char* node, int32_t unschedulable, char** error);
/* `json` is optional: {"evicting": ["ns/name"], "blocked": [{"pod": "ns/name", "cause": "..."}]} */
berth_code berth_drain(berth_scheduler* scheduler, const char* node, char** json, char** error);

/* Changes that commit together. A batch in which a call has failed cannot be committed. */

typedef struct berth_batch berth_batch;

/* NULL if there is no memory. */
berth_batch* berth_batch_new(void);
void berth_batch_free(berth_batch* batch);

enum { BERTH_KEEP_SECRETS = 1 };

/* Sized, and with defaults, as berth_options is. */
typedef struct berth_apply_options {
  size_t size;
  const char* source; /* Names the text in messages. */
  const char* default_namespace;
  const char* if_uid;
  uint64_t flags;
} berth_apply_options;

/* `options` is optional. */
berth_code berth_batch_apply(berth_batch* batch, const char* manifests, size_t size, const berth_apply_options* options,
                             char** error);
berth_code berth_batch_delete(berth_batch* batch, const char* kind, const char* name, const char* if_uid, char** error);
/* An object that is missing, or has another UID, is passed over. */
berth_code berth_batch_delete_if_present(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                         char** error);
berth_code berth_batch_settle(berth_batch* batch, uint64_t effect, int32_t outcome, const char* reason, char** error);
/* Empties the batch, also on failure. `json` is optional:
 * {"created": 1, "updated": 0, "unchanged": 0, "deleted": 0, "uninterpreted": 0, "alreadyClosed": [7], "warnings": []}
 */
berth_code berth_commit(berth_scheduler* scheduler, berth_batch* batch, char** json, char** error);

/* Deciding. */

enum { BERTH_EFFECT_BIND = 1, BERTH_EFFECT_EVICT = 2, BERTH_EFFECT_PROVISION = 3 };

/* Its strings are never NULL, and are empty where they do not apply. */
typedef struct berth_effect {
  size_t size; /* The library's sizeof(berth_effect). Read no field beyond it. */
  uint64_t id;
  int32_t type;
  int32_t repeat;  /* It was open when the store was opened, so the host may have done it. */
  const char* pod; /* "namespace/name" */
  const char* uid;
  const char* node;
  const char* claim; /* "namespace/name" */
  const char* json;  /* All of it, with its group, volumes and reason, as `berth effects -o json` has it. */
} berth_effect;

/* Owns its effects and their strings. */
typedef struct berth_effects berth_effects;

/* NULL past the last. */
const berth_effect* berth_effects_at(const berth_effects* effects, size_t index);
void berth_effects_free(berth_effects* effects);

/* Schedules until nothing can move. Each effect is on disk, and is offered once, and once more after each berth_open.
 * `again_in_ms` is optional: step again after that long, and after any change; -1 is only after a change. */
berth_code berth_step(berth_scheduler* scheduler, berth_effects** effects, int64_t* again_in_ms, char** error);
/* All that are not yet done or refused. */
berth_code berth_list_effects(berth_scheduler* scheduler, berth_effects** effects, char** error);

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
/* Much cheaper:
 * [{"pod", "uid", "state", "node", "nominatedNode", "priority", "group", "attempts", "message", "lastRefusal"}] */
berth_code berth_list_pod_status(berth_scheduler* scheduler, const char* namespace_name, const char* selector,
                                 char** json, char** error);
enum { BERTH_ALL_REASONS = 1 };
/* For a stored pod, one entry of `berth explain -o json`. */
berth_code berth_explain(berth_scheduler* scheduler, const char* pod, uint32_t flags, char** json, char** error);
/* The array of `berth explain -o json`, for pods that are not stored. */
berth_code berth_explain_manifests(berth_scheduler* scheduler, const char* manifests, size_t size, uint32_t flags,
                                   char** json, char** error);
/* The fields of Metrics in reports.h, in camelCase. */
berth_code berth_metrics(berth_scheduler* scheduler, char** json, char** error);
/* {"host", "formatVersion", "epoch", "commitNumber", "paused"} */
berth_code berth_info(berth_scheduler* scheduler, char** json, char** error);

/* Looking after the store. The berth program restores and repairs. */

/* An array of what is wrong. */
berth_code berth_check(berth_scheduler* scheduler, char** json, char** error);
berth_code berth_backup(berth_scheduler* scheduler, const char* directory, char** error);
berth_code berth_resume(berth_scheduler* scheduler, char** error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* BERTH_BERTH_H_ */

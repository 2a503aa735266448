#include "callbacks.h"

#include "_cgo_export.h"

static void Log(void* context, int32_t level, const char* message) {
  berthLog((uintptr_t)context, level, (char*)message);
}

static void Clock(void* context, berth_time* now) { berthClock((uintptr_t)context, now); }

static int32_t Filter(berth_attempt* attempt, const berth_node_view* node, berth_reply* reply) {
  return berthFilter((uintptr_t)attempt->context, &attempt->pod, (berth_node_view*)node, reply);
}

static int32_t Score(berth_attempt* attempt, const berth_node_view* node, int64_t* score, berth_reply* reply) {
  return berthScore((uintptr_t)attempt->context, &attempt->pod, (berth_node_view*)node, score, reply);
}

static int32_t Permit(void* context, const berth_pod_view* pod, const char* node, berth_reply* reply) {
  return berthPermit((uintptr_t)context, (berth_pod_view*)pod, (char*)node, reply);
}

static int32_t Visit(void* context, const char* manifest) { return berthVisit((uintptr_t)context, (char*)manifest); }

void set_log(berth_options* options, uintptr_t handle) {
  options->log = Log;
  options->log_context = (void*)handle;
}

void set_clock(berth_options* options, uintptr_t handle) {
  options->clock = Clock;
  options->clock_context = (void*)handle;
}

void set_plugin(berth_plugin* plugin, uintptr_t handle, int32_t filters, int32_t scores, int32_t permits) {
  plugin->context = (void*)handle;
  plugin->filter = filters ? Filter : NULL;
  plugin->score = scores ? Score : NULL;
  plugin->permit = permits ? Permit : NULL;
}

berth_code for_each(berth_scheduler* scheduler, const berth_query* query, uintptr_t handle, char** error) {
  return berth_for_each_with(scheduler, query, Visit, (void*)handle, NULL, error);
}

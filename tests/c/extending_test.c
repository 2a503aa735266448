/* Plugins, extenders and the clock, in C. */
#include "tests/c/expect.h"

#define NODE(name, uplink)                                                            \
  "{apiVersion: v1, kind: Node, metadata: {name: " name ", labels: {uplink: '" uplink \
  "', empty: ''}},"                                                                   \
  " status: {allocatable: {cpu: 2, pods: 10}}}\n---\n"
#define POD(name, spec)                                                                            \
  "{apiVersion: v1, kind: Pod, metadata: {name: " name ", annotations: {team: red}}, spec: {" spec \
  " containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}\n---\n"
#define NODES NODE("slow", "1") NODE("fair", "5") NODE("fast", "9")

static int Is(berth_text text, const char* expected) {
  return text.data != NULL && text.size == strlen(expected) && memcmp(text.data, expected, text.size) == 0;
}

static int UplinkOf(const berth_node_view* node) { return berth_node_label(node, "uplink").data[0] - '0'; }

static void Apply(berth_scheduler* scheduler, const char* manifests) {
  EXPECT(berth_apply(scheduler, manifests, strlen(manifests), NULL) == BERTH_OK);
}

static berth_scheduler* OpenWith(berth_options options, const char* manifests) {
  berth_scheduler* scheduler = NULL;
  options.size = sizeof options;
  options.mode = BERTH_IN_MEMORY;
  EXPECT(berth_open(&options, &scheduler, NULL) == BERTH_OK);
  Apply(scheduler, manifests);
  return scheduler;
}

/* Steps, and expects one effect whose JSON has that part, or with NULL none. Returns its id. */
static uint64_t StepTo(berth_scheduler* scheduler, const char* part) {
  berth_effects* effects = NULL;
  EXPECT(berth_step(scheduler, &effects, NULL, NULL) == BERTH_OK);
  const berth_effect* effect = berth_effects_at(effects, 0);
  const int as_expected = part == NULL ? effect == NULL : effect != NULL && strstr(effect->json, part) != NULL;
  if (!as_expected) fprintf(stderr, "wanted %s, got %s\n", part ? part : "none", effect ? effect->json : "none");
  EXPECT(as_expected && berth_effects_at(effects, 1) == NULL);
  const uint64_t id = effect != NULL ? effect->id : 0;
  berth_effects_free(effects);
  return id;
}

static int StatusSays(berth_scheduler* scheduler, const char* pod, const char* part) {
  char* json = NULL;
  return berth_get_pod_status(scheduler, pod, &json, NULL) == BERTH_OK && Says(json, part);
}

/* The context is the least uplink that passes. */
static int32_t FilterByUplink(berth_attempt* attempt, const berth_node_view* node, berth_reply* reply) {
  if (UplinkOf(node) >= *(const int*)attempt->context) return BERTH_VERDICT_OK;
  berth_reply_reason(reply, "node(s) had too little uplink");
  return BERTH_VERDICT_UNRESOLVABLE;
}

static int32_t PreferSlow(berth_attempt* attempt, const berth_node_view* node, int64_t* score, berth_reply* reply) {
  (void)attempt, (void)reply;
  *score = 100 - 10 * UplinkOf(node);
  return BERTH_VERDICT_OK;
}

static void TestFilterScoreAndWake(void) {
  int least = 10;
  const berth_plugin uplink = {.size = sizeof uplink,
                               .name = "Uplink",
                               .context = &least,
                               .dependencies = BERTH_DEPENDS_ON_NOTHING,
                               .filter = FilterByUplink,
                               .score = PreferSlow};
  const berth_plugin* const plugins[] = {&uplink};
  berth_scheduler* scheduler = OpenWith((berth_options){.plugins = plugins, .plugin_count = 1}, NODES POD("web", ""));
  StepTo(scheduler, NULL);
  EXPECT(StatusSays(scheduler, "web", "3 node(s) had too little uplink"));
  least = 2;
  StepTo(scheduler, NULL);
  EXPECT(berth_wake(scheduler, "Uplink", NULL) == BERTH_OK);
  StepTo(scheduler, "\"node\":\"fair\"");
  berth_close(scheduler);
}

static int32_t Begin(berth_attempt* attempt) {
  if (!Is(berth_pod_name(&attempt->pod), "web")) return BERTH_VERDICT_SKIP;
  attempt->state = calloc(1, sizeof(int));
  ++*(int*)attempt->context;
  return BERTH_VERDICT_OK;
}

static void End(berth_attempt* attempt) {
  EXPECT(*(int*)attempt->state == 1);
  free(attempt->state);
  --*(int*)attempt->context;
}

static int32_t LookAround(berth_attempt* attempt, berth_reply* reply) {
  const berth_pod_view* pod = &attempt->pod;
  berth_node_view nodes[2];
  berth_pod_view resident;
  size_t count = 0;
  char* json = NULL;
  ++*(int*)attempt->state;
  EXPECT(Is(berth_pod_namespace(pod), "default") && berth_pod_uid(pod).size > 0 && berth_pod_priority(pod) == 0);
  EXPECT(Is(berth_pod_annotation(pod, "team"), "red") && berth_pod_label(pod, "team").data == NULL);
  EXPECT(berth_pod_request(pod, "cpu") == 1000);
  EXPECT(berth_pod_json(pod, &json, NULL) == BERTH_OK && Says(json, "\"image\":\"a\""));
  EXPECT(berth_cluster_nodes(&attempt->cluster, nodes, 2, &count, NULL) == BERTH_OK && count == 3);
  EXPECT(!berth_cluster_node(&attempt->cluster, "missing", nodes) &&
         berth_cluster_node(&attempt->cluster, "slow", nodes));
  EXPECT(Is(berth_node_name(nodes), "slow") && Is(berth_node_label(nodes, "empty"), ""));
  EXPECT(berth_node_annotation(nodes, "empty").data == NULL);
  EXPECT(berth_node_allocatable(nodes, "cpu") == 2000 && berth_node_requested(nodes, "cpu") == 1000);
  EXPECT(berth_node_json(nodes, &json, NULL) == BERTH_OK && Says(json, "uplink"));
  EXPECT(berth_node_pods(nodes, &resident, 1, &count, NULL) == BERTH_OK && count == 1);
  EXPECT(Is(berth_pod_name(&resident), "resident"));
  berth_reply_node(reply, "slow");
  return BERTH_VERDICT_OK;
}

static void TestAnAttemptHasStateAndViews(void) {
  int attempts = 0;
  const berth_plugin looker = {.size = sizeof looker,
                               .name = "Looker",
                               .context = &attempts,
                               .begin = Begin,
                               .end = End,
                               .pre_filter = LookAround};
  const berth_plugin* const plugins[] = {&looker};
  berth_scheduler* scheduler = OpenWith((berth_options){.plugins = plugins, .plugin_count = 1},
                                        NODES POD("resident", "nodeName: slow,") POD("web", ""));
  StepTo(scheduler, "\"node\":\"slow\"");
  Apply(scheduler, POD("skipped", ""));
  StepTo(scheduler, "\"node\":\"fa");
  berth_close(scheduler);
  EXPECT(attempts == 0);
}

static void ReadClock(void* context, berth_time* now) { *now = *(const berth_time*)context; }

static int32_t WaitAMinute(void* context, const berth_pod_view* pod, const char* node, berth_reply* reply) {
  (void)context, (void)pod, (void)node;
  berth_reply_timeout(reply, 60000);
  return BERTH_VERDICT_WAIT;
}

static void CountCall(void* calls, const berth_pod_view* pod, const char* node) {
  (void)pod;
  EXPECT(strcmp(node, "slow") == 0);
  ++*(int*)calls;
}

static void TestPermitWaitsOnTheHostsClock(void) {
  int calls = 0;
  berth_time now = {INT64_C(1000000000) * 1000000000, 1};
  const berth_plugin gate = {.size = sizeof gate,
                             .name = "Gate",
                             .context = &calls,
                             .unreserve = CountCall,
                             .permit = WaitAMinute,
                             .post_bind = CountCall};
  const berth_plugin* const plugins[] = {&gate};
  berth_scheduler* scheduler =
      OpenWith((berth_options){.clock = ReadClock, .clock_context = &now, .plugins = plugins, .plugin_count = 1},
               NODE("slow", "1") POD("a", "") POD("b", ""));
  berth_effects* effects = NULL;
  int64_t again_in_ms = 0;
  EXPECT(berth_step_with(scheduler, NULL, 1, &effects, &again_in_ms, NULL, NULL) == BERTH_OK && again_in_ms == 0);
  berth_effects_free(effects);
  EXPECT(StatusSays(scheduler, "b", "\"state\":\"active\""));
  EXPECT(berth_step_with(scheduler, &now, 0, &effects, &again_in_ms, NULL, NULL) == BERTH_OK && again_in_ms == 60000);
  berth_effects_free(effects);

  EXPECT(berth_allow(scheduler, "a", "Gate", NULL, NULL) == BERTH_OK);
  EXPECT(berth_settle(scheduler, StepTo(scheduler, "2001-09-09T01:46:40Z"), BERTH_OUTCOME_DONE, NULL, NULL) ==
         BERTH_OK);
  EXPECT(calls == 1);
  now.monotonic_ns += INT64_C(60) * 1000000000;
  StepTo(scheduler, NULL);
  EXPECT(calls == 2 && berth_reject(scheduler, "b", "Gate", "late", NULL, NULL) != BERTH_OK);
  berth_close(scheduler);
}

static int32_t AnswerNonsense(berth_attempt* attempt, const berth_node_view* node, berth_reply* reply) {
  (void)attempt, (void)node, (void)reply;
  return 77;
}

static void TestABadPluginIsNamed(void) {
  berth_plugin odd = {.size = sizeof odd, .filter = AnswerNonsense};
  const berth_plugin* const plugins[] = {&odd};
  berth_options options = {.size = sizeof options, .mode = BERTH_IN_MEMORY, .plugin_count = 1};
  berth_scheduler* scheduler = NULL;
  char* error = NULL;
  EXPECT(berth_open(&options, &scheduler, &error) == BERTH_INVALID && Says(error, "`options.plugins` is NULL"));
  options.plugins = plugins;
  EXPECT(berth_open(&options, &scheduler, &error) == BERTH_INVALID && Says(error, "`plugin.name` is NULL"));
  odd.name = "Odd";
  scheduler = OpenWith(options, NODES POD("web", ""));
  StepTo(scheduler, NULL);
  EXPECT(StatusSays(scheduler, "web", "verdict 77 is unknown"));
  berth_close(scheduler);
}

static int32_t RejectFast(void* context, const berth_pod_view* pod, const berth_node_view* nodes, size_t count,
                          berth_reply* reply) {
  (void)context, (void)pod;
  for (size_t i = 0; i < count; ++i) {
    if (UplinkOf(&nodes[i]) == 9) berth_reply_rejection(reply, i, BERTH_VERDICT_UNRESOLVABLE, "kept free");
  }
  return BERTH_VERDICT_OK;
}

static int32_t PreferFast(void* context, const berth_pod_view* pod, const berth_node_view* nodes, int64_t* scores,
                          size_t count, berth_reply* reply) {
  (void)context, (void)pod, (void)reply;
  for (size_t i = 0; i < count; ++i) scores[i] = UplinkOf(&nodes[i]);
  return BERTH_VERDICT_OK;
}

static int32_t BindItself(void* context, const berth_effect* effect, berth_reply* reply) {
  (void)context, (void)reply;
  EXPECT(strcmp(effect->node, "fair") == 0);
  return BERTH_OUTCOME_DONE;
}

static int32_t Connect(void* context, const char* entry_json, berth_reply* reply) {
  const berth_extender extender = {
      .size = sizeof extender, .context = context, .filter = RejectFast, .prioritize = PreferFast, .bind = BindItself};
  EXPECT(strstr(entry_json, "in-process") != NULL);
  berth_reply_extender(reply, &extender);
  return BERTH_VERDICT_OK;
}

static void TestAnExtenderOfTheConfiguration(void) {
  const berth_options options = {
      .configuration =
          "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, extenders: "
          "[{urlPrefix: in-process, filterVerb: f, prioritizeVerb: p, bindVerb: b, weight: 1}]}",
      .connect_extender = Connect};
  berth_scheduler* scheduler = OpenWith(options, NODES POD("web", ""));
  StepTo(scheduler, NULL);
  EXPECT(StatusSays(scheduler, "web", "\"state\":\"bound\",\"node\":\"fair\""));
  berth_close(scheduler);
}

/* The context names the one node whose pods may go. */
static int32_t PreemptOnlyOn(void* context, const berth_pod_view* pod, berth_candidate* candidates, size_t count,
                             berth_reply* reply) {
  (void)pod, (void)reply;
  for (size_t i = 0; i < count; ++i) {
    EXPECT(candidates[i].victim_count == 1 && berth_pod_priority(candidates[i].victims) == 0);
    candidates[i].dropped = strcmp(candidates[i].node, context) != 0;
  }
  return BERTH_VERDICT_OK;
}

static void TestAnExtenderNarrowsPreemption(void) {
  char allowed[2][5] = {"slow", "fast"};
  for (int i = 0; i < 2; ++i) {
    const berth_extender guard = {
        .size = sizeof guard, .name = "Guard", .context = allowed[i], .preempt = PreemptOnlyOn};
    const berth_extender* const extenders[] = {&guard};
    berth_scheduler* scheduler =
        OpenWith((berth_options){.extenders = extenders, .extender_count = 1},
                 NODE("slow", "1") NODE("fast", "9") POD("a", "nodeName: slow,") POD("b", "nodeName: slow,")
                     POD("c", "nodeName: fast,") POD("d", "nodeName: fast,")
                         POD("urgent", "priorityClassName: system-node-critical,"));
    berth_effects* effects = NULL;
    StepTo(scheduler, allowed[i]);
    EXPECT(berth_list_effects(scheduler, &effects, NULL) == BERTH_OK);
    EXPECT(strcmp(berth_effects_at(effects, 0)->preemptor, "default/urgent") == 0);
    berth_effects_free(effects);
    berth_close(scheduler);
  }
}

void TestExtending(void) {
  TestFilterScoreAndWake();
  TestAnAttemptHasStateAndViews();
  TestPermitWaitsOnTheHostsClock();
  TestABadPluginIsNamed();
  TestAnExtenderOfTheConfiguration();
  TestAnExtenderNarrowsPreemption();
}

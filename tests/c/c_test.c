/* The C API from strict C99. Under the sanitizers, this also shows that what a caller frees is all that there is. */
#include "tests/c/expect.h"

static const char kNode[] = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {pods: 1}}}";
static const char kPod[] =
    "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: a, image: a}]}}";

static berth_scheduler* OpenWithNode(void) {
  const berth_options options = {.size = sizeof options, .mode = BERTH_IN_MEMORY};
  berth_scheduler* scheduler = NULL;
  EXPECT(berth_open(&options, &scheduler, NULL) == BERTH_OK);
  EXPECT(berth_apply(scheduler, kNode, strlen(kNode), NULL) == BERTH_OK);
  return scheduler;
}

static void TestAPodsWholeLife(void) {
  berth_scheduler* scheduler = OpenWithNode();
  berth_effects* effects = NULL;
  char* json = NULL;
  int64_t again_in_ms = 0;
  EXPECT(berth_apply(scheduler, kPod, strlen(kPod), NULL) == BERTH_OK);
  EXPECT(berth_step(scheduler, &effects, &again_in_ms, NULL) == BERTH_OK && again_in_ms == -1);
  const berth_effect* bind = berth_effects_at(effects, 0);
  EXPECT(bind != NULL && berth_effects_at(effects, 1) == NULL);
  EXPECT(bind->size == sizeof *bind && bind->type == BERTH_EFFECT_BIND && !bind->repeat);
  EXPECT(strcmp(bind->pod, "shop/web") == 0 && strcmp(bind->node, "n1") == 0 && strcmp(bind->claim, "") == 0);
  EXPECT(berth_settle(scheduler, bind->id, BERTH_OUTCOME_DONE, NULL, NULL) == BERTH_OK);
  EXPECT(berth_set_phase(scheduler, bind->pod, bind->uid, BERTH_PHASE_RUNNING, NULL, NULL) == BERTH_OK);
  EXPECT(berth_get(scheduler, "po", bind->pod, &json, NULL) == BERTH_OK && Says(json, "\"phase\":\"Running\""));
  berth_effects_free(effects);

  EXPECT(berth_evict(scheduler, "shop/web", "another-uid", NULL) == BERTH_CONFLICT);
  EXPECT(berth_evict(scheduler, "shop/web", NULL, NULL) == BERTH_OK);
  EXPECT(berth_list_effects(scheduler, &effects, NULL) == BERTH_OK);
  const berth_effect* evict = berth_effects_at(effects, 0);
  EXPECT(evict != NULL && evict->type == BERTH_EFFECT_EVICT && strstr(evict->json, "\"reason\":\"requested\"") != NULL);
  EXPECT(berth_settle(scheduler, evict->id, BERTH_OUTCOME_DONE, NULL, NULL) == BERTH_OK);
  berth_effects_free(effects);
  EXPECT(berth_get(scheduler, "Pod", "shop/web", &json, NULL) == BERTH_NOT_FOUND && json == NULL);
  berth_close(scheduler);
}

static void TestABatchIsAllOrNothing(void) {
  berth_scheduler* scheduler = OpenWithNode();
  berth_batch* batch = berth_batch_new();
  char* json = NULL;
  char* error = NULL;
  EXPECT(berth_batch_apply(batch, kPod, strlen(kPod), NULL, NULL) == BERTH_OK);
  EXPECT(berth_batch_delete(batch, "Node", "n1", "another-uid", NULL) == BERTH_OK);
  EXPECT(berth_commit(scheduler, batch, &json, &error) == BERTH_CONFLICT && json == NULL && Says(error, "another-uid"));

  EXPECT(berth_batch_apply(batch, kPod, strlen(kPod), NULL, NULL) == BERTH_OK);
  EXPECT(berth_batch_settle(batch, 1, 99, NULL, &error) == BERTH_INVALID && Says(error, "outcome 99"));
  EXPECT(berth_commit(scheduler, batch, NULL, NULL) == BERTH_INVALID);

  const berth_apply_options named = {.size = sizeof named, .source = "shop.yaml"};
  EXPECT(berth_batch_apply(batch, "kind: [", 7, &named, &error) == BERTH_INVALID && Says(error, "shop.yaml"));
  EXPECT(berth_commit(scheduler, batch, NULL, NULL) == BERTH_INVALID);

  EXPECT(berth_batch_apply(batch, kPod, strlen(kPod), NULL, NULL) == BERTH_OK);
  EXPECT(berth_commit(scheduler, batch, &json, &error) == BERTH_OK && error == NULL && Says(json, "\"created\":1"));
  berth_batch_free(batch);
  berth_close(scheduler);
}

static void TestApplyOptions(void) {
  static const char kSecret[] = "{apiVersion: v1, kind: Secret, metadata: {name: key}}";
  berth_apply_options options = {.size = sizeof options, .default_namespace = "shop", .flags = BERTH_KEEP_SECRETS};
  berth_scheduler* scheduler = OpenWithNode();
  berth_batch* batch = berth_batch_new();
  char* json = NULL;
  EXPECT(berth_batch_apply(batch, kSecret, strlen(kSecret), &options, NULL) == BERTH_OK);
  EXPECT(berth_batch_delete_if_present(batch, "Pod", "missing", NULL, NULL) == BERTH_OK);
  EXPECT(berth_commit(scheduler, batch, NULL, NULL) == BERTH_OK);
  EXPECT(berth_get(scheduler, "Secret", "shop/key", &json, NULL) == BERTH_OK && Says(json, "Secret"));
  EXPECT(berth_info(scheduler, &json, NULL) == BERTH_OK && Says(json, "\"paused\":false"));
  options.flags = 1U << 20;
  EXPECT(berth_batch_apply(batch, kSecret, strlen(kSecret), &options, NULL) == BERTH_INVALID);
  berth_batch_free(batch);
  berth_close(scheduler);
}

static void TestWarningsAreInTheResult(void) {
  static const char kTypo[] =
      "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeSelecter: {}, containers: [{name: a, image: a}]}}";
  static const char kSecret[] = "{apiVersion: v1, kind: Secret, metadata: {name: key}}";
  berth_apply_options options = {.size = sizeof options, .flags = BERTH_VALIDATE_WARN};
  berth_scheduler* scheduler = OpenWithNode();
  char* json = NULL;
  char* error = NULL;
  EXPECT(berth_apply(scheduler, kTypo, strlen(kTypo), &error) == BERTH_INVALID && Says(error, "nodeSelecter"));
  EXPECT(berth_apply_with(scheduler, kTypo, strlen(kTypo), &options, &json, NULL) == BERTH_OK &&
         Says(json, "nodeSelecter"));
  EXPECT(berth_apply_with(scheduler, kSecret, strlen(kSecret), NULL, &json, NULL) == BERTH_OK && Says(json, "Secret"));
  options.flags |= BERTH_VALIDATE_TRUSTED;
  EXPECT(berth_apply_with(scheduler, kTypo, strlen(kTypo), &options, &json, NULL) == BERTH_INVALID && json == NULL);
  berth_close(scheduler);
}

static int32_t CountDown(void* left, const char* manifest) {
  EXPECT(strstr(manifest, "\"apiVersion\"") != NULL);
  return --*(int*)left == 0;
}

static void TestForEachEndsWhenAsked(void) {
  berth_scheduler* scheduler = OpenWithNode();
  int left = 10;
  EXPECT(berth_apply(scheduler, kPod, strlen(kPod), NULL) == BERTH_OK);
  EXPECT(berth_for_each(scheduler, NULL, NULL, NULL, CountDown, &left, NULL) == BERTH_OK && left == 8);
  EXPECT(berth_for_each(scheduler, "pods", "shop", NULL, CountDown, &left, NULL) == BERTH_OK && left == 7);
  left = 1;
  EXPECT(berth_for_each(scheduler, NULL, NULL, NULL, CountDown, &left, NULL) == BERTH_OK && left == 0);
  EXPECT(berth_for_each(scheduler, NULL, NULL, NULL, NULL, NULL, NULL) == BERTH_INVALID);
  berth_close(scheduler);
}

static void TestDeleteFlags(void) {
  static const char kShop[] = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
  berth_scheduler* scheduler = OpenWithNode();
  char* json = NULL;
  EXPECT(berth_apply(scheduler, kShop, strlen(kShop), NULL) == BERTH_OK);
  EXPECT(berth_apply(scheduler, kPod, strlen(kPod), NULL) == BERTH_OK);
  EXPECT(berth_delete(scheduler, "ns", "shop", NULL) != BERTH_OK);
  EXPECT(berth_delete_with(scheduler, "ns", "shop", NULL, BERTH_DELETE_CASCADE, NULL, NULL) == BERTH_OK);
  EXPECT(berth_delete_with(scheduler, "Pod", "shop/web", NULL, 0, NULL, NULL) == BERTH_NOT_FOUND);
  EXPECT(berth_delete_with(scheduler, "Pod", "shop/web", NULL, BERTH_DELETE_IF_PRESENT, &json, NULL) == BERTH_OK &&
         Says(json, "\"deleted\":0"));
  EXPECT(berth_delete_with(scheduler, "Node", "n1", NULL, 1U << 20, NULL, NULL) == BERTH_INVALID);
  berth_close(scheduler);
}

static int ObjectSays(berth_scheduler* scheduler, const char* kind, const char* name, const char* part) {
  char* json = NULL;
  return berth_get(scheduler, kind, name, &json, NULL) == BERTH_OK && Says(json, part);
}

static void TestSmallChanges(void) {
  berth_scheduler* scheduler = OpenWithNode();
  berth_batch* batch = berth_batch_new();
  char* json = NULL;
  EXPECT(berth_label(scheduler, "Node", "n1", "rack", "a", NULL, 0, NULL) == BERTH_OK);
  EXPECT(berth_label(scheduler, "Node", "n1", "rack", "b", NULL, BERTH_NO_OVERWRITE, NULL) == BERTH_CONFLICT);
  EXPECT(berth_untaint(scheduler, "n1", "hot", NULL, BERTH_TAINT_STRICT, NULL) == BERTH_NOT_FOUND);
  EXPECT(berth_batch_label(batch, "Node", "n1", "rack", NULL, NULL, 0, NULL) == BERTH_OK);
  EXPECT(berth_batch_patch(batch, "Node", "n1", "{metadata: {labels: {row: c}}}", NULL, NULL) == BERTH_OK);
  EXPECT(berth_batch_taint(batch, "n1", "hot:NoSchedule", "fan", 0, NULL) == BERTH_OK);
  EXPECT(berth_batch_cordon_with(batch, "n1", 1, "ann", NULL) == BERTH_OK);
  EXPECT(berth_batch_set_phase(batch, "shop/gone", "1", BERTH_PHASE_RUNNING, NULL, NULL) == BERTH_OK);
  EXPECT(berth_commit(scheduler, batch, &json, NULL) == BERTH_OK && Says(json, "\"stale\":[\"shop/gone\"]"));
  EXPECT(ObjectSays(scheduler, "Node", "n1", "\"labels\":{\"row\":\"c\"}"));
  EXPECT(ObjectSays(scheduler, "Node", "n1", "\"key\":\"hot\""));
  EXPECT(berth_cordon(scheduler, "n1", 0, NULL) == BERTH_OK);
  EXPECT(berth_list_node_usage(scheduler, &json, NULL) == BERTH_OK && Says(json, "\"cordonedBy\":[\"ann\"]"));
  EXPECT(berth_cordon_with(scheduler, "n1", 0, BERTH_ANYONE, NULL) == BERTH_OK);
  EXPECT(berth_list_node_usage(scheduler, &json, NULL) == BERTH_OK && Says(json, "\"unschedulable\":false"));
  berth_batch_free(batch);
  berth_close(scheduler);
}

static void TestLooking(void) {
  berth_scheduler* scheduler = OpenWithNode();
  berth_batch* batch = berth_batch_new();
  const berth_query here = {.size = sizeof here, .node = "n1"};
  berth_effects* effects = NULL;
  char* json = NULL;
  EXPECT(berth_batch_apply(batch, kPod, strlen(kPod), NULL, NULL) == BERTH_OK);
  EXPECT(berth_batch_info(batch, &json, NULL) == BERTH_OK && Says(json, "{\"kind\":\"Pod\",\"name\":\"shop/web\"}"));
  EXPECT(berth_explain_batch(scheduler, batch, 0, &json, NULL) == BERTH_OK && Says(json, "\"node\":\"n1\""));
  EXPECT(berth_apply(scheduler, kPod, strlen(kPod), NULL) == BERTH_OK);
  EXPECT(berth_list_pod_status_with(scheduler, &here, &json, NULL) == BERTH_OK && Says(json, "[]"));
  EXPECT(berth_step_with(scheduler, NULL, 0, &effects, NULL, &json, NULL) == BERTH_OK &&
         Says(json, "{\"notCalled\":[]}"));
  EXPECT(berth_list_with(scheduler, &here, &json, NULL, NULL) == BERTH_OK && Says(json, "\"name\":\"web\""));
  EXPECT(berth_resolve(scheduler, "shop/web", berth_effects_at(effects, 0)->uid, NULL, &json, NULL) == BERTH_OK &&
         Says(json, "\"image\":\"a\""));
  EXPECT(berth_resolve(scheduler, "shop/web", "another-uid", NULL, &json, NULL) == BERTH_CONFLICT);
  EXPECT(berth_changes(scheduler, BERTH_ALL_CHANGES, 0, &json, NULL) == BERTH_OK && Says(json, "\"name\":\"n1\""));
  EXPECT(berth_list_group_status(scheduler, &json, NULL) == BERTH_OK && Says(json, "[]"));
  berth_effects_free(effects);
  berth_batch_free(batch);
  berth_close(scheduler);
}

static void TestOptionsOfAnotherRelease(void) {
  struct {
    berth_options known;
    int64_t later;
  } options = {{.size = sizeof options, .mode = BERTH_IN_MEMORY}, 0};
  berth_scheduler* scheduler = NULL;
  char* error = NULL;
  EXPECT(berth_open(&options.known, &scheduler, NULL) == BERTH_OK);
  berth_close(scheduler);

  options.later = 1;
  EXPECT(berth_open(&options.known, &scheduler, &error) == BERTH_INVALID && Says(error, "does not have"));
  EXPECT(scheduler == NULL);
  options.known.size = 0;
  EXPECT(berth_open(&options.known, &scheduler, &error) == BERTH_INVALID && Says(error, "sizeof(berth_options)"));
  options.known.size = sizeof options.known;
  options.known.flags = 1U << 20;
  EXPECT(berth_open(&options.known, &scheduler, &error) == BERTH_INVALID && Says(error, "flags"));
  options.known.flags = 0;
  options.known.mode = -1;
  EXPECT(berth_open(&options.known, &scheduler, &error) == BERTH_INVALID && Says(error, "mode -1"));
}

static void TestNullIsAnErrorAndNotACrash(void) {
  berth_scheduler* scheduler = OpenWithNode();
  char* error = NULL;
  EXPECT(berth_apply(NULL, kPod, strlen(kPod), &error) == BERTH_INVALID && Says(error, "`scheduler` is NULL"));
  EXPECT(berth_delete(scheduler, "Node", NULL, &error) == BERTH_INVALID && Says(error, "`name` is NULL"));
  EXPECT(berth_step(scheduler, NULL, NULL, NULL) == BERTH_INVALID);
  EXPECT(berth_start(scheduler, NULL, NULL, NULL) == BERTH_INVALID);
  EXPECT(berth_commit(scheduler, NULL, NULL, NULL) == BERTH_INVALID);
  EXPECT(berth_batch_delete(NULL, "Node", "n1", NULL, NULL) == BERTH_INVALID);
  EXPECT(berth_effects_at(NULL, 0) == NULL);
  berth_close(NULL);
  berth_close(scheduler);
}

int main(void) {
  TestAPodsWholeLife();
  TestABatchIsAllOrNothing();
  TestApplyOptions();
  TestWarningsAreInTheResult();
  TestForEachEndsWhenAsked();
  TestDeleteFlags();
  TestSmallChanges();
  TestLooking();
  TestExtending();
  TestOptionsOfAnotherRelease();
  TestNullIsAnErrorAndNotACrash();
  return 0;
}

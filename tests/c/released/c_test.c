/* The C API from strict C99. Under the sanitizers, this also shows that what a caller frees is all that there is. */
#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void Expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "c_test.c:%d: expected %s\n", line, condition);
  exit(1);
}
#define EXPECT(condition) Expect((condition), #condition, __LINE__)

static const char kNode[] = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {pods: 1}}}";
static const char kPod[] =
    "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: a, image: a}]}}";

/* Frees the text. */
static int Says(char* text, const char* part) {
  const int found = text != NULL && strstr(text, part) != NULL;
  if (!found) fprintf(stderr, "got: %s\n", text != NULL ? text : "NULL");
  berth_free(text);
  return found;
}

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
  EXPECT(bind->size >= sizeof *bind && bind->type == BERTH_EFFECT_BIND && !bind->repeat);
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

static void TestOptionsOfAnotherRelease(void) {
  struct {
    berth_options known;
    int64_t later[64];
  } options = {{.size = sizeof options, .mode = BERTH_IN_MEMORY}, {0}};
  berth_scheduler* scheduler = NULL;
  char* error = NULL;
  EXPECT(berth_open(&options.known, &scheduler, NULL) == BERTH_OK);
  berth_close(scheduler);

  options.later[63] = 1;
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
  TestOptionsOfAnotherRelease();
  TestNullIsAnErrorAndNotACrash();
  return 0;
}

/* The calls of compare.py, made from C. Prints the least time of each, in microseconds, over several rounds. */
#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kRounds = 200, kCalls = 10 };

static berth_scheduler* scheduler;
static char* json;
static berth_effects* effects;

static berth_code Heartbeat(void) { return berth_heartbeat(scheduler, "n1", NULL); }
static berth_code Step(void) { return berth_step(scheduler, &effects, NULL, NULL); }
static berth_code OpenEffects(void) { return berth_list_effects(scheduler, &effects, NULL); }
static berth_code PodStatus(void) { return berth_get_pod_status(scheduler, "web", &json, NULL); }
static berth_code Get(void) { return berth_get(scheduler, "Pod", "web", &json, NULL); }
static berth_code Resolve(void) { return berth_resolve(scheduler, "web", "web-1", NULL, &json, NULL); }

static berth_code Report(void) {
  const berth_container_report container = {.name = "main", .restarts = 1};
  return berth_report(scheduler, "web", "web-1", BERTH_PHASE_RUNNING, 1, &container, 1, NULL, NULL);
}

static void Once(berth_code (*call)(void)) {
  if (call() != BERTH_OK) abort();
  berth_free(json);
  berth_effects_free(effects);
  json = NULL;
  effects = NULL;
}

static double NowUs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void Measure(const char* name, berth_code (*call)(void)) {
  double least = 1e300;
  for (int round = 0; round < kRounds; ++round) {
    const double start = NowUs();
    for (int i = 0; i < kCalls; ++i) Once(call);
    const double each = (NowUs() - start) / kCalls;
    if (each < least) least = each;
  }
  printf("%s %f\n", name, least);
}

int main(void) {
  const berth_options options = {.size = sizeof options, .mode = BERTH_IN_MEMORY};
  const char* site = getenv("BERTH_BENCH_SITE");
  if (site == NULL || berth_open(&options, &scheduler, NULL) != BERTH_OK) return 1;
  if (berth_apply(scheduler, site, strlen(site), NULL) != BERTH_OK) return 1;
  Once(Step);
  Measure("heartbeat", Heartbeat);
  Measure("report", Report);
  Measure("step", Step);
  Measure("open_effects", OpenEffects);
  Measure("pod_status", PodStatus);
  Measure("get", Get);
  Measure("resolve", Resolve);
  berth_close(scheduler);
  return 0;
}

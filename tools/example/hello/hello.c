#include <berth/berth.h>
#include <stdio.h>
#include <string.h>

static const char kManifests[] =
    "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, pods: 110}}}\n---\n"
    "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}\n";

int main(int argc, char** argv) {
  /* Only installation makes the store. Later, a missing one may be on a disk that did not mount. */
  const int mode = argc == 2 && strcmp(argv[1], "--init") == 0 ? BERTH_CREATE_IF_MISSING : BERTH_MUST_EXIST;
  berth_options options = {.size = sizeof options, .directory = "state", .mode = mode};
  berth_scheduler* scheduler = NULL;
  berth_effects* effects = NULL;
  char* error = NULL;

  berth_code code = berth_open(&options, &scheduler, &error);
  if (code == BERTH_OK) code = berth_apply(scheduler, kManifests, strlen(kManifests), &error);
  if (code == BERTH_OK) code = berth_step(scheduler, &effects, NULL, &error);
  for (size_t i = 0; code == BERTH_OK && berth_effects_at(effects, i) != NULL; ++i) {
    const berth_effect* effect = berth_effects_at(effects, i);
    printf("%s\nPress Enter to settle it, or kill me.\n", effect->json);
    fflush(stdout);
    getchar();
    code = berth_settle(scheduler, effect->id, BERTH_OUTCOME_DONE, NULL, &error);
  }

  if (error != NULL) fprintf(stderr, "%s\n", error);
  berth_free(error);
  berth_effects_free(effects);
  berth_close(scheduler);
  return code != BERTH_OK;
}

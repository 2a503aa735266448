/* What the files of c_test share. */
#ifndef BERTH_TESTS_C_EXPECT_H_
#define BERTH_TESTS_C_EXPECT_H_

#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void Expect(int holds, const char* condition, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  exit(1);
}
#define EXPECT(condition) Expect((condition), #condition, __FILE__, __LINE__)

/* Frees the text. */
static inline int Says(char* text, const char* part) {
  const int found = text != NULL && strstr(text, part) != NULL;
  if (!found) fprintf(stderr, "got: %s\n", text != NULL ? text : "NULL");
  berth_free(text);
  return found;
}

void TestExtending(void);

#endif /* BERTH_TESTS_C_EXPECT_H_ */

/* Passes a name and a parent from the thread that starts another to that one's py_thread. */
#ifndef VMSCOPE_PYTHON_BIRTHS_H
#define VMSCOPE_PYTHON_BIRTHS_H

#include "threads.h"

typedef struct birth birth;

void births_install(void);

/* These go around the call that starts a thread. `name` and `expected` may be NULL. */
birth *births_expect(const char *name, uint32_t parent);
void births_conclude(birth *expected, bool has_started);

/* False unless `state` is that of an expected thread. The name lasts until Python next runs. */
bool births_claim(const PyThreadState *state, thread_origin *origin);

#endif

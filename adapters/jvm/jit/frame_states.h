/* What compiled code notes about each point at which it can be left for the interpreter. */
#ifndef VMH_FRAME_STATES_H
#define VMH_FRAME_STATES_H

#include <stdbool.h>

#include "../scopes.h"

typedef struct frame_state {
    int level;           /* The VM's tier of the code, 1 to 4. */
    code_scope compiled; /* In the method that was compiled. */
    code_scope inner;    /* In the innermost method that was inlined there, or the same. */
    uint32_t frames;     /* Interpreter frames that the one compiled frame stands for. */
    uint32_t values;     /* Slots of their locals and operand stacks. */
    uint32_t constants;  /* Those values that the compiler knew. */
    uint32_t objects;    /* Objects whose allocation the compiler had removed. */
} frame_state;

/* The state at `pc`, which must be a return address on the calling thread's own stack: that keeps
 * the code and its methods alive. False if the notes make no sense. */
bool frame_state_read(uintptr_t pc, frame_state *state);

#endif

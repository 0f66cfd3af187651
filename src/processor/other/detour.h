/* No instruction is known to be movable, so no function is diverted. */
#ifndef VMSCOPE_PROCESSOR_OTHER_DETOUR_H
#define VMSCOPE_PROCESSOR_OTHER_DETOUR_H

#include <stdbool.h>
#include <stdint.h>

enum { VMS__NEAR_JUMP_BYTES = 0 };

static inline uint8_t *vms__first_instruction(void *function) { return function; }

static inline bool vms__write_near_jump(uint8_t *from, const uint8_t *to) {
    return (void)from, (void)to, false;
}

static inline void vms__write_far_jump(uint8_t *from, void (*to)(void)) { (void)from, (void)to; }

static inline bool vms__move_instructions(uint8_t *to, const uint8_t *from) {
    return (void)to, (void)from, false;
}

#endif

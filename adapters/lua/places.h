/* Tells the recorder where an allocation is made, in time that does not grow with the stack. It all
 * runs in the allocator, and needs the structs. */
#ifndef VML_PLACES_H
#define VML_PLACES_H

#include "state.h"

/* Locates the allocation of an object with this tag, or 0, and gives its line. For `c_stack`, see
 * origin.h. */
uint32_t vml_places_locate(vml_state *state, int tag, const uintptr_t *c_stack);

#endif

/* Two facts about an allocation that Lua does not tell its allocator.
 *
 * 5.1, 5.4 and 5.5 make a table without saving their position, so the saved one is an earlier
 * line's. 5.1 does the same for closures, and passes no type. But the chain of C calls down to the
 * allocator is always the same, so the interpreter's own `pc`, and a return address that tells the
 * type, each lie at a fixed place on the C stack. The trial finds those places, and every use
 * checks what it reads. Where a compiler has left no such place, lines are approximate or types
 * unknown. */
#ifndef VML_ORIGIN_H
#define VML_ORIGIN_H

#include "layout.h"

/* How much of the C stack is looked at, from a little below the allocator's frame address. */
enum { VML_WORDS_BELOW = 8, VML_WORDS = 64, VML_MAX_MAKERS = 16 };

typedef struct vml_pc_place {
    bool found;
    int word;
    int ahead; /* How many instructions the interpreter has moved on. */
} vml_pc_place;

typedef struct vml_origins {
    vml_pc_place table, closure;
    int maker_word;
    int maker_count; /* 0 if types are unknown. */
    uintptr_t makers[VML_MAX_MAKERS];
    int maker_tags[VML_MAX_MAKERS];
} vml_origins;

/* An allocation made during the trial. */
typedef struct vml_block {
    const void *address;
    size_t bytes; /* 0 once freed. */
    int tag;      /* 0 if it is not an object, and -1 to ignore it. */
    uintptr_t words[VML_WORDS];
} vml_block;

/* A table or a closure that the trial's program made, and the line that made it. */
typedef struct vml_site {
    const vml_block *block;
    int tag, line;
} vml_site;

void vml_origin_copy_stack(vml_block *block, const uintptr_t *words);
void vml_origins_learn_lines(vml_origins *origins, const vm_proto *proto, const vml_site *sites,
                             size_t count);
void vml_origins_learn_types(vml_origins *origins, const vml_block *blocks, size_t count);

/* Whether vml_origin_instruction finds all that this version of Lua does not save. */
bool vml_origins_give_lines(const vml_origins *origins);

/* The type of the block being allocated in 5.1, or 0 if it is not an object. */
int vml_origin_tag(const vml_origins *origins, const uintptr_t *words);

/* The instruction of `proto` that is making an object of type `tag`, or NULL. */
const vm_instruction *vml_origin_instruction(const vml_origins *origins, const uintptr_t *words,
                                             const vm_proto *proto, int tag);

#endif

/* An allocator is told only its context. Hosts keep their own data there and ask for it back, so
 * the context stays, and each slot has an entry point of its own that supplies the slot. */
#include "allocator.h"

#include "headroom.h"
#include "nginx.h"
#include "turns.h"

/* A coroutine's own block. Forks of LuaJIT add a few fields. */
enum { SMALLEST_COROUTINE = sizeof(vmj_coroutine), COROUTINE_SIZES = 64, ENTRY_BYTES = 16 };

typedef struct wrapping wrapping;
typedef void *allocator(void *context, void *old, size_t old_size, size_t size, wrapping *own);

/* The assembly below knows the size of this, and its first field. */
struct wrapping {
    allocator *allocate;
    lua_Alloc original;
    vmj_state *state;
    size_t watched_from; /* Smaller blocks are of no interest to headroom.h. */
};

_Static_assert(sizeof(wrapping) == 32, "the entry points step through these");

__attribute__((used, visibility("hidden"))) wrapping vmj_wrappings[VMJ_MAX_STATES];
extern const char vmj_allocator_entries[] __attribute__((visibility("hidden")));

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

// clang-format off
__asm__(".pushsection .text.vmj_allocator_entries, \"ax\", %progbits\n"
        ".balign 16\n"
        ".globl vmj_allocator_entries\n"
        ".hidden vmj_allocator_entries\n"
        "vmj_allocator_entries:\n"
        ".cfi_startproc\n"
        ".set .Lvmj_offset, 0\n"
        ".rept 1 << " TEXT(VMJ_STATE_BITS) "\n"
             VMS__LUAJIT_ALLOCATOR_ENTRY
        "    .balign 16\n"
        "    .set .Lvmj_offset, .Lvmj_offset + 32\n"
        ".endr\n"
        VMS__LUAJIT_ALLOCATOR_TAIL
        ".cfi_endproc\n"
        ".popsection");
// clang-format on

static lua_Alloc entry_of(const vmj_state *state) {
    return (lua_Alloc)(uintptr_t)(vmj_allocator_entries + state->slot * ENTRY_BYTES);
}

static __attribute__((noinline)) void *allocate_slowly(void *context, void *old, size_t old_size,
                                                       size_t size, wrapping *own) {
    vmj_state *state = own->state;
    if (!size && old_size - SMALLEST_COROUTINE < COROUTINE_SIZES && vmj_turns_forget(state, old))
        vmj_nginx_forget(state, old);
    if (size < own->watched_from)
        return own->original(context, old, old_size, size);
    bool was_full = old && state->full_stacks && vmj_is_full_stack(old, old_size);
    void *block = own->original(context, old, old_size, size);
    if (block || !size)
        vmj_headroom_count(state,
                           (old_size >= 2 * sizeof(vmj_value) && vmj_is_full_stack(block, size)) -
                               was_full);
    own->watched_from = vmj_headroom_watched_from(state);
    return block;
}

static void *allocate_for_headroom(void *context, void *old, size_t old_size, size_t size,
                                   wrapping *own) {
    if (VMS_UNLIKELY(size >= own->watched_from))
        return allocate_slowly(context, old, old_size, size, own);
    return own->original(context, old, old_size, size);
}

static void *allocate_for_turns(void *context, void *old, size_t old_size, size_t size,
                                wrapping *own) {
    if (VMS_UNLIKELY(!size && old_size - SMALLEST_COROUTINE < COROUTINE_SIZES))
        return allocate_slowly(context, old, old_size, size, own);
    return allocate_for_headroom(context, old, old_size, size, own);
}

static void *allocate_for_heap(void *context, void *old, size_t old_size, size_t size,
                               wrapping *own) {
    return own->state->heap.allocate(context, old, old_size, size, own->state);
}

static void *pass_on(void *context, void *old, size_t old_size, size_t size, wrapping *own) {
    return own->original(context, old, old_size, size);
}

void *vmj_allocate(void *context, void *old, size_t old_size, size_t size, vmj_state *state) {
    return allocate_for_turns(context, old, old_size, size, &vmj_wrappings[state->slot]);
}

void vmj_allocator_wrap(vmj_state *state) {
    wrapping *own = &vmj_wrappings[state->slot];
    own->state = state;
    own->watched_from = vmj_headroom_watched_from(state);
    own->allocate = state->heap.is_watched ? allocate_for_heap
                    : state->follows_turns ? allocate_for_turns
                                           : allocate_for_headroom;
    if (state->wraps_allocator)
        return;
    state->wraps_allocator = true;
    void *context;
    lua_State *main = (lua_State *)state->global->main;
    own->original = lua_getallocf(main, &context);
    lua_setallocf(main, entry_of(state), context);
}

/* lua_close releases its arena only if it finds its own allocator in place. */
bool vmj_allocator_unwrap(vmj_state *state) {
    if (!state->wraps_allocator)
        return true;
    wrapping *own = &vmj_wrappings[state->slot];
    own->allocate = pass_on;
    void *context;
    lua_State *main = (lua_State *)state->global->main;
    if (lua_getallocf(main, &context) != entry_of(state))
        return false;
    lua_setallocf(main, own->original, context);
    return true;
}

void vmj_allocator_follow_turns(vmj_state *state) {
    if (state->follows_turns)
        return;
    vmj_turns_follow(state);
    vmj_allocator_wrap(state);
}

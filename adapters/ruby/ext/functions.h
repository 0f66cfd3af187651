/* From frames and call events to the recorder's functions. Nothing here allocates a Ruby object. */
#ifndef VMSCOPE_RUBY_FUNCTIONS_H
#define VMSCOPE_RUBY_FUNCTIONS_H

#include "cache.h"

#include <vmscope/names.h>

/* What sets a function apart from those that are simply entered and left. */
typedef enum function_role {
    ROLE_NONE,
    ROLE_HIDDEN, /* Part of VMScope, or of the VM's plumbing. */
    ROLE_REGION, /* Hidden too. A region or a request lasts as long as its frame. */
    ROLE_JUMPS   /* Calls a continuation. */
} function_role;

/* A vms_fn, a bit for native code and a role in one word. 0 is a function not met yet. */
typedef uint32_t function;

enum { FUNCTION_NATIVE = 1 << 24, FUNCTION_ROLE_SHIFT = 25 };

static inline vms_fn function_id(function f) { return f & (FUNCTION_NATIVE - 1); }
static inline function_role function_role_of(function f) { return f >> FUNCTION_ROLE_SHIFT; }
static inline bool function_is_native(function f) { return f & FUNCTION_NATIVE; }

static inline vms_tier function_tier(function f) {
    return function_is_native(f) ? VMS_TIER_NATIVE : VMS_TIER_INTERP;
}

/* A torn copy of a frame can hold any word, such as a class in place of a method, and its `iseq` is
 * trusted once the cache knows the frame. So no two kinds of frame share a key, nor with a class's
 * label. A kind's number is never an object's address. */
static inline uintptr_t function_subkey(vm_frame_kind kind, VALUE iseq) {
    return kind == VM_FRAME_METHOD ? iseq : (uintptr_t)kind;
}

static inline bool function_is_by_method(vm_frame_kind kind) {
    return kind == VM_FRAME_METHOD || kind == VM_FRAME_C;
}

/* The function of a frame if it is in the cache, or 0. Reads no object. Unless the frame is a C
 * method's, `iseq` must be an address. */
static inline function function_known(vm_frame_kind kind, VALUE iseq, VALUE entry) {
    return cache_get(function_is_by_method(kind) ? entry : iseq, function_subkey(kind, iseq));
}

/* The vm_body_of code that function_of_code has been given, if it is in the cache, or 0. */
enum { FUNCTION_BODY_SUBKEY = VM_FRAME_C + 1 };
static inline uintptr_t function_body(VALUE iseq) {
    return cache_get_word(iseq, FUNCTION_BODY_SUBKEY);
}

/* These name a function if need be. The objects that they are given must be alive. `entry` is the
 * VM_ENV_ENTRY of the frame; for a block or an eval, that of its method. */
function function_of_code(vm_frame_kind kind, VALUE iseq, VALUE entry);
function function_of_block(VALUE iseq, const VALUE *outer_env);
function function_of_frame(const vm_frame *frame);
function function_of_event(const vm_event *call);

/* The name of a class, which may be a singleton class. */
vms_label class_label(VALUE klass);

#endif

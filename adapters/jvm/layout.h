/* Where this HotSpot keeps what the agent reads. Plain numbers are offsets of fields. */
#ifndef VMH_LAYOUT_H
#define VMH_LAYOUT_H

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct vm_layout {
    int version;    /* Such as 17. */
    bool is_usable; /* The version is a known one, and every field was found. */

    struct {
        size_t anchor, state, stack_base, stack_size, os_thread, os_thread_id, pending_monitor;
        int blocked_state, java_state;
    } thread;
    struct {
        size_t sp, pc, fp, in_call_wrapper;
    } anchor;
    struct {
        size_t body, access_flags;
    } method;
    struct {
        size_t size, pool, flags, code_size, name_index, signature_index;
    } body; /* ConstMethod, which the bytecodes and the table of lines follow. */
    struct {
        size_t size, holder, source_index;
    } pool;
    struct {
        size_t length, text, of_class;
    } symbol;
    struct {
        size_t memory, segment_map, segment_shift, low, high, block_size, block_is_used;
    } heap;
    struct {
        size_t size, header_size, frame_size, frame_complete, code;
    } blob;
    struct {
        size_t size, method, compile_id, level, original_pc, deopt_handler, deopt_handle_handler;
        size_t places, places_end, scopes, metadata;
        /* Newer VMs keep offsets in place of addresses, and these two blocks outside the code. */
        bool is_split;
        size_t immutable_data, mutable_data;
    } nmethod;
} vm_layout;

/* Written once, by layout_read. */
extern vm_layout layout;

/* False if `vm` is not HotSpot. It may be called before the VM has started. */
bool layout_read(JavaVM *vm);

/* The value of a boolean -XX flag; false if this VM has none of that name. */
bool layout_flag(const char *name);

/* For memory that is known to be mapped. Anything else is for safe_reader.h. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type.
#define FIELD(type, base, offset) (*(const volatile type *)((uintptr_t)(base) + (offset)))

#endif

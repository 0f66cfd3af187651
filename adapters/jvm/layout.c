#include "layout.h"

#include "jit/vm_structs.h"

vm_layout layout;

/* Fields move between a class and its base from one version to the next, or change their name. */
static size_t either(const char *type, const char *field, const char *other_type,
                     const char *other_field) {
    ptrdiff_t offset = vm_field_offset(type, field);
    if (offset < 0 && other_type)
        offset = vm_field_offset(other_type, other_field ? other_field : field);
    layout.is_usable &= offset >= 0;
    return (size_t)offset;
}

static size_t offset_of(const char *type, const char *field) {
    return either(type, field, NULL, NULL);
}

static size_t size_of(const char *type) {
    size_t size = vm_type_size(type);
    layout.is_usable &= size != 0;
    return size;
}

static void read_threads(void) {
    layout.thread.anchor = offset_of("JavaThread", "_anchor");
    layout.thread.state = offset_of("JavaThread", "_thread_state");
    layout.thread.stack_base = either("JavaThread", "_stack_base", "Thread", NULL);
    layout.thread.stack_size = either("JavaThread", "_stack_size", "Thread", NULL);
    layout.thread.os_thread = either("JavaThread", "_osthread", "Thread", NULL);
    layout.thread.os_thread_id = offset_of("OSThread", "_thread_id");
    layout.thread.pending_monitor = offset_of("JavaThread", "_current_pending_monitor");
    layout.thread.blocked_state = (int)vm_constant("_thread_blocked", -1);
    layout.thread.java_state = (int)vm_constant("_thread_in_Java", -1);
    layout.anchor.sp = offset_of("JavaFrameAnchor", "_last_Java_sp");
    layout.anchor.pc = offset_of("JavaFrameAnchor", "_last_Java_pc");
    layout.anchor.fp = offset_of("JavaFrameAnchor", "_last_Java_fp");
    layout.anchor.in_call_wrapper = offset_of("JavaCallWrapper", "_anchor");
}

static void read_methods(void) {
    layout.method.body = offset_of("Method", "_constMethod");
    layout.method.access_flags = offset_of("Method", "_access_flags");
    layout.body.size = size_of("ConstMethod");
    layout.body.pool = offset_of("ConstMethod", "_constants");
    layout.body.flags = either("ConstMethod", "_flags", "ConstMethod", "_flags._flags");
    layout.body.code_size = offset_of("ConstMethod", "_code_size");
    layout.body.name_index = offset_of("ConstMethod", "_name_index");
    layout.body.signature_index = offset_of("ConstMethod", "_signature_index");
    layout.pool.size = size_of("ConstantPool");
    layout.pool.holder = offset_of("ConstantPool", "_pool_holder");
    layout.pool.source_index = offset_of("ConstantPool", "_source_file_name_index");
    layout.symbol.length = offset_of("Symbol", "_length");
    layout.symbol.text = offset_of("Symbol", "_body");
    layout.symbol.of_class = offset_of("Klass", "_name");
}

static void read_code_heap(void) {
    layout.heap.memory = offset_of("CodeHeap", "_memory");
    layout.heap.segment_map = offset_of("CodeHeap", "_segmap");
    layout.heap.segment_shift = offset_of("CodeHeap", "_log2_segment_size");
    layout.heap.low = offset_of("VirtualSpace", "_low");
    layout.heap.high = offset_of("VirtualSpace", "_high");
    layout.heap.block_size = size_of("HeapBlock");
    layout.heap.block_is_used = offset_of("HeapBlock::Header", "_used");
    layout.blob.size = offset_of("CodeBlob", "_size");
    layout.blob.header_size = offset_of("CodeBlob", "_header_size");
    layout.blob.frame_size = offset_of("CodeBlob", "_frame_size");
    layout.blob.frame_complete = offset_of("CodeBlob", "_frame_complete_offset");
    layout.blob.code = either("CodeBlob", "_code_begin", "CodeBlob", "_code_offset");
}

static void read_compiled_methods(void) {
    layout.nmethod.size = size_of("nmethod");
    layout.nmethod.method = either("nmethod", "_method", "CompiledMethod", NULL);
    layout.nmethod.compile_id = offset_of("nmethod", "_compile_id");
    layout.nmethod.level = offset_of("nmethod", "_comp_level");
    layout.nmethod.original_pc = offset_of("nmethod", "_orig_pc_offset");
    layout.nmethod.deopt_handler =
        either("nmethod", "_deopt_handler_offset", "CompiledMethod", "_deopt_handler_begin");
    layout.nmethod.deopt_handle_handler =
        either("nmethod", "_deopt_mh_handler_offset", "CompiledMethod", "_deopt_mh_handler_begin");
    layout.nmethod.places = offset_of("nmethod", "_scopes_pcs_offset");
    layout.nmethod.is_split = vm_field_offset("nmethod", "_immutable_data") >= 0;
    if (layout.nmethod.is_split) {
        layout.nmethod.immutable_data = offset_of("nmethod", "_immutable_data");
        layout.nmethod.mutable_data = offset_of("CodeBlob", "_mutable_data");
        layout.nmethod.scopes = offset_of("nmethod", "_scopes_data_offset");
        layout.nmethod.places_end = layout.nmethod.scopes;
        layout.nmethod.metadata = offset_of("CodeBlob", "_relocation_size");
    } else {
        layout.nmethod.scopes = offset_of("CompiledMethod", "_scopes_data_begin");
        layout.nmethod.places_end = offset_of("nmethod", "_dependencies_offset");
        layout.nmethod.metadata = offset_of("nmethod", "_metadata_offset");
    }
}

bool layout_read(JavaVM *vm) {
    if (layout.version)
        return true;
    const int *version =
        vm_structs_open(vm) ? vm_static_address("Abstract_VM_Version", "_vm_major_version") : NULL;
    if (!version)
        return false;
    layout.version = *version;
    /* The tables do not describe frames or encodings, so each version has to be tried. */
    layout.is_usable = layout.version == 17 || layout.version == 25;
    read_threads();
    read_methods();
    read_code_heap();
    read_compiled_methods();
    return true;
}

bool layout_flag(const char *name) {
    const bool *value = vm_flag_address(name);
    return value && *value;
}

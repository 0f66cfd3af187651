#include "objects.h"

#include <pthread.h>
#include <string.h>

enum { OTHER, TABLE_PART, STACK, BLOCK_TYPES = VMJ_USERDATA + 1 };
enum {
    SMALLEST_OBJECT = 16,
    SMALLEST_STRING_TABLE = 2048,
    NODE_BYTES = 24,
    INLINE_SLOT_MASK = 0x7f,
    HEAD_BITS = 58 /* Of an object's second word. The rest is padding or part of a small count. */
};

static const struct {
    const char *name;
    bool mutable;
} block_kinds[BLOCK_TYPES] = {[OTHER] = {"internal", true},
                              [TABLE_PART] = {"storage", true},
                              [STACK] = {"stack", true},
                              [VMJ_STRING] = {"string", false},
                              [VMJ_UPVALUE] = {"upvalue", true},
                              [VMJ_COROUTINE] = {"thread", true},
                              [VMJ_PROTOTYPE] = {"prototype", false},
                              [VMJ_FUNCTION] = {"function", false},
                              [VMJ_TRACE] = {"trace", false},
                              [VMJ_CDATA] = {"cdata", true},
                              [VMJ_TABLE] = {"table", true},
                              [VMJ_USERDATA] = {"userdata", true}};

static vmj_block_type block_types[BLOCK_TYPES];

static void name_types(void) {
    for (int i = 0; i < BLOCK_TYPES; i++)
        if (block_kinds[i].name)
            block_types[i] = (vmj_block_type){vms_label_intern(block_kinds[i].name),
                                              block_kinds[i].mutable ? VMS_OBJECT_MUTABLE : 0};
}

void vmj_objects_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_types);
}

void vmj_block_prepare(void *block, size_t size) {
    if (size >= SMALLEST_OBJECT)
        memset(block, 0, SMALLEST_OBJECT);
}

static size_t string_size(const vmj_string *string) {
    return sizeof *string + ((string->length + 4) & ~3U);
}

static bool is_string(const vmj_object *object, size_t size) {
    return object->type == VMJ_STRING && size > sizeof(vmj_string) &&
           string_size((const vmj_string *)object) == size;
}

/* The table of strings also starts with two pointers. Alignment leaves no colour in the second, but
 * an object has none either while the collector is marking it. */
static bool has_object_head(const vmj_object *object, size_t size) {
    if (object->type <= VMJ_STRING || object->type >= BLOCK_TYPES)
        return false;
    return (object->marks & VMJ_COLOURS) || size < SMALLEST_STRING_TABLE ||
           (size & (size - 1)) != 0;
}

/* An object starts with a pointer, and an array of values with a tag or a number. */
vmj_block_type vmj_block_classify(const void *block, size_t size, bool resized) {
    const vmj_object *object = block;
    if (size < SMALLEST_OBJECT)
        return block_types[OTHER];
    vmj_value first = (uintptr_t)object->next;
    if (vmj_pointer(first) != object->next) {
        bool is_text = (first & UINT64_C(0x8080808080808080)) == 0 && (first & 0xff);
        return block_types[is_text ? OTHER : vmj_holds(first, VMJ_COROUTINE) ? STACK : TABLE_PART];
    }
    if (!resized && is_string(object, size))
        return block_types[VMJ_STRING];
    /* The number 0 looks like a pointer. After it comes a key or another value, any byte of which
     * can look like a type. */
    if (first >> 32 == 0 && ((const vmj_value *)block)[1] >> HEAD_BITS)
        return block_types[TABLE_PART];
    return block_types[!resized && has_object_head(object, size) ? object->type : OTHER];
}

/* `size` is 0 if it is not known. */
typedef void visitor(void *context, const void *block, size_t size, int type);

static void visit_table(const vmj_table *table, visitor *visit, void *context) {
    size_t inline_slots = table->inline_slots & INLINE_SLOT_MASK;
    visit(context, table, sizeof *table + inline_slots * sizeof(vmj_value), VMJ_TABLE);
    if (table->array_size && table->inline_slots <= 0)
        visit(context, table->array, table->array_size * sizeof(vmj_value), TABLE_PART);
    if (table->node_mask)
        visit(context, table->nodes, (table->node_mask + (size_t)1) * NODE_BYTES, TABLE_PART);
}

static size_t function_size(const vmj_function *function) {
    size_t head = function->builtin ? sizeof *function : offsetof(vmj_function, address);
    return head + function->upvalue_count * sizeof(vmj_value);
}

static void each_block(const vmj_global *global, visitor *visit, void *context) {
    for (const vmj_object *object = global->objects; object; object = object->next) {
        if (object->type == VMJ_TABLE)
            visit_table((const vmj_table *)object, visit, context);
        else if (object->type == VMJ_FUNCTION)
            visit(context, object, function_size((const vmj_function *)object), VMJ_FUNCTION);
        else if (object->type == VMJ_PROTOTYPE)
            visit(context, object, ((const vmj_prototype *)object)->bytes, VMJ_PROTOTYPE);
        else
            visit(context, object, 0, object->type);
        if (object->type == VMJ_COROUTINE)
            visit(context, ((const vmj_coroutine *)object)->stack, 0, STACK);
    }
    for (size_t i = 0; i <= global->string_mask; i++) {
        const vmj_string *string = (const vmj_string *)(global->strings[i] & ~(uintptr_t)1);
        for (; string; string = (const vmj_string *)string->next)
            visit(context, string, string_size(string), VMJ_STRING);
    }
    visit(context, global->strings, 0, OTHER);
}

static void adopt(void *recording, const void *block, size_t size, int type) {
    if (size)
        vms_live_adopt(recording, (uintptr_t)block, size, block_types[type].label,
                       block_types[type].flags);
}

void vmj_objects_adopt(vms_recording *recording, const vmj_global *global) {
    each_block(global, adopt, recording);
}

static void disown(void *thread, const void *block, size_t size, int type) {
    (void)size, (void)type;
    vms_free(thread, (uintptr_t)block, 0, VMS_FREED_DIRECTLY);
}

void vmj_objects_disown(vms_thread *thread, const vmj_global *global) {
    each_block(global, disown, thread);
}

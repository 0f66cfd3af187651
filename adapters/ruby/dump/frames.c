#include "frames.h"

#include <string.h>

enum { MOST_OUTER_BLOCKS = 1024, ENV_TAG_BITS = 3 };

/* Ruby keeps a bit for each place in the code at which a line entry starts, and counts of those
 * bits. The first 54 places have a count each. Then come blocks of 512 places. */
static size_t entries_up_to(uintptr_t index, size_t position) {
    enum { DIRECT = 54, IN_WORD = 9, DIRECT_BITS = 7, PART_BITS = 9, IN_BLOCK = 512 };
    if (position < DIRECT)
        return vmd_word(index, (ptrdiff_t)(position / IN_WORD) * WORD) >>
                   position % IN_WORD * DIRECT_BITS &
               0x7f;
    struct {
        uint32_t before;
        uint64_t before_parts, parts[8];
    } block;
    position -= DIRECT;
    VMD_READ(block, index + DIRECT / IN_WORD * WORD + position / IN_BLOCK * sizeof block);
    size_t part = position % IN_BLOCK / 64;
    return block.before + (part ? block.before_parts >> (part - 1) * PART_BITS & 0x1ff : 0) +
           (size_t)__builtin_popcountll(block.parts[part] << (63 - position % 64));
}

static uint32_t line_at(uintptr_t body, size_t position) {
    uint32_t count = (uint32_t)vmd_word(body, BODY_LINE_COUNT);
    size_t entry = count > 1 ? entries_up_to(vmd_word(body, BODY_LINE_INDEX), position) - 1 : 0;
    int line = 0;
    if (entry < count)
        VMD_READ(line, vmd_word(body, BODY_LINES) + entry * LINE_ENTRY_SIZE);
    return line > 0 ? (uint32_t)line : 0;
}

/* A block has the method of the code around it. */
static VALUE method_of(uintptr_t env) {
    for (int i = 0; env && i < MOST_OUTER_BLOCKS; i++) {
        VALUE entry = vmd_word(env, VM_ENV_ENTRY * WORD);
        if (vm_is_memo(flags_of(entry), VM_MEMO_SVAR))
            entry = vmd_word(entry, WORD);
        if (vm_is_memo(flags_of(entry), VM_MEMO_METHOD))
            return entry;
        if (vmd_word(env, VM_ENV_FLAGS) & VM_FLAG_LOCAL)
            break;
        env = vmd_word(env, VM_ENV_OUTER * WORD) & ~(uintptr_t)ENV_TAG_BITS;
    }
    return 0;
}

static const char *name_of_method(VALUE method) {
    const char *name =
        name_of_id(vmd_word(VMD_FIELD(method, vm_method, definition), DEFINITION_NAME));
    return name ? vmd_format("%s%s", prefix_of_owner(VMD_FIELD(method, vm_method, owner)), name)
                : "(unknown)";
}

static bool describe_code(const vm_frame *frame, vm_frame_kind kind, vmd_frame *shown) {
    uintptr_t body = vmd_word(frame->iseq, ISEQ_BODY);
    size_t position = ((uintptr_t)frame->pc - vmd_word(body, BODY_CODE)) / WORD;
    const char *label = string_of(vmd_word(body, BODY_LABEL));
    const char *base = string_of(vmd_word(body, BODY_BASE_LABEL));
    VALUE path = vmd_word(body, BODY_PATH), method = method_of((uintptr_t)frame->env);
    /* It may be a pair: the path as it was given, and the real one. */
    const char *real = string_of(element_of(path, 1));
    shown->file =
        real ? real : string_of(has_type(path, RUBY_T_ARRAY) ? element_of(path, 0) : path);
    if (!vm_is_memo(flags_of(frame->iseq), VM_MEMO_ISEQ) || !label || !base || !shown->file)
        return false;
    /* Compiled code stores its position only before it calls out. */
    if (position <= (uint32_t)vmd_word(body, BODY_SIZE))
        shown->line = line_at(body, position ? position - 1 : 0);
    if (!method || kind == VM_FRAME_BODY || strlen(label) < strlen(base))
        shown->name = label;
    else
        shown->name =
            vmd_format("%.*s%s", kind == VM_FRAME_METHOD ? 0 : (int)(strlen(label) - strlen(base)),
                       label, name_of_method(method));
    return true;
}

static bool walk(void *context) {
    ruby_stack *stack = context;
    if (!stack->shown.thread)
        stack->context = vmd_word(stack->thread, THREAD_CONTEXT);
    vm_context fiber;
    if (!VMD_READ(fiber, stack->context))
        return false;
    uintptr_t at = (uintptr_t)fiber.frame;
    uintptr_t bottom = (uintptr_t)fiber.stack + fiber.stack_size * WORD - sizeof(vm_frame);
    if (at && (at < (uintptr_t)fiber.stack || at > bottom))
        return false;
    for (size_t depth = 0; at && at < bottom; at += sizeof(vm_frame)) {
        vm_frame frame;
        if (!VMD_READ(frame, at))
            return false;
        vm_frame_kind kind = vm_kind_of(vmd_word((uintptr_t)frame.env, VM_ENV_FLAGS));
        vmd_frame shown = {0};
        if (kind == VM_FRAME_OTHER || (kind != VM_FRAME_C && !frame.pc))
            continue;
        if (kind == VM_FRAME_C)
            shown.name = name_of_method(method_of((uintptr_t)frame.env));
        else if (!describe_code(&frame, kind, &shown))
            return false;
        if (depth < KEPT_RECEIVERS)
            stack->receivers[depth++] = frame.self;
        if (!vmd_push(shown))
            break;
    }
    return true;
}

void frames_read(ruby_stack *stack) { vmd_walk(&stack->shown, walk, stack); }

/* The format is in the Linux Standard Base, under "Exception Frames", and in DWARF's section 6.4.
 */
#include "os/frame_rules.h"

#include <string.h>

#include "os/safe_read.h"
#include "processor/machine.h"

typedef struct cfi_cursor {
    uintptr_t at;
    uintptr_t end;
    uintptr_t copied_from;
    size_t copied;
    bool failed; /* Every byte reads as 0 from then on. */
    uint8_t copy[128];
} cfi_cursor;

static uint8_t cfi_byte(cfi_cursor *in) {
    if (!in->failed && in->at - in->copied_from >= in->copied)
        in->copied = vms__read_some(in->copy, in->copied_from = in->at, sizeof in->copy);
    in->failed |= !in->copied || in->at >= in->end;
    return in->failed ? 0 : in->copy[in->at++ - in->copied_from];
}

static uint64_t cfi_fixed(cfi_cursor *in, unsigned bytes) {
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++)
        value |= (uint64_t)cfi_byte(in) << 8 * i;
    return value;
}

static uint64_t cfi_varint(cfi_cursor *in, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cfi_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                            : value;
    }
    return value;
}

/* Only a pointer's size matters, since the index has the address of every function. */
static uint64_t cfi_pointer(cfi_cursor *in, uint8_t encoding) {
    static const unsigned sizes[8] = {sizeof(uintptr_t), 0, 2, 4, 8};
    return sizes[encoding & 7] ? cfi_fixed(in, sizes[encoding & 7]) : cfi_varint(in, false);
}

/* Moves to an entry, and gives the field that follows its length. */
static uint32_t cfi_open(cfi_cursor *in, uintptr_t entry) {
    in->at = entry;
    in->end = UINTPTR_MAX;
    uint64_t length = cfi_fixed(in, 4);
    in->end = in->at + length;
    return (uint32_t)cfi_fixed(in, 4);
}

/* The entry of the last function that starts at or before `address`, or 0. */
__attribute__((noinline)) static uintptr_t find_frame_entry(uintptr_t index, uintptr_t address,
                                                            uintptr_t *function) {
    static const uint8_t usual_head[] = {1, 0x1b, 0x03, 0x3b};
    struct {
        uint8_t encodings[4];
        int32_t section;
        uint32_t count;
    } head;
    if (!vms_read(&head, (const void *)index, sizeof head) ||
        memcmp(head.encodings, usual_head, sizeof usual_head) != 0)
        return 0;
    uintptr_t entry = 0;
    /* Each system call narrows the search sixteen times. */
    for (size_t low = 0, high = head.count; low < high;) {
        int32_t pairs[VMS__MOST_SPREAD_READS][2];
        size_t step = (high - low - 1) / VMS__MOST_SPREAD_READS + 1;
        size_t count = (high - low - 1) / step + 1;
        if (!vms__read_spread(pairs, index + sizeof head + low * sizeof *pairs, sizeof *pairs,
                              step * sizeof *pairs, count))
            return 0;
        while (count && index + (uintptr_t)(intptr_t)pairs[count - 1][0] > address)
            count--;
        if (!count)
            break;
        *function = index + (uintptr_t)(intptr_t)pairs[count - 1][0];
        entry = index + (uintptr_t)(intptr_t)pairs[count - 1][1];
        high = low + count * step < high ? low + count * step : high;
        low += (count - 1) * step + 1;
    }
    return entry;
}

typedef struct cfi_row {
    vms__frame_rule rule;
    bool is_outermost;
} cfi_row;

enum { MOST_REMEMBERED_ROWS = 4 };

typedef struct cfi_machine {
    uintptr_t location;
    uintptr_t wanted;
    uint64_t code_unit;
    uint64_t data_unit;
    uint8_t pointer_encoding;
    bool has_augmentation;
    bool is_signal;
    cfi_row row;
    cfi_row first;
    cfi_row remembered[MOST_REMEMBERED_ROWS];
    unsigned remembered_count;
} cfi_machine;

static void cfi_read_common(cfi_cursor *in, cfi_machine *machine) {
    uint8_t version = cfi_byte(in), letters[8] = {0};
    for (size_t i = 0; i < sizeof letters - 1 && (letters[i] = cfi_byte(in));)
        i++;
    machine->code_unit = cfi_varint(in, false);
    machine->data_unit = cfi_varint(in, true);
    in->failed |= (version == 1 ? cfi_byte(in) : cfi_varint(in, false)) != VMS__DWARF_RETURN;
    if (!(machine->has_augmentation = letters[0] == 'z'))
        return;
    uint64_t size = cfi_varint(in, false);
    uintptr_t end = in->at + size;
    for (const uint8_t *letter = letters + 1; *letter; letter++) {
        uint8_t encoding = strchr("RPL", *letter) ? cfi_byte(in) : 0;
        if (*letter == 'P')
            cfi_pointer(in, encoding);
        machine->pointer_encoding = *letter == 'R' ? encoding : machine->pointer_encoding;
        machine->is_signal |= *letter == 'S';
    }
    in->at = end;
}

static void cfi_base_on(cfi_row *row, uint64_t reg) {
    row->rule.kind = reg == VMS__DWARF_SP   ? VMS__FRAME_FROM_SP
                     : reg == VMS__DWARF_FP ? VMS__FRAME_FROM_FP
                                            : VMS__FRAME_UNKNOWN;
}

static void cfi_saved_at(cfi_row *row, uint64_t reg, uint64_t offset) {
    int64_t words = (int64_t)offset / (int64_t)sizeof(uintptr_t);
    bool fits = words < 0 && words >= INT16_MIN && offset % sizeof(uintptr_t) == 0;
    int16_t place = (int16_t)(fits ? words : VMS__REGISTER_LOST);
    if (reg == VMS__DWARF_FP)
        row->rule.fp_at = place;
    if (reg == VMS__DWARF_RETURN)
        row->rule.return_at = place;
}

static void cfi_restore(cfi_machine *machine, uint64_t reg) {
    if (reg == VMS__DWARF_FP)
        machine->row.rule.fp_at = machine->first.rule.fp_at;
    if (reg == VMS__DWARF_RETURN)
        machine->row.rule.return_at = machine->first.rule.return_at;
}

enum { OP_DEREF = 0x06, OP_PLUS_CONSTANT = 0x23, OP_REGISTER_PLUS = 0x70 };

/* Knows the two expressions that are met in practice: that of a frame which realigns the stack, and
 * that of the 16-byte entries of a procedure linkage table, which push a word after 11 bytes. */
static void cfi_base_on_expression(cfi_cursor *in, cfi_machine *machine) {
    vms__frame_rule *rule = &machine->row.rule;
    uint64_t size = cfi_varint(in, false);
    uintptr_t end = in->at + size;
    cfi_base_on(&machine->row, (uint64_t)cfi_byte(in) - OP_REGISTER_PLUS);
    rule->offset = (int32_t)cfi_varint(in, true);
    uint8_t next = in->at < end ? cfi_byte(in) : 0;
    if (rule->kind == VMS__FRAME_FROM_SP && next == OP_REGISTER_PLUS + VMS__DWARF_RETURN) {
        rule->offset += (machine->wanted & 15) >= 11 ? 8 : 0;
    } else if (rule->kind && next == OP_DEREF) {
        rule->kind += VMS__FRAME_THROUGH_SP - VMS__FRAME_FROM_SP;
        rule->addend = in->at < end && cfi_byte(in) == OP_PLUS_CONSTANT ? cfi_byte(in) : 0;
        rule->kind = in->at == end ? rule->kind : VMS__FRAME_UNKNOWN;
    } else {
        rule->kind = VMS__FRAME_UNKNOWN;
    }
    in->at = end;
}

static void cfi_saved_by_expression(cfi_cursor *in, cfi_row *row, bool gives_address) {
    uint64_t reg = cfi_varint(in, false), size = cfi_varint(in, false);
    uintptr_t end = in->at + size;
    cfi_saved_at(row, reg, 0);
    if (reg == VMS__DWARF_FP && gives_address && size == 2 &&
        cfi_fixed(in, 2) == OP_REGISTER_PLUS + VMS__DWARF_FP)
        row->rule.fp_at = VMS__REGISTER_AT_FP;
    in->at = end;
}

typedef enum cfi_code {
    CFI_NOP,
    CFI_ADVANCE_1 = 2,
    CFI_ADVANCE_2,
    CFI_ADVANCE_4,
    CFI_OFFSET_EXTENDED,
    CFI_RESTORE_EXTENDED,
    CFI_UNDEFINED,
    CFI_SAME_VALUE,
    CFI_REGISTER,
    CFI_REMEMBER,
    CFI_RECALL,
    CFI_BASE,
    CFI_BASE_REGISTER,
    CFI_BASE_OFFSET,
    CFI_BASE_EXPRESSION,
    CFI_EXPRESSION,
    CFI_OFFSET_SIGNED,
    CFI_BASE_SIGNED,
    CFI_BASE_OFFSET_SIGNED,
    CFI_VALUE_OFFSET,
    CFI_VALUE_OFFSET_SIGNED,
    CFI_VALUE_EXPRESSION,
    /* These two say whether the return address is signed. The unwinder strips every signature. */
    CFI_FLIP_SIGNING_WITH_PC = 0x2c,
    CFI_FLIP_SIGNING,
    CFI_ARGUMENTS_SIZE,
    /* These three hold their first operand in the low six bits. */
    CFI_ADVANCE = 0x40,
    CFI_OFFSET = 0x80,
    CFI_RESTORE = 0xc0
} cfi_code;

static uint64_t cfi_scaled(cfi_cursor *in, const cfi_machine *machine, bool is_signed) {
    return cfi_varint(in, is_signed) * machine->data_unit;
}

/* For the instructions whose first operand is a register. */
static void cfi_run_on_register(cfi_cursor *in, cfi_machine *machine, cfi_code code, uint64_t reg) {
    cfi_row *row = &machine->row;
    switch (code) {
    case CFI_OFFSET:
    case CFI_OFFSET_EXTENDED:
    case CFI_OFFSET_SIGNED:
        cfi_saved_at(row, reg, cfi_scaled(in, machine, code == CFI_OFFSET_SIGNED));
        break;
    case CFI_RESTORE:
    case CFI_RESTORE_EXTENDED:
    case CFI_SAME_VALUE:
        cfi_restore(machine, reg);
        break;
    case CFI_UNDEFINED:
        row->is_outermost |= reg == VMS__DWARF_RETURN;
        cfi_saved_at(row, reg, 0);
        break;
    case CFI_REGISTER:
    case CFI_VALUE_OFFSET:
    case CFI_VALUE_OFFSET_SIGNED:
        cfi_varint(in, false);
        cfi_saved_at(row, reg, 0);
        break;
    case CFI_BASE:
    case CFI_BASE_SIGNED:
        row->rule.offset =
            (int32_t)(code == CFI_BASE ? cfi_varint(in, false) : cfi_scaled(in, machine, true));
        cfi_base_on(row, reg);
        break;
    case CFI_BASE_REGISTER:
        cfi_base_on(row, reg);
        break;
    default:
        in->failed |= code != CFI_ARGUMENTS_SIZE;
    }
}

static void cfi_run_one(cfi_cursor *in, cfi_machine *machine) {
    uint8_t byte = cfi_byte(in), low = byte & 0x3f;
    cfi_code code = (cfi_code)(byte > low ? byte - low : byte);
    switch (code) {
    case CFI_NOP:
    case CFI_FLIP_SIGNING:
    case CFI_FLIP_SIGNING_WITH_PC:
        break;
    case CFI_ADVANCE:
        machine->location += low * machine->code_unit;
        break;
    case CFI_ADVANCE_1:
    case CFI_ADVANCE_2:
    case CFI_ADVANCE_4:
        machine->location += cfi_fixed(in, 1U << (code - CFI_ADVANCE_1)) * machine->code_unit;
        break;
    case CFI_REMEMBER:
        if (!(in->failed |= machine->remembered_count == MOST_REMEMBERED_ROWS))
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case CFI_RECALL:
        if (!(in->failed |= !machine->remembered_count))
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case CFI_BASE_OFFSET:
        machine->row.rule.offset = (int32_t)cfi_varint(in, false);
        break;
    case CFI_BASE_OFFSET_SIGNED:
        machine->row.rule.offset = (int32_t)cfi_scaled(in, machine, true);
        break;
    case CFI_BASE_EXPRESSION:
        cfi_base_on_expression(in, machine);
        break;
    case CFI_EXPRESSION:
    case CFI_VALUE_EXPRESSION:
        cfi_saved_by_expression(in, &machine->row, code == CFI_EXPRESSION);
        break;
    default:
        cfi_run_on_register(in, machine, code, byte > low ? low : cfi_varint(in, false));
    }
}

static void cfi_run(cfi_cursor *in, cfi_machine *machine) {
    while (!in->failed && in->at < in->end && machine->location <= machine->wanted)
        cfi_run_one(in, machine);
}

/* A stub that only jumps on has no frame, and leaves the link register as it is. */
static vms__frame_rule rule_without_entry(const vms__module *module, uintptr_t address) {
    uint32_t instruction;
    bool is_stub = VMS__HAS_LINK_REGISTER &&
                   vms_read(&instruction, (const void *)address, sizeof instruction) &&
                   vms__is_in_call_stub(instruction);
    return (vms__frame_rule){.module = module->number,
                             .kind = is_stub ? VMS__FRAME_FROM_SP : VMS__FRAME_UNKNOWN};
}

static vms__frame_rule decode_frame_rule(const vms__module *module, uintptr_t address) {
    cfi_machine machine = {.wanted = address};
    uintptr_t entry = find_frame_entry(module->frame_index, address, &machine.location);
    uintptr_t function = machine.location;
    cfi_cursor in = {.failed = !entry};
    cfi_open(&in, entry + 4 - cfi_open(&in, entry));
    cfi_read_common(&in, &machine);
    cfi_run(&in, &machine);
    machine.first = machine.row;

    cfi_open(&in, entry);
    cfi_pointer(&in, machine.pointer_encoding);
    if (address - function >= cfi_pointer(&in, machine.pointer_encoding))
        return rule_without_entry(module, address);
    uint64_t skipped = machine.has_augmentation ? cfi_varint(&in, false) : 0;
    in.at += skipped;
    cfi_run(&in, &machine);

    vms__frame_rule rule = machine.row.rule;
    rule.module = module->number;
    rule.into_function = (uint32_t)(address - function);
    rule.kind = in.failed                              ? VMS__FRAME_UNKNOWN
                : machine.is_signal                    ? VMS__FRAME_SIGNAL
                : machine.row.is_outermost             ? VMS__FRAME_OUTERMOST
                : rule.return_at == VMS__REGISTER_LOST ? VMS__FRAME_UNKNOWN
                                                       : rule.kind;
    return rule;
}

/* Any thread or handler writes an entry without a lock. `check` shows one that is torn. */
enum { RULE_CACHE_BITS = 14 };
static struct cached_frame_rule {
    uint64_t words[2];
    uint64_t check;
} frame_rule_cache[1 << RULE_CACHE_BITS];

vms__frame_rule vms__frame_rule_at(uintptr_t address) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t key = (address ^ (uint64_t)vms__modules_generation() << 48) * odd;
    struct cached_frame_rule *cached = &frame_rule_cache[key >> (64 - RULE_CACHE_BITS)];
    uint64_t words[2] = {__atomic_load_n(&cached->words[0], __ATOMIC_RELAXED),
                         __atomic_load_n(&cached->words[1], __ATOMIC_RELAXED)};
    vms__frame_rule rule = {0};
    _Static_assert(sizeof rule == sizeof words, "a rule must fill its two words");
    if ((words[0] + words[1] * odd + key) == __atomic_load_n(&cached->check, __ATOMIC_RELAXED)) {
        memcpy(&rule, words, sizeof rule);
        return rule;
    }
    const vms__module *module = vms__module_at(address);
    if (!module)
        return rule;
    rule = decode_frame_rule(module, address);
    memcpy(words, &rule, sizeof rule);
    __atomic_store_n(&cached->words[0], words[0], __ATOMIC_RELAXED);
    __atomic_store_n(&cached->words[1], words[1], __ATOMIC_RELAXED);
    __atomic_store_n(&cached->check, words[0] + words[1] * odd + key, __ATOMIC_RELAXED);
    return rule;
}

#include "graphs.h"

#include <string.h>

static uint32_t size_of_literal(MVMuint8 type) {
    switch (type) {
    case MVM_operand_int8:
        return 1;
    case MVM_operand_int32:
    case MVM_operand_uint32:
    case MVM_operand_num32:
    case MVM_operand_str:
    case MVM_operand_ins:
        return 4;
    case MVM_operand_int64:
    case MVM_operand_uint64:
    case MVM_operand_num64:
        return 8;
    default:
        return 2;
    }
}

uint32_t graphs_size_of(const MVMSpeshIns *instruction) {
    const MVMOpInfo *info = instruction->info;
    if (info->opcode == MVM_SSA_PHI)
        return 0;
    /* The info of an instruction with arguments is longer than its type says. */
    const MVMuint8 *operands = (const MVMuint8 *)info + offsetof(MVMOpInfo, operands);
    uint32_t size = 2;
    for (size_t i = 0; i < info->num_operands; i++) {
        MVMuint8 use = operands[i] & MVM_operand_rw_mask;
        if (use == MVM_operand_literal)
            size += size_of_literal(operands[i] & MVM_operand_type_mask);
        else
            size += use == MVM_operand_read_lex || use == MVM_operand_write_lex ? 4 : 2;
    }
    return size;
}

bool graphs_came_from(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction, uint32_t offset) {
    const MVMuint16 extension = (MVMuint16)-1;
    MVMuint16 opcode;
    if (offset + sizeof opcode > graph->bytecode_size)
        return false;
    memcpy(&opcode, graph->bytecode + offset, sizeof opcode);
    return instruction->info->opcode == (opcode >= MVM_OP_EXT_BASE ? extension : opcode);
}

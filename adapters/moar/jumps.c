#include "jumps.h"

#include "codes.h"
#include "graphs.h"

/* Subkeys of `facts`. */
enum { OPERANDS_OF_THROW, CATEGORY_OF_THROW, DEPTH_OF_BLOCK };

static vms_map facts;

void jumps_note_throws(const MVMSpeshGraph *graph) {
    EACH_BLOCK(block, graph) {
        EACH_INSTRUCTION(each, block) {
            MVMuint16 opcode = each->info->opcode;
            if (opcode != MVM_OP_throwcatdyn && opcode != MVM_OP_throwcatlex &&
                opcode != MVM_OP_throwcatlexotic)
                continue;
            vms_map_put(&facts, (uintptr_t)each, OPERANDS_OF_THROW, (uintptr_t)each->operands);
            vms_map_put(&facts, (uintptr_t)each, CATEGORY_OF_THROW,
                        (uint64_t)each->operands[1].lit_i64);
        }
    }
}

/* A throw keeps its operands when it becomes a jump. They tell it from a jump that was made at the
 * address of a discarded throw. */
static bool was_throw(const MVMSpeshIns *jump) {
    return jump->info->opcode == MVM_OP_goto &&
           vms_map_get(&facts, (uintptr_t)jump, OPERANDS_OF_THROW) == (uintptr_t)jump->operands &&
           vms_map_get(&facts, (uintptr_t)jump, CATEGORY_OF_THROW) ==
               (uint64_t)jump->operands[1].lit_i64;
}

/* How many inlines with profiling instructions start or end at `instruction`. */
static uint32_t count_edges(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction, int edge) {
    uint32_t count = 0;
    for (const MVMSpeshAnn *note = instruction->annotations; note; note = note->next) {
        if (note->type != edge || graph->inlines[note->data.inline_idx].unreachable)
            continue;
        const code *routine = code_of(graph->inlines[note->data.inline_idx].sf);
        count += routine && routine->fn;
    }
    return count;
}

/* The mark of an inline's end may have slipped onto the first instructions after it. */
static uint32_t ends_at_start_of(const MVMSpeshGraph *graph, const MVMSpeshBB *block) {
    uint32_t count = 0;
    EACH_INSTRUCTION(each, block) {
        count += count_edges(graph, each, MVM_SPESH_ANN_INLINE_END);
        if (graphs_size_of(each))
            break;
    }
    return count;
}

static void add_exits(MVMThreadContext *tc, MVMSpeshGraph *graph, MVMSpeshBB *block,
                      MVMSpeshIns *jump, uint64_t depth) {
    uint64_t wanted = vms_map_get(&facts, (uintptr_t)jump->operands[0].ins_bb, DEPTH_OF_BLOCK);
    for (; depth > wanted; depth--) {
        MVMSpeshIns *exit_report = MVM_spesh_alloc(tc, graph, sizeof *exit_report);
        exit_report->info = MVM_op_get_op(MVM_OP_prof_exit);
        MVM_spesh_manipulate_insert_ins(tc, block, jump->prev, exit_report);
    }
}

void jumps_add_exits(MVMThreadContext *tc, MVMSpeshGraph *graph) {
    /* A jump may lead forwards, so the first pass only finds the depth of each block. */
    for (int pass = 0; pass < 2 && graph->num_inlines; pass++) {
        uint32_t depth = 0;
        EACH_BLOCK(block, graph) {
            vms_map_put(&facts, (uintptr_t)block, DEPTH_OF_BLOCK,
                        depth - ends_at_start_of(graph, block));
            EACH_INSTRUCTION(each, block) {
                depth += count_edges(graph, each, MVM_SPESH_ANN_INLINE_START);
                if (pass && was_throw(each))
                    add_exits(tc, graph, block, each, depth);
                depth -= count_edges(graph, each, MVM_SPESH_ANN_INLINE_END);
            }
        }
    }
    vms_map_clear(&facts);
}

/* The VM puts its profiling instructions into a copy of a routine's bytecode, and keeps the old
 * table of lines. So lines would be wrong in the profile, and in the program's own errors and
 * backtraces too. */
#include "instrument.h"

#include <stdlib.h>

#include "codes.h"
#include "graphs.h"
#include "hooks.h"

static _Thread_local const code *instrumented;
static _Thread_local struct {
    annotation *rows;
    uint32_t count;
} moved;

static void move_handler_targets(MVMSpeshIns *from, MVMSpeshIns *to) {
    for (MVMSpeshAnn **link = &from->annotations, *note; (note = *link);) {
        if (note->type == MVM_SPESH_ANN_FH_GOTO) {
            *link = note->next;
            note->next = to->annotations;
            to->annotations = note;
        } else {
            link = &note->next;
        }
    }
}

/* The VM gives no profiling instruction to the return of an unsigned integer. And where several
 * handlers lead to one return, as after `when`, it sends all but one of them past the profiling
 * instruction. */
void instrument_mend_graph(MVMThreadContext *tc, MVMSpeshGraph *graph) {
    if (!instrumented || !session.is_instrumented)
        return;
    EACH_BLOCK(block, graph) {
        EACH_INSTRUCTION(instruction, block) {
            MVMuint16 opcode = instruction->info->opcode;
            if (opcode == MVM_OP_return_u) {
                MVMSpeshIns *exit_report = MVM_spesh_alloc(tc, graph, sizeof *exit_report);
                exit_report->info = MVM_op_get_op(MVM_OP_prof_exit);
                MVM_spesh_manipulate_insert_ins(tc, block, instruction->prev, exit_report);
            }
            if (opcode == MVM_OP_return_u || (opcode >= MVM_OP_return_i && opcode <= MVM_OP_return))
                move_handler_targets(instruction, instruction->prev);
        }
    }
}

bool instrument_take_graph(const MVMSpeshGraph *graph, uint32_t bytecode_size) {
    if (!instrumented)
        return false;
    uint32_t capacity = instrumented->annotation_count, count = 1, offset = 0;
    annotation *rows = capacity ? malloc(capacity * sizeof *rows) : NULL;
    if (!rows)
        return true;
    const annotation *last = code_annotation(instrumented, 0);
    rows[0] = (annotation){0, last->file, last->line};
    EACH_BLOCK(block, graph) {
        uint32_t origin = block->initial_pc;
        EACH_INSTRUCTION(instruction, block) {
            uint32_t size = graphs_size_of(instruction);
            if (graphs_came_from(graph, instruction, origin)) {
                const annotation *row = code_annotation(instrumented, origin);
                if (row != last && count < capacity)
                    rows[count++] = (annotation){offset, row->file, row->line};
                last = row;
                origin += size;
            }
            offset += size;
        }
    }
    if (offset == bytecode_size) {
        moved.rows = rows;
        moved.count = count;
    } else {
        vms_loss(session.recording, "lines of instrumented routines", 1);
        free(rows);
    }
    return true;
}

static bool needs_no_instrumenting(const MVMStaticFrame *frame, const code *routine) {
    bool is_instrumented_clone =
        frame->body.bytecode != frame->body.orig_bytecode && !frame->body.instrumentation;
    return !routine || !routine->fn || is_instrumented_clone;
}

static void on_instrument(MVMThreadContext *tc, MVMStaticFrame *frame) {
    const code *routine = codes_meet(tc, frame);
    if (session.is_instrumented && needs_no_instrumenting(frame, routine))
        return;
    instrumented = routine;
    moved.rows = NULL;
    MVM_profile_instrument(tc, frame);
    instrumented = NULL;
    /* The rows are never freed, because the VM lets clones of the frame share them. */
    if (moved.rows) {
        frame->body.num_annotations = moved.count;
        frame->body.annotations_data = (MVMuint8 *)moved.rows;
    }
}

const hook instrument_hooks[] = {HOOK(MVM_profile_instrument, on_instrument), {0}};

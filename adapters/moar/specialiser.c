/* Watches the specialiser's thread make one specialisation after another, and writes the adapter's
 * record of each. */
#include <stdlib.h>

#include "../common/arrays.h"
#include "codes.h"
#include "graphs.h"
#include "hooks.h"
#include "instrument.h"
#include "jumps.h"
#include "specialisations.h"
#include "threads.h"

/* Subkeys of `facts`. An origin is a line, above which is the function that it is in. */
enum { ORIGIN_OF_INSTRUCTION, LABEL_OF_INSTRUCTION };

/* Only the specialiser's thread uses this. */
static struct {
    vms_map facts;
    const MVMSpeshGraph *graph; /* Set once its code has been generated. */
    specialisation *record;
    bool is_short_of_memory;
    vms_fn finished_fn;
    vms_tier finished_tier;
} work;

static bool is_specialiser(void) { return this_thread && this_thread->is_specialiser; }

static void add_mark(marks *list, uint32_t offset, uint32_t value) {
    if (GROW(list->rows, list->capacity, list->count + 1) && list->rows)
        list->rows[list->count++] = (mark){offset, value};
    else
        work.is_short_of_memory = true;
}

/* `source` is the specialisation that the graph was made from, or NULL for plain bytecode. */
static void note_origins(const MVMSpeshGraph *graph, const specialisation *source) {
    if (session.is_instrumented)
        jumps_note_throws(graph);
    const code *routine = code_of(graph->sf);
    if (!routine || !routine->fn)
        return;
    EACH_BLOCK(block, graph) {
        uint32_t offset = block->initial_pc;
        EACH_INSTRUCTION(instruction, block) {
            if (!graphs_came_from(graph, instruction, offset))
                continue;
            uint32_t inner = source ? specialisation_inline_at(source, 0, offset) : 0;
            uint64_t fn =
                source && inner < source->inline_count ? source->inlines[inner].fn : routine->fn;
            uint32_t line =
                source ? specialisation_line(source, offset) : code_line(routine, offset);
            vms_map_put(&work.facts, (uintptr_t)instruction, ORIGIN_OF_INSTRUCTION,
                        fn << 32 | line);
            offset += graphs_size_of(instruction);
        }
    }
}

static MVMSpeshGraph *on_graph_create(MVMThreadContext *tc, MVMStaticFrame *frame,
                                      MVMuint32 only_flow, MVMuint32 inserts_nulls) {
    MVMSpeshGraph *graph = MVM_spesh_graph_create(tc, frame, only_flow, inserts_nulls);
    if (is_specialiser())
        note_origins(graph, NULL);
    return graph;
}

static MVMSpeshGraph *on_graph_from_candidate(MVMThreadContext *tc, MVMStaticFrame *frame,
                                              MVMSpeshCandidate *candidate, MVMuint32 only_flow,
                                              MVMSpeshIns ***deopt_users) {
    const specialisation *source = specialisation_of(candidate);
    MVMSpeshGraph *graph =
        MVM_spesh_graph_create_from_cand(tc, frame, candidate, only_flow, deopt_users);
    if (is_specialiser() && source)
        note_origins(graph, source);
    return graph;
}

static const MVMStaticFrame *frame_of_inline(const MVMSpeshGraph *graph, uint32_t index) {
    return index < graph->num_inlines ? graph->inlines[index].sf : graph->sf;
}

/* The VM marks the last instruction of an inline as its end. When that one is removed the mark goes
 * to the next, which is the caller's. */
static bool is_last_of(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction,
                       const MVMSpeshAnn *note) {
    return note->type == MVM_SPESH_ANN_INLINE_END &&
           vms_map_get(&work.facts, (uintptr_t)instruction, ORIGIN_OF_INSTRUCTION) >> 32 ==
               code_fn_of(graph->inlines[note->data.inline_idx].sf);
}

/* Gives the size of the bytecode. */
static uint32_t take_inlines(const MVMSpeshGraph *graph, specialisation *special) {
    uint32_t offset = 0;
    EACH_BLOCK(block, graph) {
        EACH_INSTRUCTION(instruction, block) {
            uint32_t next = offset + graphs_size_of(instruction);
            for (const MVMSpeshAnn *note = instruction->annotations; note; note = note->next)
                if (note->type == MVM_SPESH_ANN_INLINE_END)
                    special->inlines[note->data.inline_idx].end =
                        is_last_of(graph, instruction, note) ? next : offset;
            offset = next;
        }
    }
    for (uint32_t i = 0; i < graph->num_inlines; i++) {
        special->inlines[i].start = graph->inlines[i].start;
        special->inlines[i].fn = code_fn_of(graph->inlines[i].sf);
    }
    for (uint32_t i = 0; i < graph->num_inlines; i++) {
        uint32_t caller = specialisation_inline_at(special, i + 1, special->inlines[i].start);
        uint32_t after_call = (uint32_t)graph->deopt_addrs[2 * graph->inlines[i].return_deopt_idx];
        special->inlines[i].call_line =
            code_line(code_of(frame_of_inline(graph, caller)), after_call - 1);
    }
    return offset;
}

/* An instruction that the specialiser wrote has a line only if it can deoptimise. */
static uint32_t line_of(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction,
                        const code *routine) {
    uint64_t origin = vms_map_get(&work.facts, (uintptr_t)instruction, ORIGIN_OF_INSTRUCTION);
    /* The origin may be that of a discarded instruction at the same address. */
    if (routine && origin && origin >> 32 == routine->fn)
        return (uint32_t)origin;
    for (const MVMSpeshAnn *note = instruction->annotations; note; note = note->next) {
        bool is_after = note->type == MVM_SPESH_ANN_DEOPT_ALL_INS;
        if (is_after || note->type == MVM_SPESH_ANN_DEOPT_PRE_INS)
            return code_line(routine,
                             (uint32_t)graph->deopt_addrs[2 * note->data.deopt_idx] - is_after);
    }
    return 0;
}

static void take_guard(specialisation *special, const MVMSpeshIns *instruction) {
    const MVMOpInfo *info = instruction->info;
    if (info->opcode < MVM_OP_sp_guard || info->opcode > MVM_OP_sp_rebless)
        return;
    const MVMSpeshOperand *last = &instruction->operands[info->num_operands - 1];
    add_mark(&special->guards, last->lit_ui32, (uint32_t)info->opcode << 16 | last[-1].lit_ui16);
}

static void take_lines(const MVMSpeshGraph *graph, specialisation *special) {
    uint32_t offset = 0, line = 0, inner = graph->num_inlines;
    const code *routine = code_of(graph->sf);
    add_mark(&special->lines, 0, line = code_line(routine, 0));
    EACH_BLOCK(block, graph) {
        EACH_INSTRUCTION(instruction, block) {
            uint32_t size = graphs_size_of(instruction), usual = line;
            if (!size)
                continue;
            uint32_t now = specialisation_inline_at(special, 0, offset);
            if (now != inner) {
                routine = code_of(frame_of_inline(graph, now));
                usual = code_line(routine, 0);
                for (uint32_t i = 0; i < now; i++)
                    if (special->inlines[i].end == offset &&
                        specialisation_inline_at(special, i + 1, offset - 1) == now)
                        usual = special->inlines[i].call_line;
                inner = now;
            }
            uint32_t own = line_of(graph, instruction, routine);
            if ((own ? own : usual) != line)
                add_mark(&special->lines, offset, line = own ? own : usual);
            if (session_records(VMS_RECORD_JIT))
                take_guard(special, instruction);
            offset += size;
        }
    }
}

static MVMSpeshCode *on_codegen(MVMThreadContext *tc, MVMSpeshGraph *graph) {
    instrument_mend_graph(tc, graph);
    if (is_specialiser() && session.is_instrumented)
        jumps_add_exits(tc, graph);
    MVMSpeshCode *result = MVM_spesh_codegen(tc, graph);
    if (instrument_take_graph(graph, result->bytecode_size) || !is_specialiser())
        return result;
    specialisation *special =
        calloc(1, sizeof *special + graph->num_inlines * sizeof *special->inlines);
    if (special) {
        special->start = (uintptr_t)result->bytecode;
        special->size = result->bytecode_size;
        special->inline_count = graph->num_inlines;
    }
    if (!special || take_inlines(graph, special) != result->bytecode_size) {
        vms_loss(session.recording, "lines of specialised routines", 1);
        free(special);
        return result;
    }
    take_lines(graph, special);
    work.graph = graph;
    work.record = special;
    return result;
}

static void add_anchor(specialisation *special, uint32_t offset, const void *label) {
    marks *anchors = &special->anchors;
    uint32_t position = (uint32_t)((uintptr_t)label - special->start);
    mark *last = anchors->count ? &anchors->rows[anchors->count - 1] : NULL;
    if (last && position == last->value)
        last->offset = offset;
    else if (!last || position > last->value)
        add_mark(anchors, offset, position);
}

static bool ends_inline(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction) {
    for (const MVMSpeshAnn *note = instruction->annotations; note; note = note->next)
        if (is_last_of(graph, instruction, note))
            return true;
    return false;
}

static void take_anchors(const MVMJitGraph *plan, const MVMJitCode *machine,
                         specialisation *special) {
    special->is_compiled = true;
    special->start = (uintptr_t)machine->func_ptr;
    special->size = machine->size;
    for (size_t i = 0; i < plan->obj_labels_num; i++)
        vms_map_put(&work.facts, (uintptr_t)plan->obj_labels[i], LABEL_OF_INSTRUCTION,
                    plan->obj_label_ofs + i);
    uint32_t offset = 0;
    EACH_BLOCK(block, plan->sg) {
        add_anchor(special, offset, machine->labels[block->idx]);
        EACH_INSTRUCTION(instruction, block) {
            uint64_t label = vms_map_get(&work.facts, (uintptr_t)instruction, LABEL_OF_INSTRUCTION);
            uint32_t next = offset + graphs_size_of(instruction);
            /* The JIT puts the label of an inline's last instruction after it. */
            if (label)
                add_anchor(special, ends_inline(plan->sg, instruction) ? next : offset,
                           machine->labels[label]);
            offset = next;
        }
    }
    add_anchor(special, offset, machine->labels[plan->sg->num_bbs]);
}

static MVMJitCode *on_jit_compile(MVMThreadContext *tc, MVMJitGraph *plan) {
    MVMJitCode *machine = MVM_jit_compile_graph(tc, plan);
    if (machine && is_specialiser() && plan->sg == work.graph)
        take_anchors(plan, machine, work.record);
    return machine;
}

/* The graph now names its candidate, and no other thread can see that yet. */
static void attach_record(const MVMSpeshGraph *graph) {
    specialisation *special = work.record;
    code *routine = code_of(graph->sf);
    work.graph = NULL;
    work.finished_fn = code_fn_of(graph->sf);
    work.finished_tier = special->is_compiled ? VMS_TIER_JIT : VMS_TIER_SPEC;
    special->tag = tags_add(&specialisations, routine && !work.is_short_of_memory ? special : NULL);
    if (!routine || !special->tag) {
        specialisations_free(special);
        return;
    }
    *tag_of_candidate(graph->cand) = special->tag;
    special->next = routine->specialisations;
    routine->specialisations = special;
}

static void on_graph_destroy(MVMThreadContext *tc, MVMSpeshGraph *graph) {
    if (is_specialiser() && graph == work.graph)
        attach_record(graph);
    MVM_spesh_graph_destroy(tc, graph);
}

static void report_compilation(vms_thread *thread, uint64_t time_ns) {
    vms_jit_event event = {.size = sizeof event,
                           .kind = VMS_JIT_COMPILED,
                           .tier = work.finished_tier,
                           .fn = work.finished_fn,
                           .line = vms_fn_get(work.finished_fn).line,
                           .time_ns = time_ns};
    vms_jit(thread, &event);
    if (event.tier == VMS_TIER_JIT || !session.instance->jit_enabled)
        return;
    event.kind = VMS_JIT_ABORT;
    event.tier = VMS_TIER_JIT;
    event.reason = vms_label_intern("an instruction that the JIT cannot compile");
    event.time_ns = 0;
    vms_jit(thread, &event);
}

static void on_candidate_add(MVMThreadContext *tc, MVMSpeshPlanned *planned) {
    moar_thread *thread = threads_adopt(tc);
    uint64_t start_ns = vms_now_ns();
    work.finished_fn = 0;
    work.is_short_of_memory = false;
    MVM_spesh_candidate_add(tc, planned);
    vms_map_clear(&work.facts);
    if (thread && session_records(VMS_RECORD_JIT) && session.has_started && work.finished_fn &&
        work.finished_fn != session.compile_phase)
        report_compilation(thread->recorded, vms_now_ns() - start_ns);
}

/* The first thing that the specialiser does with a log. */
static void on_stats_update(MVMThreadContext *tc, MVMSpeshLog *log, MVMObject *new_frames,
                            MVMObject *updated_frames, MVMuint64 *new_count,
                            MVMuint64 *updated_count) {
    threads_adopt(tc);
    MVM_spesh_stats_update(tc, log, new_frames, updated_frames, new_count, updated_count);
}

const hook specialisation_hooks[] = {
    HOOK(MVM_spesh_stats_update, on_stats_update),
    HOOK(MVM_spesh_candidate_add, on_candidate_add),
    HOOK(MVM_spesh_graph_create, on_graph_create),
    HOOK(MVM_spesh_graph_create_from_cand, on_graph_from_candidate),
    HOOK(MVM_spesh_codegen, on_codegen),
    HOOK(MVM_jit_compile_graph, on_jit_compile),
    HOOK(MVM_spesh_graph_destroy, on_graph_destroy),
    {0}};

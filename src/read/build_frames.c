/* Splits the model's tree by line. A place is the line at which one frame stood. The file has
 * places only for frames that had a line, and a filter drops some of them, so each chain of places
 * is matched against its node's call path again. */
#include <string.h>

#include "read/build.h"
#include "read/limits.h"

/* The frame that a node has under a chain of places. */
typedef struct known_frame {
    uint32_t node;
    uint32_t place;
    uint32_t frame;
} known_frame;

typedef struct frame_builder {
    draft_profile *draft;
    row_set places;  /* draft_place, with nodes of the model. No two are equal. */
    uint32_t *shown; /* For each place of the draft, the nearest that the filters left. */
    row_set frames;
    row_set known;
    row_set pending; /* known_frame, innermost first. */
} frame_builder;

static const draft_place *place_at(const frame_builder *builder, uint32_t place) {
    return rows_at(&builder->places, place);
}

static const model_frame *frame_at(const frame_builder *builder, uint32_t frame) {
    return rows_at(&builder->frames, frame);
}

static const model_function *function_at(const frame_builder *builder, uint32_t node) {
    return rows_at(&builder->draft->model_functions, builder->draft->profile->nodes[node].function);
}

static bool is_script(const frame_builder *builder, uint32_t node) {
    return function_at(builder, node)->kind == VMS_KIND_SCRIPT;
}

static bool has_lines(const frame_builder *builder, uint32_t node) {
    return is_script(builder, node) || function_at(builder, node)->is_machine;
}

static uint32_t add_place(frame_builder *builder, uint32_t parent, uint32_t node, uint32_t line) {
    row_set *places = &builder->places;
    return rows_index(places, rows_add(places, &(draft_place){parent, node, line}));
}

static bool blames_caller(const frame_builder *builder, const model_frame *caller, uint32_t node) {
    if (caller->script == MODEL_NONE || model_is_own(function_at(builder, node)))
        return false;
    return !is_script(builder, node) ||
           model_is_own(function_at(builder, frame_at(builder, caller->blamed)->node));
}

static uint32_t add_frame(frame_builder *builder, uint32_t parent, uint32_t node, uint32_t line) {
    uint32_t id = builder->frames.count;
    const model_frame *caller = parent == MODEL_NONE ? NULL : frame_at(builder, parent);
    model_frame frame = {parent, node, line, MODEL_NONE, .blamed = id, .callee = MODEL_NONE};
    frame.script = is_script(builder, node) ? id : caller ? caller->script : MODEL_NONE;
    if (caller && blames_caller(builder, caller, node)) {
        frame.blamed = caller->blamed;
        frame.callee = caller->callee;
        if (frame.callee == MODEL_NONE && function_at(builder, node)->kind != VMS_KIND_REGION)
            frame.callee = builder->draft->profile->nodes[node].function;
    }
    rows_put(&builder->frames, &frame);
    return id;
}

static void show_places(frame_builder *builder, const selection *chosen) {
    const row_set *places = &builder->draft->places;
    builder->shown = g_new0(uint32_t, places->count);
    add_place(builder, 0, 0, 0);
    for (uint32_t i = 1; i < places->count; i++) {
        const draft_place *place = rows_at(places, i);
        const node_fate *fate = &chosen->fates[place->node];
        uint32_t parent = builder->shown[place->parent];
        bool stays = fate->node != MODEL_NONE && !fate->hidden && place->line &&
                     has_lines(builder, fate->node);
        builder->shown[i] = stays ? add_place(builder, parent, fate->node, place->line) : parent;
    }
}

/* Leaves out places that are not on the node's call path, as where a limit cut it. */
static uint32_t place_on_path(const frame_builder *builder, uint32_t node, uint32_t place) {
    for (; place; place = place_at(builder, place)->parent) {
        uint32_t above = place_at(builder, place)->node;
        if (above <= node && node < builder->draft->profile->nodes[above].end)
            break;
    }
    return place;
}

static uint32_t frame_of(frame_builder *builder, uint32_t node, uint32_t place) {
    if (!limits_fit(builder->draft->index))
        return node;
    uint32_t frame;
    for (;; node = builder->draft->profile->nodes[node].parent) {
        known_frame key = {.node = node, .place = place = place_on_path(builder, node, place)};
        const known_frame *known = place ? rows_find(&builder->known, &key) : NULL;
        if (known || !place) {
            frame = known ? known->frame : node;
            break;
        }
        rows_put(&builder->pending, &key);
    }
    for (uint32_t i = builder->pending.count; i-- > 0;) {
        known_frame *next = rows_at(&builder->pending, i);
        const draft_place *nearest = place_at(builder, next->place);
        uint32_t line = nearest->node == next->node ? nearest->line : 0;
        frame = next->frame = add_frame(builder, frame, next->node, line);
        rows_put(&builder->known, next);
    }
    rows_truncate(&builder->pending, 0);
    return frame;
}

static uint32_t frame_of_detail(frame_builder *builder, const draft_detail *detail,
                                const node_fate *fate) {
    if (fate->node == MODEL_NONE)
        return MODEL_NONE;
    uint32_t place = builder->shown[detail->place];
    uint32_t script = frame_at(builder, fate->node)->script;
    bool has_own_line = detail->line && !fate->script_hidden &&
                        (detail->kind == VMS__DETAIL_ALLOC || detail->kind == DETAIL_LIVE);
    if (has_own_line && script != MODEL_NONE && place_at(builder, place)->node != script)
        place = add_place(builder, place, script, detail->line);
    return frame_of(builder, fate->node, place);
}

static void keep_samples(frame_builder *builder, const selection *chosen) {
    model *profile = builder->draft->profile;
    profile->samples = g_new(model_sample, builder->draft->samples.count + 1);
    ROWS_EACH(const draft_sample, sample, &builder->draft->samples) {
        uint32_t node = chosen->fates[sample->node].node;
        if (node != MODEL_NONE)
            profile->samples[profile->sample_count++] = (model_sample){
                .frame = frame_of(builder, node, builder->shown[sample->place]),
                .library = sample->library,
                .tier = sample->tier,
                .state = sample->state,
                .start_ns = sample->start_ns,
                .end_ns = sample->end_ns,
                .wall_ns = sample->time[WALL],
                .cpu_ns = sample->time[CPU],
                .raw_wall_ns = sample->raw[WALL],
                .raw_cpu_ns = sample->raw[CPU],
                .holder =
                    sample->holder == MODEL_NONE ? MODEL_NONE : chosen->threads[sample->holder],
                .in_startup = sample->in_startup,
                .count = sample->count};
    }
}

static void share_out_times(model *profile) {
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        profile->metrics[METRIC_SAMPLES].node_self[profile->frames[sample->frame].node] +=
            sample->count;
    }
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        model_metric *metric = &profile->metrics[id];
        metric->frame_self = profile->frame_count == profile->node_count
                                 ? metric->node_self
                                 : g_new0(uint64_t, profile->frame_count + 1);
        if (id <= METRIC_SAMPLES && metric->frame_self != metric->node_self)
            memcpy(metric->frame_self, metric->node_self, profile->node_count * sizeof(uint64_t));
    }
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        const uint64_t figures[] = {[METRIC_WALL] = sample->wall_ns,
                                    [METRIC_CPU] = sample->cpu_ns,
                                    [METRIC_RAW_WALL] = sample->raw_wall_ns,
                                    [METRIC_RAW_CPU] = sample->raw_cpu_ns,
                                    [METRIC_SAMPLES] = sample->count};
        for (model_metric_id id = METRIC_WALL; id <= METRIC_SAMPLES; id++) {
            profile->metrics[id].frame_self[profile->frames[sample->frame].node] -= figures[id];
            profile->metrics[id].frame_self[sample->frame] += figures[id];
        }
    }
}

void build_frames(draft_profile *draft, selection *chosen) {
    model *profile = draft->profile;
    uint64_t *spent = &draft->index->spent;
    frame_builder builder = {.draft = draft,
                             .places = KEYED_ROWS(draft_place, line, spent),
                             .frames = ROWS(model_frame, spent),
                             .known = KEYED_ROWS(known_frame, place, spent),
                             .pending = ROWS(known_frame, NULL)};
    for (uint32_t n = 0; n < profile->node_count; n++)
        add_frame(&builder, profile->nodes[n].parent, n, 0);
    show_places(&builder, chosen);
    keep_samples(&builder, chosen);
    chosen->detail_frames = g_new(uint32_t, draft->details.count + 1);
    for (uint32_t i = 0; i < draft->details.count; i++) {
        const draft_detail *detail = rows_at(&draft->details, i);
        chosen->detail_frames[i] =
            detail->node == MODEL_NONE
                ? MODEL_NONE
                : frame_of_detail(&builder, detail, &chosen->fates[detail->node]);
    }
    ROWS_EACH(draft_instance_wait, wait, &draft->instance_waits) {
        uint32_t node = wait->node == MODEL_NONE ? MODEL_NONE : chosen->fates[wait->node].node;
        wait->frame =
            node == MODEL_NONE ? MODEL_NONE : frame_of(&builder, node, builder.shown[wait->place]);
    }
    profile->frames = rows_steal(&builder.frames, &profile->frame_count);
    share_out_times(profile);
    g_free(builder.shown);
    rows_clear(&builder.places);
    rows_clear(&builder.known);
    rows_clear(&builder.pending);
}

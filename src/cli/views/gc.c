#include "cli/views/gc.h"

#include <stdlib.h>

#include "analyze/collections.h"
#include "cli/views/cells.h"

static const struct figure {
    const char *name;
    size_t offset;
    column_format format;
    unsigned flags;
    bool is_of_cycles; /* The figure is left out where each collection is a single pause. */
} figures[] = {
    {"time", offsetof(model_gc, duration_ns), COLUMN_TIME, 0, false},
    {"pause", offsetof(model_gc, max_pause_ns), COLUMN_TIME, 0, false},
    {"pauses", offsetof(model_gc, pauses), COLUMN_COUNT, 0, true},
    {"cycle", offsetof(model_gc, cycle_ns), COLUMN_TIME, COLUMN_OPTIONAL, true},
    {"cleared", offsetof(model_gc, cleared_bytes), COLUMN_BYTES, 0, false},
    {"retained", offsetof(model_gc, retained_bytes), COLUMN_BYTES, 0, false},
    {"heap", offsetof(model_gc, heap_bytes), COLUMN_BYTES, COLUMN_OPTIONAL, false},
    {"promoted", offsetof(model_gc, promoted_bytes), COLUMN_BYTES, COLUMN_OPTIONAL, false},
    {"generation", offsetof(model_gc, generation), COLUMN_COUNT, COLUMN_OPTIONAL, false},
    {"cleared-objects", offsetof(model_gc, cleared_objects), COLUMN_COUNT, COLUMN_OPTIONAL, false},
    {"retained-objects", offsetof(model_gc, retained_objects), COLUMN_COUNT, COLUMN_OPTIONAL,
     false},
    {"promoted-objects", offsetof(model_gc, promoted_objects), COLUMN_COUNT, COLUMN_OPTIONAL,
     false},
    {"promoted-outside", offsetof(model_gc, promoted_outside_bytes), COLUMN_BYTES, COLUMN_OPTIONAL,
     false},
    {"old-roots", offsetof(model_gc, old_roots), COLUMN_COUNT, COLUMN_OPTIONAL, false},
    {"stolen-roots", offsetof(model_gc, stolen_roots), COLUMN_COUNT, COLUMN_OPTIONAL, false}};

static double value_of(const model_gc *gc, const struct figure *figure) {
    return figure_of(G_STRUCT_MEMBER(uint64_t, gc, figure->offset));
}

static bool has_cycles(const model *profile) {
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++)
        if (gc->cycle_ns != MODEL_UNKNOWN || (gc->pauses != MODEL_UNKNOWN && gc->pauses != 1))
            return true;
    return false;
}

char *phrase_collections(const model *profile) {
    collection_totals totals = collection_totals_of(profile);
    g_autofree char *collections = phrase_count(totals.count, "collection");
    g_autofree char *full_count = text_count(totals.full);
    g_autofree char *duration = text_duration(totals.time_ns);
    g_autofree char *pause = text_duration(totals.longest_pause_ns);
    const char *mark = totals.estimated ? "~" : "";
    GString *phrase = g_string_new(collections);
    if (totals.count > 0)
        g_string_append_printf(phrase, " (%s full)", full_count);
    if (totals.count > 0 && !isnan(totals.time_ns))
        g_string_append_printf(phrase, " took %s%s", mark, duration);
    if (!isnan(totals.longest_pause_ns))
        g_string_append_printf(phrase, "; the longest pause was %s%s", mark, pause);
    return g_string_free(phrase, FALSE);
}

static void list_unavailable(const report *request) {
    const model *profile = request->profile;
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct figure *figure = figures; figure < figures + G_N_ELEMENTS(figures);
         figure++) {
        uint32_t i = 0;
        while (i < profile->gc_count && isnan(value_of(&profile->gcs[i], figure)))
            i++;
        if (i && i == profile->gc_count && !figure->is_of_cycles)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", figure->name);
    }
    if (names->len)
        report_hint(request, "Unavailable on this runtime: %s.", names->str);
}

static int print(const report *request) {
    const model *profile = request->profile;
    bool shows_cycles = has_cycles(profile);
    g_autoptr(text_table) table = table_new();
    table_column(table, "seq", COLUMN_ID, 0);
    table_column(table, "thread", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "start", COLUMN_TIME, 0);
    table_column(table, "kind", COLUMN_TEXT, 0);
    table_column(table, "cause", COLUMN_TEXT, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        table_column(table, figures[i].name, figures[i].format, figures[i].flags | COLUMN_IF_KNOWN);
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++) {
        table_number(table, (double)gc->seq);
        table_number(table, profile->thread_count > 1 && gc->thread != MODEL_NONE
                                ? gc->thread
                                : TABLE_UNAVAILABLE);
        table_number(table, (double)gc->start_ns);
        table_textf(table, "%s%s", gc->flags & VMS_GC_FULL ? "full" : "minor",
                    gc->flags & VMS_GC_HELPER ? ", helping" : "");
        table_text(table, gc->cause);
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            cell_estimate(table,
                          figures[i].is_of_cycles && !shows_cycles ? TABLE_UNAVAILABLE
                                                                   : value_of(gc, &figures[i]),
                          gc->flags & VMS_GC_ESTIMATED);
    }

    bool all_fit = !request->limit || profile->gc_count <= request->limit;
    g_autofree char *overview = phrase_collections(profile);
    g_autofree char *caption =
        g_strconcat(overview, all_fit || request->sort ? "." : ". The slowest come first.", NULL);
    int status = report_table(request, table, caption, all_fit ? NULL : "time");
    if (status == EXIT_SUCCESS && shows_cycles)
        report_hint(
            request,
            "A row is one cycle. Its time is that of all its pauses, and its pause the longest.");
    if (status == EXIT_SUCCESS)
        list_unavailable(request);
    return status;
}

const view gc_view = {"gc",
                      "Each collection",
                      print,
                      20,
                      .needs = VMS_RECORD_GC,
                      .unfiltered = "Collections",
                      .follows = FOLLOWS_THREAD | FOLLOWS_STRETCH};

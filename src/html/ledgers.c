/* A ledger is a table of allocations, waits, JIT events, live data or the durations of regions. Its
 * rows are added up by line and by scope, so that the page can filter them. Places for which there
 * is no room keep their figures in rows with no place. */
#include "analyze/growth.h"
#include "html/page.h"
#include "html/pieces.h"

enum { MOST_ROWS = 40000, MOST_CENSUSES = 200 };

typedef struct entry {
    const char *label;
    const char *tier; /* Of a compilation. */
    uint32_t function;
    uint32_t line;
    uint32_t cause_function;
    uint32_t cause_line;
    uint32_t jit_kind;
    uint32_t census; /* The fields above are its place. */
    uint32_t bucket;
    uint32_t in_startup;
    uint32_t scope;
    uint64_t count;
    uint64_t amount;
    uint64_t replaced;
} entry;

typedef struct place {
    entry key;
    double weight;
    uint32_t rows;
    bool kept;
} place;

typedef struct ledger {
    const char *name;
    const char *topic;
    const char *places;  /* What its places are called, for the sentence about those left out. */
    uint32_t increments; /* Bit n is set if increments of kind n refer to its records. */
    bool (*read)(const page *out, uint32_t record, entry *found); /* False to skip the record. */
} ledger;

static bool read_allocation(const page *out, uint32_t record, entry *found) {
    const model_allocation *from = &out->profile->allocations[record];
    *found = (entry){from->type,
                     .function = from->function,
                     from->line,
                     MODEL_NONE,
                     .scope = out->scopes[from->node],
                     from->count,
                     from->bytes,
                     from->replaced};
    return true;
}

static bool read_lock(const page *out, uint32_t record, entry *found) {
    const model_lock *from = &out->profile->locks[record];
    bool is_own = from->own_function != MODEL_NONE;
    *found = (entry){from->lock,
                     .function = is_own ? from->own_function : from->function,
                     is_own ? from->own_line : from->line,
                     MODEL_NONE,
                     .scope = out->scopes[from->node],
                     from->waits,
                     from->wait_ns,
                     MODEL_UNKNOWN};
    return true;
}

static bool read_jit_event(const page *out, uint32_t record, entry *found) {
    const model_jit_event *from = &out->profile->jit_events[record];
    *found = (entry){from->reason,         from->kind == VMS_JIT_COMPILED ? from->tier : NULL,
                     from->function,       from->line,
                     from->cause_function, from->cause_line,
                     from->kind + 1,       .scope = out->scopes[from->node],
                     from->count,          from->time_ns,
                     MODEL_UNKNOWN};
    return true;
}

static bool read_live(const page *out, uint32_t record, entry *found) {
    const model_live *from = &out->profile->live[record];
    *found = (entry){from->type,
                     .function = from->function,
                     from->line,
                     MODEL_NONE,
                     .census = from->census,
                     .in_startup = from->in_startup,
                     .scope = from->node == MODEL_NONE ? MODEL_NONE : out->scopes[from->node],
                     from->count,
                     from->bytes,
                     MODEL_UNKNOWN};
    return out->held_censuses[from->census];
}

static bool read_await(const page *out, uint32_t record, entry *found) {
    const model_await *from = &out->profile->awaits[record];
    blame at = blame_of_frame(out->profile, from->frame);
    *found = (entry){.function = at.function,
                     at.line,
                     at.callee,
                     .scope = out->scopes[out->profile->frames[from->frame].node],
                     from->waits,
                     from->time_ns,
                     MODEL_UNKNOWN};
    return true;
}

static bool read_duration(const page *out, uint32_t record, entry *found) {
    const model_duration *from = &out->profile->durations[record];
    *found = (entry){.function = from->region,
                     0,
                     MODEL_NONE,
                     .bucket = from->bucket,
                     .scope = out->scopes[from->node],
                     from->count,
                     from->time_ns,
                     MODEL_UNKNOWN};
    return true;
}

static void add_entry(entry *sums, const entry *part) {
    sums->count += part->count;
    sums->amount += part->amount;
    if (part->replaced != MODEL_UNKNOWN)
        sums->replaced = part->replaced + (sums->replaced == MODEL_UNKNOWN ? 0 : sums->replaced);
}

static uint32_t enter(row_set *entries, const entry *part) {
    entry key = *part;
    key.count = key.amount = 0;
    key.replaced = MODEL_UNKNOWN;
    entry *sums = rows_add(entries, &key);
    add_entry(sums, part);
    return rows_index(entries, sums);
}

static int heaviest_first(const void *left, const void *right) {
    double a = (*(place *const *)left)->weight, b = (*(place *const *)right)->weight;
    return (a < b) - (a > b);
}

/* Chooses the places that get rows. A place is kept in every census or in none, or else it would
 * seem to have grown from 0. JIT events weigh by their share of their own kind, so that a frequent
 * kind does not crowd the others out. */
static row_set choose_places(page *out, const ledger *about, const row_set *entries) {
    double jit_counts[VMS_JIT_GENERIC + 2] = {0};
    ROWS_EACH(const entry, each, entries)
    jit_counts[each->jit_kind] += (double)each->count;
    row_set places = KEYED_ROWS(place, key.jit_kind, NULL);
    ROWS_EACH(const entry, each, entries) {
        place *own = rows_add(&places, &(place){.key = *each});
        own->weight += each->jit_kind ? (double)each->count / MAX(jit_counts[each->jit_kind], 1)
                                      : (double)each->amount;
        own->rows++;
    }
    g_autoptr(GPtrArray) ranked = g_ptr_array_sized_new(places.count);
    ROWS_EACH(place, each, &places)
    g_ptr_array_add(ranked, each);
    g_ptr_array_sort(ranked, heaviest_first);
    uint32_t kept = 0;
    for (uint32_t rows = 0; kept < ranked->len && rows < MOST_ROWS; kept++) {
        place *next = ranked->pdata[kept];
        next->kept = true;
        rows += next->rows;
    }
    page_omit_rest(out, about->topic, kept, places.count, about->places);
    return places;
}

static void add_rows(page *out, const ledger *about, const row_set *entries) {
    json_t *rows = page_table(out, about->name,
                              "label fn line cause_fn cause_line kind census bucket startup scope "
                              "count amount replaced tier");
    ROWS_EACH(const entry, each, entries)
    json_array_append_new(
        rows,
        json_pack("[ooooo s? oooooooo]", page_text(each->label), page_function(out, each->function),
                  page_figure(each->line), page_function(out, each->cause_function),
                  page_figure(each->cause_line),
                  each->jit_kind ? model_jit_kind_name((vms_jit_kind)(each->jit_kind - 1)) : NULL,
                  page_figure(each->census), page_figure(each->bucket),
                  page_figure(each->in_startup),
                  each->scope == MODEL_NONE ? json_null() : page_figure(each->scope),
                  page_figure(each->count), page_figure(each->amount), page_figure(each->replaced),
                  page_text(each->tier)));
}

static void add_pieces(page *out, const ledger *about, const uint32_t *row_of_record) {
    const model *profile = out->profile;
    row_set pieces = ROWS(piece, NULL);
    for (uint32_t i = 0; i < profile->increment_count; i++) {
        const model_increment *each = &profile->increments[i];
        if (!((about->increments >> each->kind) & 1))
            continue;
        piece made = piece_of_increment(each);
        made.owner = row_of_record[each->record];
        bool replaced = each->kind == INCREMENT_REPLACED;
        made.values[replaced ? 2 : 0] = each->count;
        made.values[1] = replaced ? 0 : each->amount;
        rows_put(&pieces, &made);
    }
    json_object_set_new(
        json_object_get(out->json, "pieces"), about->name,
        pieces_pack(profile, &pieces, (const char *[]){"count", "amount", "replaced", NULL}));
}

static void add_ledger(page *out, const ledger *about, uint32_t record_count) {
    g_auto(row_set) all = KEYED_ROWS(entry, scope, NULL);
    g_autofree uint32_t *row_of_record = g_new(uint32_t, record_count);
    for (uint32_t i = 0; i < record_count; i++) {
        entry found;
        row_of_record[i] = about->read(out, i, &found) ? enter(&all, &found) : MODEL_NONE;
    }
    g_auto(row_set) places = choose_places(out, about, &all);
    g_auto(row_set) shown = KEYED_ROWS(entry, scope, NULL);
    g_autofree uint32_t *moved_to = g_new(uint32_t, all.count);
    for (uint32_t i = 0; i < all.count; i++) {
        entry each = *(entry *)rows_at(&all, i);
        if (!((place *)rows_find(&places, &(place){.key = each}))->kept) {
            each.label = "(left out)";
            each.function = each.cause_function = MODEL_NONE;
            each.line = each.cause_line = 0;
        }
        moved_to[i] = enter(&shown, &each);
    }
    for (uint32_t i = 0; i < record_count; i++)
        if (row_of_record[i] != MODEL_NONE)
            row_of_record[i] = moved_to[row_of_record[i]];
    add_rows(out, about, &shown);
    add_pieces(out, about, row_of_record);
}

/* Of very many censuses, the page holds those that it opens with, and others at even steps. */
static void add_censuses(page *out) {
    const model *profile = out->profile;
    bool *held = out->held_censuses = g_new0(bool, profile->census_count);
    g_autoptr(GArray) spans = growth_spans(profile, NULL, NULL);
    json_t *growth = page_array(out->json, "growth");
    for (guint i = 0; i < spans->len; i++) {
        growth_span span = g_array_index(spans, growth_span, i);
        bool has_before = span.before != MODEL_NONE;
        held[span.after] = held[has_before ? span.before : span.after] = true;
        json_array_append_new(growth, json_pack("{so so}", "before",
                                                has_before ? page_figure(span.before) : json_null(),
                                                "after", page_figure(span.after)));
    }
    json_t *list = page_array(out->json, "censuses");
    uint32_t step = 1 + profile->census_count / MOST_CENSUSES;
    for (uint32_t i = 0; i < profile->census_count; i++) {
        const model_census *census = &profile->censuses[i];
        held[i] |= census->in_metrics || i % step == 0;
        if (held[i])
            json_array_append_new(list,
                                  json_pack("{so so so ss sb sb}", "id", page_figure(i), "process",
                                            page_process(profile, census->process), "time_ns",
                                            page_figure(census->time_ns), "reason",
                                            model_census_reason_name(census->reason), "estimated",
                                            census->estimated, "inMetrics", census->in_metrics));
    }
    page_omit_rest(out, "memory", json_array_size(list), profile->census_count, "censuses");
}

void page_add_ledgers(page *out) {
    static const ledger allocations = {
        "allocations", "memory", "pairs of allocating line and type: the largest",
        1 << INCREMENT_ALLOCATION | 1 << INCREMENT_REPLACED, read_allocation};
    static const ledger locks = {"locks", "locks",
                                 "pairs of lock and waiting line: the longest to wait",
                                 1 << INCREMENT_LOCK, read_lock};
    static const ledger jit_events = {"jitEvents", "jit",
                                      "places with JIT events: the most frequent of each kind",
                                      1 << INCREMENT_JIT, read_jit_event};
    static const ledger live = {"live", "memory", "places with live data: the largest", 0,
                                read_live};
    static const ledger awaits = {"awaits", "regions", "lines that await: the longest to wait",
                                  1 << INCREMENT_AWAIT, read_await};
    static const ledger durations = {"durations", "regions",
                                     "regions' durations under its filter: the longest",
                                     1 << INCREMENT_DURATION, read_duration};
    add_censuses(out);
    add_ledger(out, &awaits, out->profile->await_count);
    add_ledger(out, &durations, out->profile->duration_count);
    add_ledger(out, &allocations, out->profile->allocation_count);
    add_ledger(out, &locks, out->profile->lock_count);
    add_ledger(out, &jit_events, out->profile->jit_event_count);
    add_ledger(out, &live, out->profile->live_count);
}

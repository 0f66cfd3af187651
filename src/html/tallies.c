/* Counters, histograms and freed objects, by process and over time. They have no thread or call
 * path, so that is all which the page's filter can choose them by. */
#include "html/page.h"
#include "html/pieces.h"

typedef struct tally_row {
    const char *label;
    uint64_t which; /* The counter's row, the bucket's lowest value, or the age. */
    model_increment_kind kind;
    uint32_t process;
} tally_row;

static const char *kind_name(model_increment_kind kind) {
    return kind == INCREMENT_COUNTER ? "counter" : kind == INCREMENT_BUCKET ? "bucket" : "free";
}

static json_t *json_of(const page *out, const tally_row *row) {
    return json_pack("[sooo]", kind_name(row->kind), page_text(row->label),
                     row->kind == INCREMENT_FREE ? page_text(model_age_name((vms__age)row->which))
                                                 : page_figure(row->which),
                     page_process(out->profile, row->process));
}

void page_add_tallies(page *out) {
    const model *profile = out->profile;
    g_auto(row_set) tallies = KEYED_ROWS(tally_row, process, NULL);
    row_set pieces = ROWS(piece, NULL);
    for (uint32_t i = 0; i < profile->increment_count; i++) {
        const model_increment *each = &profile->increments[i];
        if (each->kind < INCREMENT_COUNTER || !each->count)
            continue;
        tally_row key = {each->label, each->kind == INCREMENT_BUCKET ? each->amount : each->record,
                         each->kind, each->frame};
        piece made = piece_of_increment(each);
        made.owner = rows_index(&tallies, rows_add(&tallies, &key));
        made.values[0] = each->count;
        made.values[1] = each->kind == INCREMENT_FREE ? each->amount : 0;
        rows_put(&pieces, &made);
    }
    json_t *rows = page_table(out, "tallies", "kind label which process");
    ROWS_EACH(const tally_row, row, &tallies)
    json_array_append_new(rows, json_of(out, row));
    json_object_set_new(json_object_get(out->json, "pieces"), "tallies",
                        pieces_pack(profile, &pieces, (const char *[]){"count", "bytes", NULL}));
}

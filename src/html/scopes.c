/* A scope is a thread with the regions that it was in: all that the page's filter needs to know of
 * a call path. Scope n, for each thread n, is that thread outside any region. */
#include "html/page.h"
#include "read/rows.h"

typedef struct inner_scope {
    uint32_t outer;
    uint32_t region;
} inner_scope;

void page_add_scopes(page *out) {
    const model *profile = out->profile;
    json_t *scopes = page_array(out->json, "scopes");
    for (uint32_t i = 0; i < profile->thread_count; i++)
        json_array_append_new(scopes, json_pack("{so so}", "process",
                                                page_process(profile, profile->threads[i].process),
                                                "thread", page_thread(profile, i)));
    g_auto(row_set) inner = KEYED_ROWS(inner_scope, region, NULL);
    out->scopes = g_new(uint32_t, profile->node_count);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        uint32_t *scope = &out->scopes[n];
        *scope = node->parent == MODEL_NONE ? node->thread : out->scopes[node->parent];
        if (profile->functions[node->function].kind == VMS_KIND_REGION && !node->recursive)
            *scope = profile->thread_count +
                     rows_index(&inner, rows_add(&inner, &(inner_scope){*scope, node->function}));
    }
    ROWS_EACH(const inner_scope, each, &inner)
    json_array_append_new(scopes, json_pack("{so so}", "outer", page_figure(each->outer), "region",
                                            page_function(out, each->region)));
}

/* Gives each site its four most frequent observations, and its state. */
#include "read/build.h"

static int by_count_falling(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const draft_seen *)b)->count, ((const draft_seen *)a)->count);
}

static vms_site_state state_of(const model_site *site) {
    if (!site->observations)
        return VMS_SITE_EMPTY;
    bool skewed = site->seen[0].count >= site->observations - site->observations / 4;
    if (site->other)
        return skewed ? VMS_SITE_SKEWED_MEGAMORPHIC : VMS_SITE_MEGAMORPHIC;
    if (site->seen_count == 1)
        return VMS_SITE_MONOMORPHIC;
    return skewed ? VMS_SITE_SKEWED_POLYMORPHIC : VMS_SITE_POLYMORPHIC;
}

/* A site belongs to no node, so a filter keeps it if it keeps its function. */
static bool is_kept(const draft_profile *draft, const selection *chosen, uint32_t function) {
    const draft_function *owner = draft_function_at(draft, function);
    const model_function *functions = draft->model_functions.data;
    if (owner->in_model != MODEL_NONE && functions[owner->in_model].in_tree)
        return true;
    return !chosen->narrowed && !(chosen->hide_library && owner->library);
}

void build_sites(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    uint32_t count;
    profile->sites = rows_steal(&draft->sites, &count);
    rows_sort(&draft->seen, by_count_falling);
    ROWS_EACH(const draft_seen, seen, &draft->seen) {
        model_site *site = &profile->sites[seen->site];
        if (site->seen_count < VMS_SITE_WIDTH && is_kept(draft, chosen, site->function))
            site->seen[site->seen_count++] = (model_seen){
                .name = site->is_target ? draft_function_at(draft, seen->target)->name : seen->name,
                .target = draft_keep_function(draft, seen->target),
                .shape = seen->shape,
                .flags = seen->flags,
                .count = seen->count};
    }
    for (uint32_t i = 0; i < count; i++) {
        model_site site = profile->sites[i];
        if (!is_kept(draft, chosen, site.function))
            continue;
        site.function = draft_keep_function(draft, site.function);
        site.other = site.observations;
        for (uint32_t seen = 0; seen < site.seen_count; seen++)
            site.other -= site.seen[seen].count;
        site.state = state_of(&site);
        profile->sites[profile->site_count++] = site;
    }
}

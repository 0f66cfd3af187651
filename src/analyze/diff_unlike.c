#include "analyze/diff_unlike.h"

#include "analyze/overview.h"

static void remark_on_features(GPtrArray *remarks, const model *having, const model *lacking) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (vms_features flag = 1; flag & VMS_RECORD_ALL; flag <<= 1)
        if (having->features & ~lacking->features & flag)
            g_string_append_printf(names, "%s%s", names->len ? "," : "", model_feature_name(flag));
    if (names->len)
        g_ptr_array_add(
            remarks, g_strdup_printf("only %s was made with --record %s, which changes times too",
                                     having->path, names->str));
}

/* Remarks on stretches of different lengths. A service does more in a longer one, without having
 * changed. */
static void remark_on_lengths(GPtrArray *remarks, const model *old, const model *new) {
    double before = (double)overview_recorded_ns(old) / 1e9;
    double after = (double)overview_recorded_ns(new) / 1e9;
    if (MAX(before, after) > 1.05 * MIN(before, after))
        g_ptr_array_add(remarks, g_strdup_printf("the stretches hold %.1f s and %.1f s of "
                                                 "recording, so their totals differ for that alone",
                                                 before, after));
}

GPtrArray *diff_unlikeness(const model *old_profile, const model *new_profile,
                           const diff_options *options) {
    GPtrArray *remarks = g_ptr_array_new_with_free_func(g_free);
    if (old_profile->on_clock && new_profile->on_clock)
        remark_on_lengths(remarks, old_profile, new_profile);
    else if (old_profile->run_count != new_profile->run_count && !options->per_run)
        g_ptr_array_add(
            remarks,
            g_strdup_printf("the profiles hold %u and %u runs; --per-run compares their means",
                            old_profile->run_count, new_profile->run_count));
    const model *const profiles[] = {old_profile, new_profile};
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        remark_on_features(remarks, profiles[i], profiles[1 - i]);
        for (uint32_t loss = 0; loss < profiles[i]->loss_count; loss++)
            g_ptr_array_add(remarks,
                            g_strdup_printf("%s lacks %" G_GUINT64_FORMAT " %s", profiles[i]->path,
                                            profiles[i]->losses[loss].count,
                                            profiles[i]->losses[loss].what));
    }
    return remarks;
}

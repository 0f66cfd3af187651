/* The union of stretches of time. Add them all, close it, and then ask. */
#ifndef VMSCOPE_ANALYZE_COVERAGE_H
#define VMSCOPE_ANALYZE_COVERAGE_H

#include <glib.h>
#include <stdint.h>

/* Stretches with different keys, such as their processes, are kept apart. */
typedef GArray coverage;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(coverage, g_array_unref)

coverage *coverage_new(void);
void coverage_add(coverage *self, uint32_t key, uint64_t start_ns, uint64_t end_ns);
void coverage_close(coverage *self);

/* How much of the time between two moments is covered, from 0 to 1. */
double coverage_part(const coverage *self, uint32_t key, uint64_t start_ns, uint64_t end_ns);

/* Where the covered stretch around a moment begins; the moment itself if it is not covered. */
uint64_t coverage_start(const coverage *self, uint32_t key, uint64_t moment_ns);

#endif

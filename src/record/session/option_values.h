/* The kinds of value that options take. Each parser is false for text that is not such a value. */
#ifndef VMSCOPE_RECORD_SESSION_OPTION_VALUES_H
#define VMSCOPE_RECORD_SESSION_OPTION_VALUES_H

#include <stdbool.h>
#include <stdint.h>

bool vms__parse_count(const char *text, uint64_t *value);
bool vms__parse_bytes(const char *text, uint64_t *value);
bool vms__parse_seconds(const char *text, uint64_t *ns);
bool vms__parse_switch(const char *text, uint64_t *value);
bool vms__parse_clock(const char *text, uint64_t *is_exact);
bool vms__parse_signal(const char *text, uint64_t *number);
bool vms__parse_features(const char *text, uint64_t *features);

#endif

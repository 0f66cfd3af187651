/* The patterns that users give, which must mean the same when recording and when reading. */
#ifndef VMSCOPE_FORMAT_PATTERN_H
#define VMSCOPE_FORMAT_PATTERN_H

#include <stdbool.h>

/* True if `pattern` is `text`, or a glob for it. A backslash is an ordinary character. */
bool vms__text_matches(const char *pattern, const char *text);

/* True if `pattern` matches the function's name, its file or file:line. Any tail of the path will
 * do, such as "parser.lua" or "luacheck/parser.lua". `name` and `file` may be NULL. */
bool vms__function_matches(const char *pattern, const char *name, const char *file, unsigned line);

#endif

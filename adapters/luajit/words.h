/* LuaJIT's words for the numbers that it reports. They come from its module jit.vmdef. */
#ifndef VMJ_WORDS_H
#define VMJ_WORDS_H

#include <lua.h>
#include <stdbool.h>

typedef enum vmj_vocabulary {
    VMJ_BUILTIN_NAMES,
    VMJ_ABORT_REASONS, /* Each may hold one %d or %s. */
    VMJ_BYTECODE_NAMES,
    VMJ_IR_NAMES,
    VMJ_VOCABULARY_COUNT
} vmj_vocabulary;

/* Loads them in `scratch`, so that the program's state gains no module. They are looked for in
 * LuaJIT's default folders, then along `path`, which may be NULL. */
bool vmj_words_load(lua_State *scratch, const char *path);

/* "" if there is none. The text lasts as long as the process. */
const char *vmj_word(vmj_vocabulary vocabulary, unsigned number);

#endif

#include "words.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 256 };

static _Atomic(char *) words[VMJ_VOCABULARY_COUNT][MAX_WORDS];

/* Relative folders are left out: they could hold code that the program would never have run. The
 * module of another LuaJIT has other numbers. */
static const char reader[] =
    "local late, vmdef = tonumber(tostring(os.clock):match('#(%d+)'))\n"
    "for template in (';' .. package.path .. ';' .. (... or '')):gmatch(';(/[^;]*)') do\n"
    "    local found, module = pcall(dofile, (template:gsub('%?', 'jit/vmdef')))\n"
    "    if found and module.ffnames[late] == 'os.clock' then vmdef = module break end\n"
    "end\n"
    "local function split(names)\n"
    "    local list, number = {}, 0\n"
    "    for name in names:gmatch('......') do\n"
    "        list[number], number = name:match('%S+'), number + 1\n"
    "    end\n"
    "    return list\n"
    "end\n"
    "local builtins = {}\n"
    "for number, name in pairs(vmdef.ffnames) do\n"
    "    builtins[number] = name:gsub('^io%.method%.', 'file:')\n"
    "        :gsub('wrap_aux$', 'wrap function'):gsub('_aux$', ' iterator')\n"
    "end\n"
    "return builtins, vmdef.traceerr, split(vmdef.bcnames), split(vmdef.irnames)\n";

bool vmj_words_load(lua_State *scratch, const char *path) {
    lua_settop(scratch, 0);
    if (luaL_loadstring(scratch, reader) != 0)
        return false;
    lua_pushstring(scratch, path);
    if (lua_pcall(scratch, 1, VMJ_VOCABULARY_COUNT, 0) != 0)
        return false;
    for (int vocabulary = 0; vocabulary < VMJ_VOCABULARY_COUNT; vocabulary++) {
        for (int i = 0; i < MAX_WORDS && lua_istable(scratch, vocabulary + 1); i++) {
            lua_rawgeti(scratch, vocabulary + 1, i);
            if (lua_isstring(scratch, -1))
                words[vocabulary][i] = strdup(lua_tostring(scratch, -1));
            lua_pop(scratch, 1);
        }
    }
    return true;
}

const char *vmj_word(vmj_vocabulary vocabulary, unsigned number) {
    const char *word = number < MAX_WORDS ? words[vocabulary][number] : NULL;
    return word ? word : "";
}

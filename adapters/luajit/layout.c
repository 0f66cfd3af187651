#include "layout.h"

#include <lauxlib.h>
#include <string.h>
#include <vmscope/walks.h>

enum { SEARCHED_WORDS = 512, C_FRAME_WORDS = 32 };

struct vmj_layout vmj_layout;

static uintptr_t word_at(const void *start, size_t index) {
    uintptr_t word;
    return vms_read(&word, (const uintptr_t *)start + index, sizeof word) ? word : 0;
}

bool vmj_read_main(const vmj_global *global, vmj_coroutine *copy) {
    return vms_read(copy, (const void *)word_at((const void *)&global->main, 0), sizeof *copy) &&
           copy->type == VMJ_COROUTINE && copy->global == global;
}

bool vmj_read_outermost(vmj_global *global, vmj_coroutine *copy) {
    if (!vmj_read_main(global, copy))
        return false;
    const void *running = (const void *)&vmj_execution_of(global)->running;
    return copy->c_frame || (vms_read(copy, (const void *)word_at(running, 0), sizeof *copy) &&
                             copy->type == VMJ_COROUTINE && copy->global == global);
}

static void idle_hook(lua_State *L, lua_Debug *event) { (void)L, (void)event; }

static bool global_fits(lua_State *L) {
    const vmj_coroutine *main = vmj_coroutine_of(L);
    vmj_global global;
    if (main->type != VMJ_COROUTINE || !vms_read(&global, main->global, sizeof global))
        return false;
    uint64_t heap_bytes = (uint64_t)lua_gc(L, LUA_GCCOUNT, 0) * 1024 + lua_gc(L, LUA_GCCOUNTB, 0);
    return global.main == main && global.heap_bytes == heap_bytes &&
           global.empty_string.type == VMJ_STRING && main->top - main->base == lua_gettop(L);
}

static bool find_execution(lua_State *L) {
    enum { MARKER = 0x5eed };
    const vmj_coroutine *running = vmj_coroutine_of(L);
    uintptr_t *words = (uintptr_t *)running->global;
    lua_sethook(L, idle_hook, LUA_MASKCOUNT, MARKER);
    size_t at = sizeof(vmj_global) / sizeof *words;
    while (at < SEARCHED_WORDS && words[at] != (uintptr_t)idle_hook)
        at++;
    vmj_layout.execution_offset = at * sizeof *words - offsetof(vmj_execution, hook);
    const vmj_execution *execution = vmj_execution_of(running->global);
    bool fits = at < SEARCHED_WORDS && execution->hook_count == MARKER &&
                execution->running == running && !execution->trace_base &&
                running->global->hook_flags == LUA_MASKCOUNT &&
                running->global->activity == VMJ_IN_C;
    lua_sethook(L, NULL, 0, 0);
    return fits;
}

static bool function_fits(lua_State *L, int index) {
    const vmj_function *function = lua_topointer(L, index);
    const vmj_prototype *prototype = vmj_prototype_of(function);
    lua_Debug info;
    lua_pushvalue(L, index);
    lua_getinfo(L, ">S", &info);
    return function->builtin == VMJ_LUA_FUNCTION && prototype->type == VMJ_PROTOTYPE &&
           (const char *)(prototype->source + 1) == info.source &&
           prototype->source->length == strlen(info.source) &&
           prototype->first_line == info.linedefined &&
           prototype->first_line + prototype->line_count == info.lastlinedefined;
}

/* Called from the function that is its first argument. The C frame holds the last position in
 * bytecode at which the interpreter needed help, such as to make a table. */
static bool find_saved_pc(lua_State *L) {
    const vmj_coroutine *running = vmj_coroutine_of(L);
    const vmj_prototype *caller = vmj_prototype_of(lua_topointer(L, 1));
    const vmj_instruction *link = vmj_pointer(running->base[-1]);
    if (!vmj_holds(running->base[-2], VMJ_FUNCTION) || link <= vmj_code_of(caller) ||
        link >= vmj_code_of(caller) + caller->code_size)
        return false;
    const uintptr_t *c_frame = (const uintptr_t *)vmj_c_frame_of(running);
    for (size_t i = 0; i < C_FRAME_WORDS; i++) {
        uintptr_t word = word_at(c_frame, i);
        if (word > (uintptr_t)vmj_code_of(caller) && word < (uintptr_t)link) {
            vmj_layout.saved_pc_index = i;
            return true;
        }
    }
    return false;
}

/* `loop` has been run for long enough to be compiled, if anything can be. */
static bool find_traces(const vmj_global *global, const vmj_prototype *loop) {
    const vmj_object *object = global->objects;
    while (object && object->type != VMJ_TRACE)
        object = object->next;
    const vmj_trace *trace = (const vmj_trace *)object;
    if (!trace)
        return true;
    if (trace->prototype != loop || trace->number != 1 || trace->link != 1)
        return false;
    for (size_t at = vmj_layout.execution_offset / sizeof(void *); at < SEARCHED_WORDS; at++) {
        const void *array = (const void *)((const uintptr_t *)global)[at];
        if ((uintptr_t)array >> 16 && !word_at(array, 0) && word_at(array, 1) == (uintptr_t)trace) {
            vmj_layout.traces_offset = at * sizeof(void *);
            vmj_layout.op_for_loop = vmj_op(trace->start_instruction);
            return true;
        }
    }
    return false;
}

static uint8_t builtin_at(lua_State *L, int index) {
    return ((const vmj_function *)lua_topointer(L, index))->builtin;
}

static size_t code_offset_at(lua_State *L, int index) {
    const vmj_function *function = lua_topointer(L, index);
    return (uintptr_t)function->code - (uintptr_t)vmj_coroutine_of(L)->global;
}

static int inspect(lua_State *L) {
    enum {
        CALLER = 1,
        LOOP,
        FRESH,
        PCALL,
        XPCALL,
        RESUME,
        WRAPPED,
        CREATE,
        WRAP,
        YIELD,
        FOR_LOOP_TO_JUMP = 9,
        C_HEADER = 6
    };
    bool fits = find_execution(L) && function_fits(L, CALLER) && find_saved_pc(L) &&
                code_offset_at(L, CREATE) ==
                    vmj_layout.execution_offset + offsetof(vmj_execution, c_function_code) &&
                find_traces(vmj_coroutine_of(L)->global, vmj_prototype_of(lua_topointer(L, LOOP)));
    if (fits) {
        vmj_layout.op_function = vmj_op(*((const vmj_function *)lua_topointer(L, FRESH))->code);
        vmj_layout.op_c_function = vmj_layout.op_function + C_HEADER;
        vmj_layout.op_jump = vmj_layout.op_for_loop + FOR_LOOP_TO_JUMP;
        vmj_layout.builtin_pcall = builtin_at(L, PCALL);
        vmj_layout.builtin_xpcall = builtin_at(L, XPCALL);
        vmj_layout.builtin_resume = builtin_at(L, RESUME);
        vmj_layout.builtin_wrapped = builtin_at(L, WRAPPED);
        vmj_layout.builtin_create = builtin_at(L, CREATE);
        vmj_layout.builtin_wrap = builtin_at(L, WRAP);
        vmj_layout.builtin_yield = builtin_at(L, YIELD);
        vmj_layout.resume_offset = code_offset_at(L, RESUME);
        vmj_layout.wrapped_offset = code_offset_at(L, WRAPPED);
        vmj_layout.yield_offset = code_offset_at(L, YIELD);
    }
    lua_pushboolean(L, fits);
    return 1;
}

static int note_stack_of_event(lua_State *L) {
    vmj_layout.events_share_stack = vmj_coroutine_of(L) == vmj_coroutine_of(L)->global->main;
    return 0;
}

bool vmj_layout_check(lua_State *scratch) {
    static const char program[] =
        "local inspect, note = ...\n"
        "if pcall(jit.attach, note, 'bc') then loadstring('') jit.attach(note) end\n"
        "local function loop() for _ = 1, 100 do end end\n"
        "local function caller(wrapped)\n"
        "    local _ = {}\n"
        "    return (inspect(caller, loop, function() end, pcall, xpcall,\n"
        "                    coroutine.resume, wrapped, coroutine.create, coroutine.wrap,\n"
        "                    coroutine.yield))\n"
        "end\n"
        "loop()\n"
        "return caller(coroutine.wrap(loop))\n";
    if (sizeof(void *) != sizeof(vmj_value) || !global_fits(scratch) ||
        luaL_loadstring(scratch, program) != 0)
        return false;
    vmj_layout.main_in_page = (uintptr_t)scratch % VMJ_PAGE_BYTES;
    vmj_layout.global_after_main =
        (uintptr_t)vmj_coroutine_of(scratch)->global - (uintptr_t)scratch;
    lua_pushcfunction(scratch, inspect);
    lua_pushcfunction(scratch, note_stack_of_event);
    return lua_pcall(scratch, 2, 1, 0) == 0 && lua_toboolean(scratch, -1);
}

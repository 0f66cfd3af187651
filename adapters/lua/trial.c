#include "trial.h"

#include "allocator.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/walks.h>

enum { MAX_BLOCKS = 512, HOOK_MASK = LUA_MASKCALL | LUA_MASKCOUNT, HOOK_PERIOD = 123456 };

/* The checks know these lines. Tables and closures alternate with no call between them, so that the
 * VM has no reason to save its position. */
static const char program[] = "local inspect = ...\n"
                              "local function subject(a, b, c)\n"
                              "  local t1 = {}\n"
                              "  local f1 = function() return a end\n"
                              "  local t2 = {}\n"
                              "  local f2 = function() return b end\n"
                              "  local t3 = {}\n"
                              "  local f3 = function() return c end\n"
                              "  inspect(t1, f1, t2, f2, t3, f3)\n"
                              "  return inspect()\n"
                              "end\n"
                              "subject(1, 2, 3)\n"
                              "return subject\n";
enum { SUBJECT_LINE = 2, FIRST_OBJECT_LINE = 3, INSPECTING_LINE = 9, SUBJECT_LAST_LINE = 11 };

typedef struct trial {
    vml_state state; /* First, so that the allocator's data is also the trial. */
    vml_block blocks[MAX_BLOCKS];
    size_t block_count;
    const vm_proto *subject;
    vml_site sites[6];
    bool frames_match, hook_matches;
} trial;

static vml_block *block_holding(trial *t, const void *pointer, size_t bytes) {
    for (size_t i = 0; i < t->block_count; i++) {
        uintptr_t offset = (uintptr_t)pointer - (uintptr_t)t->blocks[i].address;
        if (offset < t->blocks[i].bytes && bytes <= t->blocks[i].bytes - offset)
            return &t->blocks[i];
    }
    return NULL;
}

/* A wrong layout gives wild pointers, so none is followed unless it is inside one of Lua's blocks.
 */
#define READABLE(t, pointer) (block_holding(t, pointer, sizeof *(pointer)) != NULL)

static void *allocate_and_log(void *data, void *address, size_t old_bytes, size_t bytes) {
    trial *t = data;
    vml_block *old = address ? block_holding(t, address, old_bytes) : NULL;
    if (old)
        old->bytes = 0;
    if (!bytes) {
        free(address);
        return NULL;
    }
    address = realloc(address, bytes);
    if (address && t->block_count < MAX_BLOCKS) {
        vml_block *block = &t->blocks[t->block_count++];
        *block = (vml_block){.address = address, .bytes = bytes};
        vml_origin_copy_stack(block, t->state.c_stack);
    }
    return address;
}

static trial *trial_of(lua_State *L) {
    void *data;
    lua_getallocf(L, &data);
    return data;
}

static void check_hook(lua_State *L, lua_Debug *event) {
    (void)event;
    trial_of(L)->hook_matches = vm_of(L)->allows_hooks == 0;
}

static bool thread_matches(trial *t, lua_State *L) {
    const vm_thread *thread = vm_of(L);
    return READABLE(t, thread) && thread->hook == check_hook && thread->hook_mask == HOOK_MASK &&
           thread->hook_period == HOOK_PERIOD && thread->hook_countdown <= HOOK_PERIOD &&
           thread->hook_countdown > HOOK_PERIOD / 2 && thread->allows_hooks == 1 &&
           READABLE(t, thread->global) && thread->global->allocate == vml_allocate &&
           thread->global->allocator_data == t && READABLE(t, thread->call) && vm_has_frames(L) &&
           thread->error_jump && !block_holding(t, thread->error_jump, 1);
}

/* The frame at `level`, if its function is the one that the public API gives. */
static vm_call *matching_call(trial *t, lua_State *L, int level, lua_Debug *frame) {
    if (!lua_getstack(L, level, frame) || !lua_getinfo(L, "Slf", frame))
        return NULL;
    const void *closure = lua_topointer(L, -1);
    bool native = lua_iscfunction(L, -1);
    lua_pop(L, 1);
    vm_call *call = vm_call_at(L, (uintptr_t)frame->i_ci);
    if (!READABLE(t, call) || !READABLE(t, call->function) || call->function->pointer != closure ||
        block_holding(t, call->function, 1) != block_holding(t, vm_of(L)->stack, 1) ||
        vm_function(L, call) != call->function || vm_is_script(call->function) == native)
        return NULL;
#if LUA_VERSION_NUM > 501
    if (vm_call_is_script(call) == native || (call->status & VM_CALL_SPARE_BIT))
        return NULL;
#endif
#if LUA_VERSION_NUM >= 504
    if (!native && call->trap != 1)
        return NULL;
#endif
    return call;
}

static bool proto_matches(trial *t, const vm_proto *proto, const lua_Debug *frame) {
    size_t length;
    return READABLE(t, proto) && proto->tag == VM_TAG_PROTO && proto->line == SUBJECT_LINE &&
           proto->last_line == SUBJECT_LAST_LINE && proto->parameters == 3 &&
           block_holding(t, proto->code, (size_t)proto->code_count * sizeof *proto->code) &&
           proto->line_count == proto->code_count &&
           block_holding(t, proto->lines, (size_t)proto->line_count * sizeof *proto->lines) &&
#if LUA_VERSION_NUM >= 504
           proto->anchor_count == 0 &&
#endif
           proto->child_count == 3 && READABLE(t, proto->children) &&
           READABLE(t, proto->children[0]) && proto->children[0]->line == FIRST_OBJECT_LINE + 1 &&
           READABLE(t, proto->source) && vm_text(proto->source, &length) == frame->source &&
           length == strlen(frame->source);
}

static bool has_opcode(const vm_proto *proto, int opcode) {
    for (int i = 0; i < proto->code_count; i++)
        if (vm_opcode(proto->code[i]) == opcode)
            return true;
    return false;
}

static int inspect(lua_State *L);

static bool frames_match(trial *t, lua_State *L) {
    lua_Debug own, caller;
    if (!thread_matches(t, L))
        return false;
    vm_call *native = matching_call(t, L, 0, &own), *script = matching_call(t, L, 1, &caller);
    if (!native || !script || vm_of(L)->call != native || vm_code(native->function) != inspect ||
        vm_of(L)->top != native->function + 1 + lua_gettop(L))
        return false;
#if LUA_VERSION_NUM > 501
    if (native->previous != script)
        return false;
#endif
    const vm_proto *proto = t->subject = vm_code(script->function);
    const vm_instruction *pc = *vm_saved_pc(L, script) - 1;
    return proto_matches(t, proto, &caller) && vm_line(proto, pc) == INSPECTING_LINE &&
           vm_opcode(*pc) == VM_OP_CALL && vm_operand_b(*pc) == lua_gettop(L) + 1 &&
           has_opcode(proto, VM_OP_TAILCALL);
}

static int inspect(lua_State *L) {
    trial *t = trial_of(L);
    if (!lua_gettop(L))
        return 0;
    t->frames_match = frames_match(t, L);
    for (int i = 0; i < lua_gettop(L); i++)
        t->sites[i] = (vml_site){block_holding(t, lua_topointer(L, i + 1), 1), lua_type(L, i + 1),
                                 FIRST_OBJECT_LINE + i};
    return 0;
}

#if LUA_VERSION_NUM >= 504
#define COLLECT(L, what) lua_gc(L, what, 0, 0, 0)
#else
#define COLLECT(L, what) lua_gc(L, what, 0)
#endif

static bool collector_matches(lua_State *L) {
    const vm_global *g = vm_of(L)->global;
    bool matches = !vm_gc_running(g);
    COLLECT(L, LUA_GCRESTART);
    uint8_t white = g->white;
    COLLECT(L, LUA_GCCOLLECT);
    matches = matches && vm_gc_running(g) && g->white != white && g->phase == VM_GC_PAUSE &&
              !vm_gc_generational(g) && !vm_gc_due(g, 0) && vm_gc_due(g, 1 << 24) &&
              vm_heap_bytes(g) == COLLECT(L, LUA_GCCOUNT) * 1024 + COLLECT(L, LUA_GCCOUNTB);
    lua_newtable(L);
    matches = matches && (const void *)g->objects == lua_topointer(L, -1);
#if LUA_VERSION_NUM >= 504
    COLLECT(L, LUA_GCGEN);
    matches = matches && vm_gc_generational(g) && vm_gc_between_cycles(g);
#endif
    return matches;
}

#if LUA_VERSION_NUM == 501
/* Gives each logged block the type of the object that it turned out to hold. */
static void learn_types(trial *t, lua_State *L) {
    static const char dumped[] = "local a return function() return a end";
    lua_newuserdata(L, 1);
    lua_pushcclosure(L, inspect, 1);
    luaL_loadstring(L, dumped);
    lua_call(L, 0, 1);
    for (const vm_object *object = vm_of(L)->global->objects; object; object = object->next) {
        vml_block *block = block_holding(t, object, sizeof *object);
        if (!block)
            return;
        block->tag = object == (const void *)L ? -1 : object->tag;
    }
    for (size_t i = 0; i < t->block_count; i++) {
        vml_block *block = &t->blocks[i];
        const vm_string *string = block->address;
        if (block->bytes > sizeof *string && string->tag == LUA_TSTRING &&
            string->length == block->bytes - sizeof *string - 1)
            block->tag = LUA_TSTRING;
    }
    vml_origins_learn_types(&vml_facts.origins, t->blocks, t->block_count);
}
#endif

static int examine(lua_State *L) {
    trial *t = trial_of(L);
    COLLECT(L, LUA_GCSTOP);
    lua_State *idle = lua_newthread(L);
    const vml_block *coroutine = block_holding(t, idle, 1);
    vml_facts.coroutine_bytes = coroutine ? coroutine->bytes : 0;

    const char *public_only = getenv("VMSCOPE_LUA_PUBLIC_API");
    if ((public_only && strcmp(public_only, "1") == 0) || luaL_loadstring(L, program) != 0)
        return 0;
    lua_pushcfunction(L, inspect);
    lua_sethook(L, check_hook, HOOK_MASK, HOOK_PERIOD);
    lua_call(L, 1, 1);
    lua_sethook(L, NULL, 0, 0);
    if (!t->frames_match || !t->hook_matches || vm_has_frames(idle) || vm_error_jump(idle))
        return 0;
    vml_facts.first_block_bytes = block_holding(t, L, 1)->bytes;
    vml_facts.main_to_global = (char *)vm_of(L)->global - (char *)L;
    size_t proto_bytes = block_holding(t, t->subject, 1)->bytes;
    vml_origins_learn_lines(&vml_facts.origins, t->subject, t->sites, 6);
#if LUA_VERSION_NUM == 501
    learn_types(t, L);
#endif
    /* Walks need the system call for safe reads, which a sandbox or an emulator may refuse. */
    vml_facts.direct = collector_matches(L) && vms_read(&(char){0}, program, 1);
    vml_facts.proto_bytes = vml_facts.direct ? proto_bytes : 0;
    return 0;
}

static void run_once(void) {
    trial *t = calloc(1, sizeof *t);
    if (!t)
        return;
    t->state.inner_allocate = allocate_and_log;
    t->state.inner_data = t;
    t->state.follows_blocks = true;
#if LUA_VERSION_NUM >= 505
    lua_State *L = lua_newstate(vml_allocate, t, 0);
#else
    lua_State *L = lua_newstate(vml_allocate, t);
#endif
    if (L) {
        lua_pushcfunction(L, examine);
        lua_pcall(L, 0, 0, 0);
        lua_close(L);
    }
    free(t);
}

void vml_trial_run(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, run_once);
}

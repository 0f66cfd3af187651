/* Nothing is kept for each coroutine, since one may be freed or copied while its hook is borrowed.
 * Each hook that a program uses gets a stand-in of its own for good, and the coroutine's mask holds
 * the program's beside the borrower's. */
#include "borrowing.h"

#include "frames.h"
#include "own_hooks.h"
#include "stack_limit.h"

/* Lua ignores the upper bits. They say which of the lower ones were not the program's. */
enum { ADDED_CALL = 1 << 4, ADDED_RETURN = 1 << 5, ADDED_COUNT = 1 << 7, STAND_INS = 8 };

static const int added_bits[][2] = {
    {LUA_MASKCALL, ADDED_CALL}, {LUA_MASKRET, ADDED_RETURN}, {LUA_MASKCOUNT, ADDED_COUNT}};

/* The first is for a coroutine with no hook. */
static _Atomic(lua_Hook) lenders[STAND_INS];

static void stand_in(lua_State *L, lua_Debug *event) {
    vml_give_hook_back(L);
    lua_Hook lender = lua_gethook(L);
    bool is_wanted = lender && (lua_gethookmask(L) & vml_mask_of(event));
    vml_own_hooks.borrowed(L, event);
    if (is_wanted)
        lender(L, event);
}

#define STAND_IN(n)                                                                                \
    static void stand_in_##n(lua_State *L, lua_Debug *event) { stand_in(L, event); }
STAND_IN(0)
STAND_IN(1)
STAND_IN(2)
STAND_IN(3)
STAND_IN(4)
STAND_IN(5)
STAND_IN(6)
STAND_IN(7)

static const lua_Hook stand_ins[STAND_INS] = {stand_in_0, stand_in_1, stand_in_2, stand_in_3,
                                              stand_in_4, stand_in_5, stand_in_6, stand_in_7};

static int number_of(lua_Hook hook) {
    int number = STAND_INS - 1;
    while (number >= 0 && stand_ins[number] != hook)
        number--;
    return number;
}

static lua_Hook stand_in_for(lua_Hook lender) {
    for (int number = 1; lender && number < STAND_INS; number++) {
        lua_Hook known = NULL;
        if (atomic_compare_exchange_strong(&lenders[number], &known, lender) || known == lender)
            return stand_ins[number];
    }
    return lender ? NULL : stand_ins[0];
}

/* `seen` is the coroutine, or a copy of it. A hook that is running may read its mask, or set itself
 * again. */
static bool borrow(lua_State *L, const vm_thread *seen, int events) {
    lua_Hook lender = seen->hook;
    __typeof__(vm_of(L)->hook_mask) old_mask = seen->hook_mask, mask = old_mask;
    /* Only a stand-in has added bits, except while the hook is halfway between two owners. */
    bool is_borrowed = number_of(lender) >= 0;
    if (!seen->allows_hooks || vml_hook_is_own(lender) ||
        is_borrowed != !!(mask & (ADDED_CALL | ADDED_RETURN | ADDED_COUNT)))
        return false;
    for (size_t i = 0; i < sizeof added_bits / sizeof *added_bits; i++)
        if (events & ~mask & added_bits[i][0])
            mask |= added_bits[i][0] | added_bits[i][1];
    lua_Hook hook = is_borrowed ? lender : stand_in_for(lender);
    return hook && SWAP_IF_SAME(vm_of(L)->hook, lender, hook) &&
           SWAP_IF_SAME(vm_of(L)->hook_mask, old_mask, mask);
}

void vml_borrow_hook(lua_State *L) {
    vm_thread *thread = vm_of(L);
    if (vml_is_near_stack_limit(L) ||
        !borrow(L, thread, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT))
        return;
    if (thread->hook_mask & ADDED_COUNT)
        thread->hook_countdown = 1;
    vm_set_traps(L);
}

void vml_borrow_hook_remotely(lua_State *L, const vm_thread *copy) {
    borrow(L, copy, LUA_MASKCALL | LUA_MASKRET);
}

/* The mask goes first, so that a signal handler in between finds the hook still borrowed. */
void vml_give_hook_back(lua_State *L) {
    lua_Hook hook = lua_gethook(L);
    int number = number_of(hook);
    if (number < 0)
        return;
    vm_thread *thread = vm_of(L);
    __typeof__(thread->hook_mask) borrowed = thread->hook_mask, mask = borrowed;
    for (size_t i = 0; i < sizeof added_bits / sizeof *added_bits; i++)
        if (mask & added_bits[i][1])
            mask &= ~(added_bits[i][0] | added_bits[i][1]);
    /* Ctrl-C may set another hook at any instruction, and must not lose it. */
    SWAP_IF_SAME(thread->hook_mask, borrowed, mask);
    SWAP_IF_SAME(thread->hook, hook, lenders[number]);
}

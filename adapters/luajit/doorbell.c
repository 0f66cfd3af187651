#include "doorbell.h"

#include <sys/uio.h>
#include <unistd.h>
#include <vmscope/walks.h>

#include "arrival.h"

/* Arriving may change the very function that is being called; see builtins.h. One that has turned
 * back into assembly has no C function but the adapter's. */
static int on_c_call(lua_State *L, lua_CFunction function) {
    if (!vmj_can_arrive(L))
        return function(L);
    vmj_arrive(L);
    const vmj_function *called = vmj_pointer(vmj_coroutine_of(L)->base[-2]);
    bool is_in_c = called->builtin == VMJ_C_FUNCTION ||
                   called->code == &vmj_execution_of(vmj_coroutine_of(L)->global)->c_function_code;
    return is_in_c ? called->address(L) : function(L);
}

static void on_hook(lua_State *L, lua_Debug *event) {
    (void)event;
    vmj_arrive(L);
}

static uint8_t op_of_wrapped_c(void) { return vmj_layout.op_c_function + 1; }

/* The luajit command closes its state with no notice, so a plain store could crash. */
static bool store(void *to, const void *from, size_t size) {
    return process_vm_writev(gettid(), &(struct iovec){(void *)from, size}, 1,
                             &(struct iovec){to, size}, 1, 0) == (ssize_t)size;
}

/* The wrapper is never taken away again, since the VM may be about to call it. */
void vmj_doorbell_ring(vmj_global *global) {
    vmj_execution *execution = vmj_execution_of(global), seen;
    vmj_c_wrapper *wrapper = on_c_call;
    uint8_t op = op_of_wrapped_c();
    if (!vmj_read_main(global, &(vmj_coroutine){0}) || !vms_read(&seen, execution, sizeof seen))
        return;
    if (seen.c_wrapper != wrapper &&
        (vmj_op(seen.host_function_code) != vmj_layout.op_c_function ||
         !store((void *)&execution->c_wrapper, (const void *)&wrapper, sizeof wrapper)))
        return;
    store(&execution->c_function_code, &op, sizeof op);
    store(&execution->host_function_code, &op, sizeof op);
}

void vmj_doorbell_interrupt(vmj_global *global) {
    if (!global->hook_flags && !(global->dispatch_flags & VMJ_DISPATCH_RECORDING))
        lua_sethook((lua_State *)global->main, on_hook, LUA_MASKCOUNT, 1);
}

void vmj_doorbell_answer(lua_State *L) {
    vmj_execution *execution = vmj_execution_of(vmj_coroutine_of(L)->global);
    if (execution->hook == on_hook)
        lua_sethook(L, NULL, 0, 0);
    __atomic_store_n((uint8_t *)&execution->c_function_code, vmj_layout.op_c_function,
                     __ATOMIC_SEQ_CST);
    if (execution->c_wrapper == on_c_call)
        __atomic_store_n((uint8_t *)&execution->host_function_code, vmj_layout.op_c_function,
                         __ATOMIC_SEQ_CST);
}

/* The interpreter's frames, the same way in every version.
 *
 * One module serves all builds of a minor version. The layouts of frames, code objects and thread
 * states hold across patch releases. Those of the interpreter and runtime states do not, and must
 * never be read. */
#ifndef VMSCOPE_PYTHON_CPYTHON_H
#define VMSCOPE_PYTHON_CPYTHON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <opcode.h>

#define PYTHON_FROM(minor) (PY_MINOR_VERSION >= (minor))

#define Py_BUILD_CORE 1
#if PYTHON_FROM(14)
#include <internal/pycore_interpframe_structs.h>
#else
#include <internal/pycore_frame.h>
#endif
#undef Py_BUILD_CORE

#include <vmscope/vmscope.h>

typedef struct _PyInterpreterFrame py_frame;

/* For variables that the hooks read: it saves a load through the global offset table. */
#define MODULE_WIDE extern __attribute__((visibility("hidden")))

/* The calling thread's state if it holds the global lock, or else NULL. */
static inline PyThreadState *current_state(void) {
#if PYTHON_FROM(13)
    return PyThreadState_GetUnchecked();
#else
    return _PyThreadState_UncheckedGet();
#endif
}

/* Where a thread keeps its innermost frame. `state` may be a copy of the thread's at `address`. */
static inline py_frame *const *frame_slot(const PyThreadState *state,
                                          const PyThreadState *address) {
#if PYTHON_FROM(13)
    (void)state;
    return &address->current_frame;
#else
    (void)address;
    return &state->cframe->current_frame;
#endif
}

static inline py_frame *current_frame(const PyThreadState *state) {
    return *frame_slot(state, state);
}

/* True for the frames that mark where C code entered the interpreter. They have no code. */
static inline bool frame_is_shim(const py_frame *frame) {
    return frame->owner > FRAME_OWNED_BY_FRAME_OBJECT;
}

static inline PyCodeObject *frame_code(const py_frame *frame) {
#if PYTHON_FROM(14)
    const uintptr_t tag_bits = 3;
    return (PyCodeObject *)(frame->f_executable.bits & ~tag_bits);
#elif PYTHON_FROM(13)
    return (PyCodeObject *)frame->f_executable;
#else
    return frame->f_code;
#endif
}

/* The index of the running instruction, in code units. Reads nothing but `frame`. */
static inline ptrdiff_t frame_position(const py_frame *frame) {
#if PYTHON_FROM(13)
    uintptr_t instruction = (uintptr_t)frame->instr_ptr;
#else
    uintptr_t instruction = (uintptr_t)frame->prev_instr;
#endif
    uintptr_t first = (uintptr_t)frame_code(frame) + offsetof(PyCodeObject, co_code_adaptive);
    return (ptrdiff_t)(instruction - first) >> 1;
}

/* The bytes that a call of `code` takes on the thread's data stack. */
static inline size_t frame_size(const PyCodeObject *code) {
#if PYTHON_FROM(12)
    return code->co_framesize * sizeof(void *);
#else
    return (FRAME_SPECIALS_SIZE + code->co_nlocalsplus + code->co_stacksize) * sizeof(void *);
#endif
}

static inline int frame_opcode(const py_frame *frame) {
    return (uint8_t)frame_code(frame)->co_code_adaptive[2 * frame_position(frame)];
}

static inline PyObject *frame_local(const py_frame *frame, int index) {
#if PYTHON_FROM(14)
    const uintptr_t tag_bits = 3;
    return (PyObject *)(frame->localsplus[index].bits & ~tag_bits);
#else
    return frame->localsplus[index];
#endif
}

static inline int recursion_remaining(const PyThreadState *state) {
#if PYTHON_FROM(12)
    return state->py_recursion_remaining;
#else
    return state->recursion_remaining;
#endif
}

#endif

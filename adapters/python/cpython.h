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

/* A build without the global lock. See parallel.h. */
#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#define Py_BUILD_CORE 1
#include <internal/pycore_frame.h>
#if PYTHON_FROM(14)
#include <internal/pycore_interpframe_structs.h>
#endif
#undef Py_BUILD_CORE

#include <vmscope/vmscope.h>

typedef struct _PyInterpreterFrame py_frame;

typedef struct {
    uintptr_t start, end;
} address_range;

static inline bool range_holds(address_range range, uintptr_t address, size_t size) {
    return address >= range.start && address < range.end && size <= range.end - address;
}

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

static inline py_frame *current_frame(const PyThreadState *state) {
#if PYTHON_FROM(13)
    return state->current_frame;
#else
    return state->cframe->current_frame;
#endif
}

/* The object that a slot of a frame refers to. From 3.14 the low bits are a tag. */
static inline PyObject *slot_object(uintptr_t slot) {
    const uintptr_t tag_bits = PYTHON_FROM(14) ? 3 : 0;
    return (PyObject *)(slot & ~tag_bits);
}

#if FREE_THREADED
/* For a copy of what may be an object. Its owner and the other threads count their references
 * apart, and both counts stay 0 in a freed block. */
static inline bool object_seems_alive(const PyObject *copy) {
    return copy->ob_ref_local || copy->ob_ref_shared >> _Py_REF_SHARED_SHIFT > 0;
}
#else
/* For a copy of what may be an object. A freed block keeps its type, but its reference count is 0
 * or has become a link in a free list. Bits 32 to 47 are clear in every real count, and not in such
 * an address. */
static inline bool object_seems_alive(const PyObject *copy) {
    uint64_t count;
    memcpy(&count, copy, sizeof count);
    return (uint32_t)count != 0 && (uint16_t)(count >> 32) == 0;
}
#endif

/* The collector's words before an object. Without the global lock it needs none. */
static inline size_t collector_header_size(PyTypeObject *type) {
    return !FREE_THREADED && PyType_IS_GC(type) ? 2 * sizeof(void *) : 0;
}

/* True for the frames that mark where C code entered the interpreter. They have no code. */
static inline bool frame_is_shim(const py_frame *frame) {
    return frame->owner > FRAME_OWNED_BY_FRAME_OBJECT;
}

static inline PyCodeObject *frame_code(const py_frame *frame) {
#if PYTHON_FROM(14)
    return (PyCodeObject *)slot_object(frame->f_executable.bits);
#elif PYTHON_FROM(13)
    return (PyCodeObject *)frame->f_executable;
#else
    return frame->f_code;
#endif
}

static inline const uint8_t *frame_instruction(const py_frame *frame) {
#if PYTHON_FROM(13)
    return (const uint8_t *)frame->instr_ptr;
#else
    return (const uint8_t *)frame->prev_instr;
#endif
}

/* Which copy of the bytecode the frame runs. See bytecode_copies.h. */
static inline int frame_copy(const py_frame *frame) {
#if FREE_THREADED
    return frame->tlbc_index;
#else
    (void)frame;
    return 0;
#endif
}

/* NULL if there is no such copy. Needs the global lock. */
static inline const uint8_t *code_bytecode(const PyCodeObject *code, int copy) {
#if FREE_THREADED
    const _PyCodeArray *copies = __atomic_load_n(&code->co_tlbc, __ATOMIC_ACQUIRE);
    char *const *entries = copies->entries;
    return copy < copies->size ? (const uint8_t *)entries[copy] : NULL;
#else
    (void)copy;
    return (const uint8_t *)code + offsetof(PyCodeObject, co_code_adaptive);
#endif
}

/* How far the running instruction is from the start of copy 0, in code units. Reads nothing but
 * `frame`. */
static inline ptrdiff_t frame_offset(const py_frame *frame) {
    uintptr_t first = (uintptr_t)frame_code(frame) + offsetof(PyCodeObject, co_code_adaptive);
    return (ptrdiff_t)((uintptr_t)frame_instruction(frame) - first) >> 1;
}

/* The index of the running instruction, in code units. Needs the global lock. */
static inline ptrdiff_t frame_position(const py_frame *frame) {
    if (!frame_copy(frame))
        return frame_offset(frame);
    return (frame_instruction(frame) - code_bytecode(frame_code(frame), frame_copy(frame))) >> 1;
}

static inline PyObject *frame_function(const py_frame *frame) {
#if PYTHON_FROM(14)
    return slot_object(frame->f_funcobj.bits);
#elif PYTHON_FROM(12)
    return frame->f_funcobj;
#else
    return (PyObject *)frame->f_func;
#endif
}

static inline int frame_opcode(const py_frame *frame) { return *frame_instruction(frame); }

static inline PyObject *frame_local(const py_frame *frame, int index) {
#if PYTHON_FROM(14)
    return slot_object(frame->localsplus[index].bits);
#else
    return frame->localsplus[index];
#endif
}

/* A local variable, which may be in a cell because closures share it. */
static inline PyObject *frame_variable(const py_frame *frame, int index) {
    const unsigned cell_or_free = 0x40 | 0x80;
    PyObject *value = frame_local(frame, index);
    bool in_cell = PyBytes_AS_STRING(frame_code(frame)->co_localspluskinds)[index] & cell_or_free;
    return value && in_cell && PyCell_Check(value) ? PyCell_GET(value) : value;
}

#endif

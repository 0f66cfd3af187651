/* Relaxed access to fields that another thread reads while they change. VMS__PEEK reads. */
#ifndef VMSCOPE_BASE_SHARED_H
#define VMSCOPE_BASE_SHARED_H

#include <vmscope/thread.h>

#define VMS__POKE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

/* For a field with one writer: no read-modify-write is needed. */
#define VMS__BUMP(field, amount) VMS__POKE(field, VMS__PEEK(field) + (amount))

/* For a field with many. Gives the new value. */
#define VMS__ADD(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_RELAXED)
#define VMS__TAKE(field) __atomic_exchange_n(&(field), 0, __ATOMIC_RELAXED)

/* Makes what was written before visible to whoever acquires the value. */
#define VMS__PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define VMS__ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

#endif

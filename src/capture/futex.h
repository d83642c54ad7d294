/* What a futex wait is for, told from its arguments. The BPF programs include this too. */
#pragma once

#include <linux/futex.h>
#include <stdbool.h>

#include "capture/bpf/bpf_record.h"

/* Some CPUs ignore the top byte of an address, and programs keep tags there. */
#define ADDRESS_MASK ((1ULL << 56) - 1)

/* The frames of the C library's own waiting functions. */
#define OWN_FRAMES_BYTES 512
#define CONTENDED_MUTEX 2

/* A contended mutex sleeps on the value 2 in glibc, and on its owner with the top bit set in musl
 * or if it is robust. musl's condition variables sleep on 2 as well, but in the waiter's own stack.
 */
static inline __attribute__((always_inline)) __u8 futex_detail(__u64 address, __u32 flags,
                                                               __u32 value, __u64 sp)
{
    __u32 operation = flags & FUTEX_CMD_MASK & FUTEX_OPERATION_MASK;
    __u32 shared = flags & FUTEX_PRIVATE_FLAG ? 0 : FUTEX_IS_SHARED;
    bool is_own = address - sp < OWN_FRAMES_BYTES;
    bool is_held = value == CONTENDED_MUTEX || (value >> 30 == 2 && value != FUTEX_WAITERS);
    if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
        (operation == FUTEX_WAIT && is_held && !is_own))
        return operation | shared | FUTEX_IS_MUTEX;
    return operation | shared;
}

/* libstdc++ waits for any atomic as if it were shared, so a latch of two looks like a mutex. */
static inline __attribute__((always_inline)) bool futex_may_be_atomic(__u8 detail, __u32 value)
{
    return detail == (FUTEX_WAIT | FUTEX_IS_SHARED | FUTEX_IS_MUTEX) && value == CONTENDED_MUTEX;
}

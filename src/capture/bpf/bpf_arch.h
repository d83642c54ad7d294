/* The BPF side of a thread's registers in user space, which each architecture keeps differently. */
#pragma once

#include "capture/bpf/bpf_kernel.h"
#include "capture/bpf/bpf_record.h"

struct user_state {
    struct pt_regs *regs;
    __u64 sp, tls;
    __u32 depth; /* a site may have a position in its place */
    __u64 arguments[3];
    __s64 call;
    struct file *file;
};

/* bpf_task_pt_regs() (5.15) gives a pointer that can be read directly, which is far cheaper.
 * `regs` must be a plain variable: libbpf would look for any struct named there in the kernel. */
enum bpf_func_id___probe { BPF_FUNC_task_pt_regs___probe = 1 };
#define HAS_REGS_HELPER \
    bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe)
#define REGISTER(regs, name) (HAS_REGS_HELPER ? (regs)->name : BPF_CORE_READ(regs, name))

#if defined(HOST_X86_64)

#define USER_64_BIT_SEGMENT 0x33
#define MUSL_DETACH_STATE 56 /* from the thread pointer */

struct pt_regs {
    unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15;
    unsigned long ip, orig_ax;
    __u16 cs;
} RELOCATED;

static __always_inline __u64 arch_pc(struct pt_regs *regs)
{
    return REGISTER(regs, ip);
}

static __always_inline __u64 arch_frame_pointer(struct pt_regs *regs)
{
    return REGISTER(regs, bp);
}

static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
    return task->thread.fsbase;
}

/* The same for a task whose type the verifier does not know. */
#define arch_read_thread_pointer(task) BPF_CORE_READ(task, thread.fsbase)
#define CAN_FOLLOW_CHAINS 1

static __always_inline void arch_read_call(struct task_struct *task, struct pt_regs *regs,
                                           struct user_state *user)
{
    user->sp = REGISTER(regs, sp);
    user->tls = arch_thread_pointer(task);
    user->call = (int)REGISTER(regs, orig_ax);
    user->arguments[0] = REGISTER(regs, di);
    user->arguments[1] = REGISTER(regs, si);
    user->arguments[2] = REGISTER(regs, dx);
    if ((__u16)REGISTER(regs, cs) != USER_64_BIT_SEGMENT)
        user->call = CALL_FOREIGN;
}

/* The pc, then the registers by their DWARF numbers. */
static __always_inline void arch_read_registers(struct pt_regs *regs, __u64 *out)
{
#define NEXT(name) *out++ = REGISTER(regs, name)
    NEXT(ip), NEXT(ax), NEXT(dx), NEXT(cx), NEXT(bx), NEXT(si), NEXT(di), NEXT(bp), NEXT(sp);
    NEXT(r8), NEXT(r9), NEXT(r10), NEXT(r11), NEXT(r12), NEXT(r13), NEXT(r14), NEXT(r15);
#undef NEXT
}

#elif defined(HOST_AARCH64)

#define PSTATE_32_BIT 0x10
#define MUSL_DETACH_STATE (-160)

struct pt_regs {
    __u64 regs[31], sp, pc, pstate, orig_x0;
    __s32 syscallno;
} RELOCATED;

static __always_inline __u64 arch_pc(struct pt_regs *regs)
{
    return REGISTER(regs, pc);
}

static __always_inline __u64 arch_frame_pointer(struct pt_regs *regs)
{
    return REGISTER(regs, regs[29]);
}

static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

#define arch_read_thread_pointer(task) BPF_CORE_READ(task, thread.uw.tp_value)
#define CAN_FOLLOW_CHAINS 1

static __always_inline void arch_read_call(struct task_struct *task, struct pt_regs *regs,
                                           struct user_state *user)
{
    if (REGISTER(regs, pstate) & PSTATE_32_BIT) {
        user->sp = (__u32)REGISTER(regs, regs[13]);
        user->call = CALL_FOREIGN;
    } else {
        user->sp = REGISTER(regs, sp);
        user->call = REGISTER(regs, syscallno);
    }
    user->tls = arch_thread_pointer(task);
    user->arguments[0] = REGISTER(regs, orig_x0);
    user->arguments[1] = REGISTER(regs, regs[1]);
    user->arguments[2] = REGISTER(regs, regs[2]);
}

static __always_inline void arch_read_registers(struct pt_regs *regs, __u64 *out)
{
    out[0] = REGISTER(regs, pc);
    bpf_core_read(out + 1, sizeof(regs->regs), &regs->regs);
    out[REGISTERS] = REGISTER(regs, sp);
}

#else

/* Every thread passes for one without user space, and so has only a kernel stack. */
struct pt_regs {
    unsigned long unused;
} RELOCATED;
#define MUSL_DETACH_STATE 0
#define arch_thread_pointer(task) 0
#define arch_read_thread_pointer(task) 0
#define CAN_FOLLOW_CHAINS 0
#define arch_pc(regs) 0
#define arch_frame_pointer(regs) 0
#define arch_read_call(task, regs, user) ((void)0)
#define arch_read_registers(regs, out) ((void)0)

#endif

/* The registers are at the top of the kernel stack, whose size is the same on both architectures.
 */
#define KERNEL_STACK_BYTES 16384

/* Only the helper knows whose are to be seen: for some tasks a kernel gives a stand-in. */
static __always_inline struct pt_regs *arch_registers(struct task_struct *task)
{
    if (HAS_REGS_HELPER)
        return (struct pt_regs *)bpf_task_pt_regs(task);
    return (struct pt_regs *)((char *)BPF_CORE_READ(task, stack) + KERNEL_STACK_BYTES -
                              bpf_core_type_size(struct pt_regs));
}

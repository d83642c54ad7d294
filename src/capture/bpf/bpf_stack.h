/* The BPF side of stacks: which switch-outs get one, and copying it for the reader to unwind. */
#pragma once

#include "capture/bpf/bpf_site.h"

#define SITE_SLOTS 1024
#define PAGES_WITHOUT_DEPTH 8

/* The reader moves it on, several times a second. */
__u32 epoch = 1;

/* The last entry is no site's: it counts the CPU's samples. */
struct frequency {
    __u32 key, epoch;
    __u32 count, last_count;
    __u32 random;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SITE_SLOTS + 1);
    __type(key, __u32);
    __type(value, struct frequency);
} frequencies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct stack_record);
} scratch SEC(".maps");

static __always_inline struct frequency *stack_count(__u32 index, __u32 key)
{
    struct frequency *slot = bpf_map_lookup_elem(&frequencies, &index);
    if (slot && (slot->key != key || slot->epoch != epoch)) {
        slot->last_count = slot->key == key && slot->epoch + 1 == epoch ? slot->count : 0;
        slot->key = key;
        slot->epoch = epoch;
        slot->count = 0;
    }
    if (slot)
        slot->count++;
    return slot;
}

/* A process's stacks are sampled by place. A preemption can come at any depth, so they all have one
 * place; but for those by real-time threads, which may be rare and still matter. */
static __always_inline __u64 stack_place(enum task_state state, const struct site *site,
                                         struct task_struct *next)
{
    if (state == TASK_RUNNABLE)
        return (__u64)(next->prio < FIRST_FAIR_PRIORITY) << 20;
    return (__u64)site->depth << 20 ^ (__u64)(__u16)site->call << 10 ^ site->detail << 4 ^ state;
}

/* No switch-out with a stack has this state. */
static __always_inline __u64 stack_place_under_timer(void)
{
    return TASK_UNSURE;
}

/* The weight of this switch-out as a sample, or -1 to pass it over. The draw is random, because
 * every Nth, or the first after a pause, would keep finding the same one of two alternating paths.
 */
static __always_inline __s64 stack_draw(__u64 place, __u32 pid)
{
    __u64 hash = (place * 0xd6e8feb86659fd93ULL ^ pid) * 0x9e3779b97f4a7c15ULL;
    __u64 share = settings.samples_per_site;
    struct frequency *slot = stack_count((hash >> 54) % SITE_SLOTS, hash >> 22);
    if (!slot)
        return -1;
    __u64 rate = slot->count > slot->last_count ? slot->count : slot->last_count;
    slot->random = slot->random * 1664525 + 1013904223;
    if (slot->random * rate >> 32 >= share)
        return -1;

    /* Half of the budget is kept for sites that are new. */
    bool is_new = rate == 1;
    struct frequency *spent = stack_count(SITE_SLOTS, 0);
    if (!spent)
        return -1;
    if (spent->count > settings.samples_per_epoch / (is_new ? 1 : 2)) {
        spent->count--;
        return -1;
    }
    return rate > share ? (rate - share) * STACK_WEIGHT_ONE / share : 0;
}

/* A page that is not in memory reads as zeros. Without a depth, the first such is the stack's end.
 */
static __always_inline void stack_send_pages(void *ring, __u32 tid, __u64 start, __u32 pages,
                                             bool has_depth)
{
    for (__u32 i = 0; i < STACK_PAGES && i < pages; i++) {
        struct stack_page_record *page = bpf_ringbuf_reserve(ring, sizeof(*page), 0);
        if (!page)
            return;
        label(&page->head, RECORD_STACK_PAGE, tid, 0, 0);
        long failed = bpf_probe_read_user(page->data, sizeof(page->data),
                                          (void *)(start + (__u64)i * STACK_PAGE_BYTES));
        bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
        if (failed && !has_depth)
            return;
    }
}

static __always_inline __u32 stack_pages(const struct site *site, const struct user_state *user)
{
    if (site->call == CALL_KERNEL || settings.frame_pointers)
        return 0;
    if (!user->depth)
        return PAGES_WITHOUT_DEPTH;
    __u32 pages = (user->sp % STACK_PAGE_BYTES + user->depth) / STACK_PAGE_BYTES + 1;
    return pages < STACK_PAGES ? pages : STACK_PAGES;
}

/* Code without frame pointers keeps anything in that register. The kernel would follow it all the
 * same, to a frame that is none, and then to a page fault, which is dear. */
static __always_inline bool stack_has_no_chain(const struct site *site,
                                               const struct user_state *user)
{
    __u64 frame = arch_frame_pointer(user->regs);
    return site->call != CALL_FOREIGN && (frame < STACK_PAGE_BYTES || frame % sizeof(frame));
}

static __always_inline __u64 stack_walk(void *context, const struct site *site,
                                        const struct user_state *user, __u64 *frames)
{
    if (stack_has_no_chain(site, user)) {
        frames[0] = arch_pc(user->regs);
        return 1;
    }
    long size = bpf_get_stack(context, frames, USER_FRAMES * sizeof(__u64), BPF_F_USER_STACK);
    return size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

/* Returns whether it has. */
static __always_inline bool stack_send(void *context, struct task_struct *task, __u64 place,
                                       const struct site *site, const struct user_state *user,
                                       bool with_kernel)
{
    __u32 zero = 0;
    __s64 weight = settings.stacks == STACKS_ALL ? 0 : stack_draw(place, site->pid);
    if (weight < 0)
        return false;
    struct stack_record *record = bpf_map_lookup_elem(&scratch, &zero);
    __u32 pages = stack_pages(site, user);
    void *ring = ring_for_extras(sizeof(*record) + pages * sizeof(struct stack_page_record));
    if (!record || !ring)
        return false;

    long size =
        with_kernel ? bpf_get_stack(context, record->frames, KERNEL_FRAMES * sizeof(__u64), 0) : 0;
    __u64 kernel_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    __u64 user_count = 0;
    asm volatile(
        ""
        : "+r"(kernel_count)); /* or the compiler checks a copy, and the verifier the original */
    if (kernel_count > KERNEL_FRAMES)
        return false;
    if (pages) {
        arch_read_registers(user->regs, record->frames + kernel_count);
        user_count = 1 + REGISTERS;
    } else if (site->call != CALL_KERNEL) {
        user_count = stack_walk(context, site, user, record->frames + kernel_count);
    }
    label(&record->head, RECORD_STACK, task->pid, 0, 0);
    record->stack_start = user->sp / STACK_PAGE_BYTES * STACK_PAGE_BYTES;
    record->weight = weight;
    record->kernel_count = kernel_count;
    record->user_count = user_count;
    record->pages = pages;
    __u64 used = __builtin_offsetof(struct stack_record, frames) +
                 (kernel_count + user_count) * sizeof(__u64);
    asm volatile("" : "+r"(used));
    if (used > sizeof(*record) || bpf_ringbuf_output(ring, record, used, BPF_RB_NO_WAKEUP) != 0)
        return false;
    stack_send_pages(ring, task->pid, record->stack_start, pages, user->depth);
    return true;
}

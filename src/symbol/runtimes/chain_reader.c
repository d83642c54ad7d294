#include "symbol/runtimes/chain_reader.h"

#include "base/util.h"
#include "symbol/runtimes/frame_chain_walk.h"

/* Of struct pthread: glibc's has the first values in it, and musl's points to all of them. */
#define GLIBC_THREAD_WORDS 200
#define MUSL_THREAD_WORDS 25
#define MOST_MUSL_KEYS 16
#define MOST_KEY_USES 1000

#define ARM64_SUBTRACT 0xd1000000
#define ARM64_SUBTRACT_MASK 0xffc00000

CHAIN_INLINE void chain_read(void *reader, __u64 address, void *out, __u32 size)
{
    target_read(reader, address, out, size);
}

void chain_reader_copy(struct runtime *runtime, uint64_t thread_pointer, struct frame_chain *chain)
{
    __u64 address = chain_begin(&runtime->target, &runtime->chain, thread_pointer, chain);
    struct chain_buffer buffer = {0};
    while (chain_add(&runtime->target, &runtime->chain, &address, &buffer, chain))
        continue;
}

uint32_t chain_reader_position(struct runtime *runtime, uint64_t thread_pointer)
{
    return chain_position(&runtime->target, &runtime->chain, thread_pointer,
                          &(struct chain_buffer){0});
}

uint32_t chain_reader_stamp(struct runtime *runtime, uint64_t code)
{
    return chain_stamp(&runtime->target, &runtime->chain, code);
}

/* On arm64 pthread_self() subtracts the size of struct pthread from the thread pointer. */
static bool find_self(struct target *target, __s32 *self)
{
    uint32_t code[6];
    *self = 0;
    if (target->image->machine != EM_AARCH64)
        return true;
    target_read(target, target_c_symbol(target, "pthread_self"), code, sizeof(code));
    for (size_t i = 0; !*self && i < COUNT_OF(code); i++)
        if ((code[i] & ARM64_SUBTRACT_MASK) == ARM64_SUBTRACT)
            *self = -(__s32)(code[i] >> 10 & 0xfff);
    return *self;
}

/* Each value follows the number of its key's use, which is odd. */
static bool find_in_glibc(struct target *target, uint64_t self, uint64_t state,
                          struct chain_layout *layout)
{
    uint64_t words[GLIBC_THREAD_WORDS];
    target_read(target, self, words, sizeof(words));
    for (size_t i = 1; i < COUNT_OF(words); i++) {
        if (words[i] == state && words[i - 1] % 2 && words[i - 1] < MOST_KEY_USES) {
            layout->slot = layout->self + (__s32)(8 * i);
            layout->in_table = -1;
            return true;
        }
    }
    return false;
}

/* The table comes after the pointers to the stack, which may have the same value in it. */
static bool find_in_musl(struct target *target, uint64_t self, uint64_t state,
                         struct chain_layout *layout)
{
    uint64_t words[MUSL_THREAD_WORDS], values[MOST_MUSL_KEYS];
    target_read(target, self, words, sizeof(words));
    for (size_t i = COUNT_OF(words); i--;) {
        target_read(target, words[i], values, sizeof(values));
        for (size_t key = 0; key < COUNT_OF(values); key++) {
            if (values[key] == state) {
                layout->slot = layout->self + (__s32)(8 * i);
                layout->in_table = (__s16)(8 * key);
                return true;
            }
        }
    }
    return false;
}

bool chain_reader_find_slot(struct runtime *runtime, uint64_t self, uint64_t state)
{
    struct target *target = &runtime->target;
    return find_self(target, &runtime->chain.self) &&
           (find_in_glibc(target, self, state, &runtime->chain) ||
            find_in_musl(target, self, state, &runtime->chain));
}

#include "capture/stack_memo.h"

#include "base/memory.h"

#define SLOTS 8192

struct remembered {
    int64_t place;
    const char *stack;
    int32_t tid; /* whose switch it still waits for; or 0 */
    enum task_state state;
};

void stack_memo_learn(struct stack_memo *memo, int64_t place, int32_t tid, const char *stack)
{
    if (!memo->slots)
        memo->slots = memory_zeroed(SLOTS, sizeof(*memo->slots));
    memo->slots[place % SLOTS] = (struct remembered){place, stack, tid, TASK_UNSURE};
}

const char *stack_memo_recall(struct stack_memo *memo, int64_t place, int32_t tid,
                              enum task_state state, bool *is_inferred)
{
    struct remembered *slot = memo->slots ? &memo->slots[place % SLOTS] : NULL;
    if (!slot || slot->place != place)
        return NULL;
    *is_inferred = slot->tid != tid;
    if (!*is_inferred) {
        slot->tid = 0;
        slot->state = state;
    }
    return slot->state == state ? slot->stack : NULL;
}

void stack_memo_free(struct stack_memo *memo)
{
    free(memo->slots);
    memo->slots = NULL;
}

#include "analysis/stack_sum.h"

#include "analysis/waits/wait_classifier.h"
#include "base/util.h"

/* A sample that stands for no other wait still shows a path, should there be no better guide. */
#define LEAST_WEIGHT 0.001

void stack_sum_add_share(struct stack_sum *sum, const struct stack_share *share)
{
    size_t index = map_index(&sum->numbers, (uintptr_t)share->stack, sum->seen.count);
    struct stack_share *total = vec_at(&sum->seen, index);
    total->stack = share->stack;
    total->ns += share->ns;
    total->inferred_ns += share->inferred_ns;
    total->weight += share->weight;
}

void stack_sum_add(struct stack_sum *sum, const struct wait *wait, int64_t ns)
{
    double stands_for = LEAST_WEIGHT + (double)wait->stack_weight / STACK_WEIGHT_ONE;
    if (wait->stack)
        stack_sum_add_share(sum,
                            &(struct stack_share){wait->stack, ns, 0, (double)ns * stands_for});
    else
        sum->unseen_ns += ns;
}

void stack_sum_merge(struct stack_sum *into, const struct stack_sum *from)
{
    vec_each (share, &from->seen)
        stack_sum_add_share(into, share);
    into->unseen_ns += from->unseen_ns;
}

void stack_sum_free(struct stack_sum *sum)
{
    vec_free(&sum->seen);
    map_free(&sum->numbers);
}

static bool reaches_user_space(const struct stack_sum *sum)
{
    vec_each (share, &sum->seen)
        if (stack_has_user_frames(share->stack))
            return true;
    return false;
}

static int compare_shares(const void *left, const void *right)
{
    const struct stack_share *a = left;
    const struct stack_share *b = right;
    if (a->ns != b->ns)
        return compare64(b->ns, a->ns);
    return stack_compare(a->stack, b->stack);
}

static void hand_over(struct stack_sum *result, stack_shares *out)
{
    vec_sort(&result->seen, compare_shares);
    vec_each (share, &result->seen)
        vec_push(out, *share);
    stack_sum_free(result);
}

/* A thread that was asleep at the start has only its kernel stack. Where the site has whole stacks,
 * those are the better answer. */
void stack_sum_share_by_line(const struct stack_sum *sum, const struct stack_sum *peers,
                             stack_shares *out)
{
    bool whole = reaches_user_space(sum);
    const struct stack_sum *model =
        peers && !whole && (!sum->seen.count || reaches_user_space(peers)) ? peers : sum;
    whole |= reaches_user_space(model);
    struct stack_sum result = {0};
    int64_t left_ns = sum->unseen_ns;
    vec_each (share, &sum->seen) {
        if (whole && !stack_has_user_frames(share->stack))
            left_ns += share->ns;
        else
            stack_sum_add_share(&result, share);
    }

    double weight_left = 0;
    const struct stack_share *last = NULL;
    vec_each (share, &model->seen) {
        if (!whole || stack_has_user_frames(share->stack)) {
            weight_left += share->weight;
            last = share;
        }
    }
    vec_each (share, &model->seen) {
        if (whole && !stack_has_user_frames(share->stack))
            continue;
        int64_t ns = share == last || share->weight >= weight_left
                         ? left_ns
                         : (int64_t)((double)left_ns * (share->weight / weight_left));
        if (ns)
            stack_sum_add_share(&result, &(struct stack_share){share->stack, ns, ns});
        left_ns -= ns;
        weight_left -= share->weight;
    }
    if (left_ns)
        stack_sum_add_share(&result, &(struct stack_share){.ns = left_ns});

    hand_over(&result, out);
}

void stack_sum_share_out(const struct stack_sum *sum, const struct stack_sum *peers,
                         stack_shares *out)
{
    stack_shares shares = {0};
    struct map firsts = {0};
    struct stack_sum result = {0};
    stack_sum_share_by_line(sum, peers, &shares);
    vec_each (share, &shares) {
        share->stack = stack_first_alike(&firsts, share->stack);
        stack_sum_add_share(&result, share);
    }
    hand_over(&result, out);
    map_free(&firsts);
    vec_free(&shares);
}

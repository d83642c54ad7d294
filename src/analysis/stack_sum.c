#include "analysis/stack_sum.h"

#include "analysis/waits/signs.h"
#include "base/memory.h"

/* A sample that stands for no other wait still shows a path, should there be no better guide. */
#define LEAST_WEIGHT 0.001

static void add_share(struct stack_sum *sum, const struct stack_share *share)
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
        add_share(sum, &(struct stack_share){wait->stack, ns, 0, (double)ns * stands_for});
    else
        sum->unseen_ns += ns;
}

void stack_sum_merge(struct stack_sum *into, const struct stack_sum *from)
{
    vec_each (share, &from->seen)
        add_share(into, share);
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
        if (signs_user_part(share->stack))
            return true;
    return false;
}

static int compare_shares(const void *left, const void *right)
{
    const struct stack_share *a = left;
    const struct stack_share *b = right;
    if (a->ns != b->ns)
        return compare64(b->ns, a->ns);
    return strcmp(a->stack ? a->stack : "", b->stack ? b->stack : "");
}

/* A thread that was asleep at the start has only its kernel stack. Where the site has whole stacks,
 * those are the better answer. */
void stack_sum_share_out(const struct stack_sum *sum, const struct stack_sum *peers,
                         stack_shares *out)
{
    bool whole = reaches_user_space(sum);
    const struct stack_sum *model =
        peers && !whole && (!sum->seen.count || reaches_user_space(peers)) ? peers : sum;
    whole |= reaches_user_space(model);
    struct stack_sum result = {0};
    int64_t left_ns = sum->unseen_ns;
    vec_each (share, &sum->seen) {
        if (whole && !signs_user_part(share->stack))
            left_ns += share->ns;
        else
            add_share(&result, share);
    }

    double weight_left = 0;
    const struct stack_share *last = NULL;
    vec_each (share, &model->seen) {
        if (!whole || signs_user_part(share->stack)) {
            weight_left += share->weight;
            last = share;
        }
    }
    vec_each (share, &model->seen) {
        if (whole && !signs_user_part(share->stack))
            continue;
        int64_t ns = share == last || share->weight >= weight_left
                         ? left_ns
                         : (int64_t)((double)left_ns * (share->weight / weight_left));
        if (ns)
            add_share(&result, &(struct stack_share){share->stack, ns, ns});
        left_ns -= ns;
        weight_left -= share->weight;
    }
    if (left_ns)
        add_share(&result, &(struct stack_share){.ns = left_ns});

    vec_sort(&result.seen, compare_shares);
    vec_each (share, &result.seen)
        vec_push(out, *share);
    stack_sum_free(&result);
}

static void add_note(struct stack_reader *reader, const struct frame *frame)
{
    if (frame->flaw == FLAW_NONE ||
        map_put(&reader->flawed, map_pair((uintptr_t)frame->image, frame->flaw))->number++)
        return;
    const char *note = frame_note(frame, &reader->strings);
    vec_each (known, &reader->notes)
        if (*known == note)
            return;
    if (note)
        vec_push(&reader->notes, note);
}

struct stack_view stack_read(struct stack_reader *reader, const char *stack)
{
    struct stack_view view = {.kernel_frames = stack ? 0 : NO_VALUE};
    stack_parse(stack, &reader->strings, &reader->frames);
    if (!stack)
        return view;
    const char **labels = memory_zeroed(2 * reader->frames.count + 1, sizeof(char *));
    const char **own = labels + reader->frames.count;
    vec_push(&reader->lists, labels);
    view.labels.items = labels;
    view.own.items = own;
    vec_each (frame, &reader->frames) {
        labels[view.labels.count++] = frame_label(frame, &reader->strings);
        view.kernel_frames += frame->kernel;
        if (signs_is_own(frame))
            own[view.own.count++] = frame->symbol;
        add_note(reader, frame);
    }
    view.function = own[0];
    return view;
}

void stack_read_leaf(struct stack_reader *reader, const char *stack)
{
    stack_parse(stack ? strpool_add(&reader->strings, stack, strcspn(stack, "\n")) : NULL,
                &reader->strings, &reader->frames);
    vec_each (frame, &reader->frames)
        add_note(reader, frame);
}

struct table stack_notes(const struct stack_reader *reader)
{
    static const struct column columns[] = {
        {.key = "note", .type = COLUMN_TEXT, .help = "why some frames have no name"}, {0}};
    return TABLE("notes", columns, &reader->notes);
}

void stack_reader_free(struct stack_reader *reader)
{
    vec_each (list, &reader->lists)
        free((void *)*list);
    vec_free(&reader->lists);
    vec_free(&reader->notes);
    map_free(&reader->flawed);
    vec_free(&reader->frames);
    strpool_free(&reader->strings);
}

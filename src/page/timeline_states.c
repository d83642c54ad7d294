#include "page/timeline_states.h"

#include "analysis/graph/homes.h"
#include "base/memory.h"
#include "report/distribution.h"

struct timeline_state_row {
    int64_t kind, entries, site, stack, bucket, event, lands, lost, idle, irq_number, owner;
    const char *irq, *object, *ending;
};

#define ROW struct timeline_state_row

static const struct column state_columns[] = {
    COLUMN(kind, NULL, COLUMN_NUMBER, "an enum timeline_kind"),
    COLUMN(entries, NULL, COLUMN_NUMBER, "how many are in it"),
    COLUMN(site, NULL, COLUMN_NUMBER, "of a sleep"),
    COLUMN(stack, NULL, COLUMN_NUMBER, "of a sample, or with which the thread left the CPU"),
    COLUMN(object, NULL, COLUMN_TEXT, "what the thread sleeps on"),
    COLUMN(owner, NULL, COLUMN_NUMBER, "the tid that holds that, if nothing ends the sleep; or 0"),
    COLUMN(irq, NULL, COLUMN_TEXT, "the interrupt that runs or wakes; empty if it has no name"),
    COLUMN(irq_number, NULL, COLUMN_NUMBER, "its line or vector"),
    COLUMN(lands, NULL, COLUMN_NUMBER, "1 if its time is not the thread's own"),
    COLUMN(lost, NULL, COLUMN_NUMBER, "1 for a gap that lost events made"),
    COLUMN(idle, NULL, COLUMN_NUMBER, "1 for a sample of the idle task"),
    COLUMN(ending, NULL, COLUMN_TEXT, "how the thread left the CPU"),
    COLUMN(bucket, NULL, COLUMN_NUMBER, "log2 of the microseconds of a whole episode"),
    COLUMN(event, NULL, COLUMN_NUMBER, "the sampled one"),
    {0},
};

struct share_row {
    int64_t stack, blocked_ns;
};

#undef ROW
#define ROW struct share_row

static const struct column share_columns[] = {
    COLUMN(stack, NULL, COLUMN_NUMBER, "null for the time that has none"),
    COLUMN(blocked_ns, NULL, COLUMN_MS, "seen or inferred"),
    {0},
};

struct timeline_site_row {
    const char *reason, *call, *held_up_by;
    struct table shares;
};

#undef ROW
#define ROW struct timeline_site_row

static const struct column site_columns[] = {
    COLUMN(reason, NULL, COLUMN_TEXT, "as `waits` gives it"),
    COLUMN(call, NULL, COLUMN_TEXT, "the system call"),
    COLUMN(held_up_by, NULL, COLUMN_TEXT, "lock, io or memory, as a finding gives it; or null"),
    NESTED(shares, share_columns, "its time by stack, largest first"),
    {0},
};

uint32_t timeline_states_number(struct timeline_states *states, const struct timeline_state *state)
{
    uint64_t key = (uint64_t)state->event << 32 | (uint64_t)state->bucket << 24 |
                   (uint64_t)state->ending << 16 | (uint64_t)state->kind << 8 |
                   (uint64_t)state->idle << 3 | (uint64_t)state->lands << 2 |
                   (uint64_t)state->woken_by_interrupt << 1 | state->lost;
    const void *const pointers[] = {state->irq, state->site, state->object};
    key = map_pair(map_pair(key, (uint32_t)state->owner), html_stack_key(state->stack));
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        key = map_pair(key, (uintptr_t)pointers[i]);
    size_t number = map_index(&states->numbers, key, states->list.count);
    if (number == states->list.count)
        vec_push(&states->list, *state);
    return (uint32_t)number;
}

struct timeline_state timeline_states_learn(struct timeline_states *states, const struct span *span)
{
    const struct wait *wait = span->wait;
    if (span->term == TERM_UNKNOWN)
        return (struct timeline_state){.kind = TIMELINE_UNKNOWN};
    if (span->term != TERM_BLOCKED)
        return (struct timeline_state){.kind = span->term == TERM_QUEUED ? TIMELINE_QUEUED
                                                                         : TIMELINE_THROTTLED,
                                       .stack = wait->state == TASK_RUNNABLE ? wait->stack : NULL};

    struct place *site = places_of_span(&states->places, span);
    place_learn(site, span);
    stack_sum_add(vec_at(&states->site_stacks, site->index), wait, span->end_ns - span->start_ns);
    bool by_interrupt = span->waker && span->waker->kind == WOKEN_BY_INTERRUPT;
    return (struct timeline_state){.kind = TIMELINE_BLOCKED,
                                   .irq = by_interrupt ? span->waker->irq : NULL,
                                   .site = site,
                                   .stack = wait->stack,
                                   .object = wait->object,
                                   .owner = span->waker ? 0 : wait->owner,
                                   .woken_by_interrupt = by_interrupt};
}

static int64_t describe_site(struct timeline_states *states, const struct place *site)
{
    if (!site)
        return NO_VALUE;
    size_t number = map_index(&states->site_numbers, site->index, states->site_rows.count);
    if (number < states->site_rows.count)
        return (int64_t)number;

    stack_shares shares = {0};
    VEC(struct share_row) rows = {0};
    stack_sum_share_out(&states->site_stacks.items[site->index], NULL, &shares);
    vec_each (share, &shares)
        vec_push(&rows,
                 (struct share_row){html_stacks_number(&states->stacks, share->stack), share->ns});
    const struct stack *stack = NULL;
    vec_each (share, &shares)
        stack = stack ? stack : share->stack;
    enum reason reason = homes_reason(site, stack);
    vec_free(&shares);
    vec_push(&states->site_rows,
             (struct timeline_site_row){place_reason_name(site), site->call,
                                        reason_is_harmful(reason) ? reason_names[reason] : NULL,
                                        TABLE("shares", share_columns, &rows)});
    return (int64_t)number;
}

static struct timeline_state_row describe_state(struct timeline_states *states,
                                                const struct timeline_state *state)
{
    const char *nameless = state->woken_by_interrupt ? "" : NULL;
    bool is_episode = state->kind >= TIMELINE_SLICE && state->kind <= TIMELINE_WAIT;
    return (struct timeline_state_row){
        .kind = state->kind,
        .entries = state->entries,
        .site = describe_site(states, state->site),
        .stack = html_stacks_number(&states->stacks, state->stack),
        .object = state->object,
        .owner = state->owner,
        .irq = state->irq ? state->irq->name : nameless,
        .irq_number = state->irq ? state->irq->number : NO_VALUE,
        .lands = state->lands,
        .lost = state->lost,
        .idle = state->idle,
        .ending = is_episode ? distribution_ending_name(state->ending) : NULL,
        .bucket = state->bucket ? state->bucket - 1 : NO_VALUE,
        .event = state->event,
    };
}

void timeline_states_describe(struct timeline_states *states, struct table tables[2])
{
    static const struct timeline_state unused = {.kind = TIMELINE_UNKNOWN};
    vec_each (state, &states->list)
        vec_push(&states->state_rows, describe_state(states, state->entries ? state : &unused));
    tables[0] = TABLE("states", state_columns, &states->state_rows);
    tables[1] = TABLE("sites", site_columns, &states->site_rows);
}

void timeline_states_free(struct timeline_states *states)
{
    vec_each (sum, &states->site_stacks)
        stack_sum_free(sum);
    vec_each (site, &states->site_rows)
        free((void *)site->shares.rows);
    vec_free(&states->list);
    vec_free(&states->site_stacks);
    vec_free(&states->state_rows);
    vec_free(&states->site_rows);
    map_free(&states->numbers);
    map_free(&states->site_numbers);
    places_free(&states->places);
    html_stacks_free(&states->stacks);
}

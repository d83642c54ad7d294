#include "analysis/roles.h"

#include "analysis/graph/activity.h"
#include "analysis/stack_sum.h"
#include "analysis/waits/place.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/paged.h"

/* Of the time at its main stack. Threads of every role pass through the same start-up code. */
#define LEAST_SHARE 0.05

/* What is gathered while a thread lives. */
struct habits {
    struct stack_sum *stacks; /* the user parts; NULL until it has one */
    const struct place *anchor;
    int64_t anchor_ns;
    bool had_company; /* in its process */
};

/* Threads that nothing tells apart are one. */
struct member {
    const char *kind; /* its program and the stem of its name */
    const char *stem;
    stack_shares stacks;
    const struct place *anchor;

    size_t leader; /* the index of a member with the same role */
    /* For a leader: one of its role's stacks, and how many of the outer frames they all have. */
    const struct stack *stack;
    size_t common;
    const char *name;
};

struct membership {
    uint64_t serial;
    size_t member;
};

struct roles {
    struct analysis analysis;
    const struct analysis *activity;
    struct places places;
    struct strpool strings;
    struct map user_parts; /* of stacks, interned */
    struct map firsts;     /* of those that differ only in lines */
    VEC(struct habits) by_slot;
    VEC(struct member) members;
    struct map numbers; /* of those, by all that decides their role */
    struct paged memberships;
};

size_t roles_stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && strchr("0123456789-_:/.# ", name[length - 1]))
        length--;
    return length;
}

/* A stack that stops short would hide what the others have in common. */
static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct roles *roles = (struct roles *)sink;
    const struct stack *stack = episode->wait->stack;
    if (!stack_has_user_frames(stack) || stack_is_truncated(stack))
        return;
    struct map_entry *entry = map_put(&roles->user_parts, (uintptr_t)stack);
    if (!entry->pointer)
        entry->pointer =
            (void *)stack_first_alike(&roles->firsts, stack_user_part(&roles->strings, stack));
    struct habits *habits = vec_at(&roles->by_slot, episode->thread->slot);
    if (!habits->stacks)
        habits->stacks = NEW(struct stack_sum);
    stack_sum_add(habits->stacks, &(struct wait){.stack = entry->pointer},
                  episode->end_ns - episode->start_ns);
}

static void keep_main_stacks(const struct stack_sum *stacks, struct member *member)
{
    int64_t most_ns = 0;
    vec_each (share, &stacks->seen)
        most_ns = max64(most_ns, share->ns);
    vec_each (share, &stacks->seen)
        if (ratio(share->ns, most_ns) >= LEAST_SHARE)
            vec_push(&member->stacks, *share);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct roles *roles = (struct roles *)sink;
    struct habits *habits = vec_at(&roles->by_slot, span->thread->slot);
    habits->had_company |= span->thread->process && span->thread->process->threads > 1;
    if (span->term == TERM_BLOCKED && span->end_ns - span->start_ns > habits->anchor_ns &&
        span->last_cpu >= 0) {
        habits->anchor = places_of_span(&roles->places, span);
        habits->anchor_ns = span->end_ns - span->start_ns;
    }
}

static uint64_t anchor_key(const struct member *member)
{
    const struct place *place = member->anchor;
    return place ? ((uintptr_t)place->key.what * 31 + (uint64_t)place->key.depth +
                    place->key.callers) *
                           31 +
                       place->key.reason
                 : 0;
}

static void add_member(struct roles *roles, const struct thread *thread,
                       const struct habits *habits)
{
    struct member member = {0};
    /* A process that came and went alone had one job, whichever of its waits we happened to see. */
    bool had_one_job = thread->process && thread->process->pid == thread->tid &&
                       !habits->had_company && !ledger_is_cutting(roles->analysis.context.ledger);
    if (!had_one_job) {
        member.anchor = habits->anchor;
        if (habits->stacks)
            keep_main_stacks(habits->stacks, &member);
    }
    const char *name = thread->name ? thread->name : "thread";
    const char *program = thread_program(thread) ? thread_program(thread) : name;
    member.stem = strpool_add(&roles->strings, name, roles_stem_length(name));
    AUTO_FREE char *kind =
        memory_printf("%.*s\n%s", (int)roles_stem_length(program), program, member.stem);
    member.kind = strpool_add_text(&roles->strings, kind);
    uint64_t key = map_pair((uintptr_t)member.kind, anchor_key(&member));
    key = map_pair(key, member.anchor ? (uintptr_t)member.anchor->call : 0);
    vec_each (share, &member.stacks)
        key = map_pair(key, (uintptr_t)share->stack);
    member.leader = map_index(&roles->numbers, key, roles->members.count);
    paged_push(&roles->memberships, &(struct membership){thread->serial, member.leader});
    if (member.leader == roles->members.count)
        vec_push(&roles->members, member);
    else
        vec_free(&member.stacks);
}

static int compare_memberships(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;
    return compare64((int64_t)a->serial, (int64_t)b->serial);
}

static void forget(struct habits *habits)
{
    if (habits->stacks)
        stack_sum_free(habits->stacks);
    free(habits->stacks);
    *habits = (struct habits){0};
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct roles *roles = (struct roles *)sink;
    struct habits *habits = vec_at(&roles->by_slot, thread->slot);
    if (scope_has_thread(roles->analysis.context.scope, thread) &&
        (!roles->activity || activity_had_room(roles->activity, thread)))
        add_member(roles, thread, habits);
    forget(habits);
}

static size_t leader_of(struct member *members, size_t index)
{
    while (members[index].leader != index)
        index = members[index].leader = members[members[index].leader].leader;
    return index;
}

/* Joins the role of the first member of its kind that came with this key, or becomes that member.
 */
static void meet(struct roles *roles, struct map *firsts, size_t index, uint64_t key, bool joins)
{
    struct member *members = roles->members.items;
    struct map_entry *first = map_put(firsts, key * 1000003 + (uintptr_t)members[index].kind);
    if (!first->number)
        first->number = (int64_t)index + 1;
    else if (joins)
        members[leader_of(members, index)].leader = leader_of(members, (size_t)first->number - 1);
}

static void group(struct roles *roles)
{
    struct map by_stack = {0};
    struct map by_anchor = {0};
    for (int has_stacks = 1; has_stacks >= 0; has_stacks--) {
        for (size_t i = 0; i < roles->members.count; i++) {
            const struct member *member = &roles->members.items[i];
            if ((member->stacks.count > 0) != has_stacks)
                continue;
            vec_each (share, &member->stacks)
                meet(roles, &by_stack, i, (uintptr_t)share->stack, true);
            meet(roles, &by_anchor, i, anchor_key(member), !has_stacks);
        }
    }
    map_free(&by_stack);
    map_free(&by_anchor);
}

static void narrow_common(struct member *leader, const struct stack *stack)
{
    if (!leader->stack) {
        leader->stack = stack;
        leader->common = stack->count;
    }
    size_t same = 0;
    while (same < leader->common && same < stack->count &&
           frame_is_same_function(leader->stack->frames[leader->stack->count - 1 - same],
                                  stack->frames[stack->count - 1 - same]))
        same++;
    leader->common = same;
}

static const char *common_function(const struct member *leader)
{
    for (size_t left = leader->common; left; left--)
        if (frame_is_own(leader->stack->frames[leader->stack->count - left]))
            return leader->stack->frames[leader->stack->count - left]->symbol;
    return NULL;
}

static void finish(struct analysis *analysis, const struct period *period)
{
    struct roles *roles = (struct roles *)analysis;
    struct member *members = roles->members.items;
    paged_sort(&roles->memberships, compare_memberships);
    group(roles);
    for (size_t i = 0; i < roles->members.count; i++) {
        struct member *leader = &members[members[i].leader = leader_of(members, i)];
        vec_each (share, &members[i].stacks)
            narrow_common(leader, share->stack);
    }
    for (size_t i = 0; i < roles->members.count; i++) {
        struct member *member = &members[i];
        if (member->leader != i)
            continue;
        member->name = common_function(member);
        const char *call = member->anchor ? member->anchor->call : NULL;
        AUTO_FREE char *name =
            memory_printf("%s%s%s", member->stem, call ? " in " : "", call ? call : "");
        if (!member->name)
            member->name = strpool_add_text(&roles->strings, name);
    }
}

static void release(struct analysis *analysis)
{
    struct roles *roles = (struct roles *)analysis;
    vec_each (habits, &roles->by_slot)
        forget(habits);
    vec_each (member, &roles->members)
        vec_free(&member->stacks);
    vec_free(&roles->by_slot);
    vec_free(&roles->members);
    map_free(&roles->numbers);
    paged_free(&roles->memberships);
    map_free(&roles->user_parts);
    map_free(&roles->firsts);
    strpool_free(&roles->strings);
    places_free(&roles->places);
}

struct analysis *roles_create(const struct analysis_context *context)
{
    static const struct analysis prototype = {
        .sink = {.thread_span = on_span,
                 .episode = on_episode,
                 .unwanted_episodes = ~(1U << EPISODE_OFF),
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct roles *roles = analysis_create(sizeof(*roles), &prototype, context);
    roles->memberships = PAGED(struct membership);
    return &roles->analysis;
}

void roles_limit_to(struct analysis *analysis, const struct analysis *activity)
{
    ((struct roles *)analysis)->activity = activity;
}

struct thread_role roles_of(const struct analysis *analysis, uint64_t serial)
{
    struct roles *roles = (struct roles *)analysis;
    const struct membership *found =
        paged_find(&roles->memberships, &(struct membership){serial}, compare_memberships);
    if (!found)
        return (struct thread_role){SIZE_MAX};
    size_t leader = roles->members.items[found->member].leader;
    return (struct thread_role){leader, roles->members.items[leader].name};
}

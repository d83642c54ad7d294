/* What the links of finished chains say. */
#include "analysis/waits/chain.h"

enum outcome outcome_of(const struct place *place)
{
    if (place->key.is_interrupt)
        return strcmp(place_reason_name(place), "timer") == 0 ? OUTCOME_TIMER : OUTCOME_INTERRUPT;
    switch (place->key.term) {
    case TERM_RUNNING:
        return OUTCOME_RUNNING;
    case TERM_QUEUED:
        return OUTCOME_QUEUED;
    case TERM_THROTTLED:
        return OUTCOME_THROTTLED;
    default:
        return place->reason == REASON_IO       ? OUTCOME_IO
               : place->reason == REASON_MEMORY ? OUTCOME_MEMORY
                                                : OUTCOME_UNKNOWN;
    }
}

bool link_has_thread(const struct link *link, uint64_t serial)
{
    return link->serial == serial || link_threads_find(&link->threads, serial);
}

int64_t link_thread_ns(const struct link *link, uint64_t serial)
{
    const struct link_thread *thread = link_threads_find(&link->threads, serial);
    return link->serial == serial ? link->serial_ns : thread ? thread->ns : 0;
}

const struct link *link_child_at(const struct link *link, const struct place *place)
{
    link_each_child (child, link)
        if (child->place == place)
            return child;
    return NULL;
}

const struct link *link_largest_child(const struct link *link)
{
    const struct link *largest = NULL;
    for (const struct link *child = link->children; child; child = child->sibling)
        if (child->ns >= (largest ? largest->ns : 1))
            largest = child;
    return largest;
}

int64_t link_own_ns(const struct link *link)
{
    int64_t own_ns = link->ns;
    for (const struct link *child = link->children; child; child = child->sibling)
        own_ns -= child->ns;
    return own_ns;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
void link_each_outcome(const struct link *link,
                       void (*visit)(void *user, const struct link *link, enum outcome outcome,
                                     int64_t ns),
                       void *user)
{
    visit(user, link, OUTCOME_UNKNOWN, link_own_ns(link));
    for (const struct link *child = link->children; child; child = child->sibling) {
        if (outcome_of(child->place) == OUTCOME_UNKNOWN)
            link_each_outcome(child, visit, user);
        else
            visit(user, child, outcome_of(child->place), child->ns);
    }
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOMES] = {"io",        "memory", "running",   "queued",
                                                "throttled", "timer",  "interrupt", "unknown"};
    return names[outcome];
}

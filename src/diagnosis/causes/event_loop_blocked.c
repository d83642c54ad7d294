/* event-loop-blocked: an event loop sleeps in a handler, and can serve nothing else meanwhile.
 * Waits for I/O and for locks have rules of their own. */
#include "diagnosis/causes/event_loop.h"

#include "diagnosis/causes/waiting.h"

/* Of the life of the loop's threads. */
#define LEAST_SHARE 0.25
#define SHORTEST_NS (100 * MS)
/* A handler that never returns is a mode of the program, and a single epoll is no loop. */
#define LEAST_WAITS 3
#define MOST_FINDINGS 3

struct stall {
    const struct site_row *site; /* the largest */
    int64_t blocked_ns, count, waiters, max_ns;
};

/* The index of the frame that made the system call, past the C library's wrappers. */
static size_t caller_in(const struct stack_view *view)
{
    size_t index = (size_t)or_zero(view->kernel_frames);
    while (index < view->labels.count && view->labels.items[index] != view->function &&
           (strstr(view->labels.items[index], "epoll_") ||
            strstr(view->labels.items[index], "syscall") ||
            after_prefix(view->labels.items[index], "libc.")))
        index++;
    return index;
}

/* These libraries wait in one function and run their timers in another. */
static bool drives_a_loop(const char *function)
{
    return strcmp(function, "uv_run") == 0 || strcmp(function, "event_base_loop") == 0 ||
           strcmp(function, "ev_run") == 0;
}

static bool is_epoll(const struct site_row *site)
{
    return site->call && after_prefix(site->call, "epoll");
}

/* The index of the function that waits here; for a loop, of the one that calls its handlers. */
static size_t owner_of(const struct site_row *site)
{
    size_t index = caller_in(&site->view);
    return index + (is_epoll(site) && index + 1 < site->view.labels.count &&
                    drives_a_loop(site->view.labels.items[index + 1]));
}

static bool is_called_from(const struct site_row *site, const char *function)
{
    for (size_t i = owner_of(site) + 1; i < site->view.labels.count; i++)
        if (site->view.labels.items[i] == function)
            return true;
    return false;
}

bool event_loop_is_held_by(const struct survey *survey, const struct site_row *site)
{
    site_each (loop, survey) {
        if (!is_epoll(loop) || loop->count < LEAST_WAITS || !site->link || !loop->link ||
            !link_has_thread(loop->link, site->link->serial))
            continue;
        size_t owner = owner_of(loop);
        if (owner < loop->view.labels.count &&
            strcmp(loop->view.labels.items[owner], TRUNCATED_SYMBOL) != 0 &&
            is_called_from(site, loop->view.labels.items[owner]))
            return true;
    }
    return false;
}

static void say_wait(struct finding *finding, const struct site_row *site)
{
    const struct link *next = site->link ? link_largest_child(site->link) : NULL;
    if (!next || 2 * next->ns < site->link->ns)
        return;
    struct link_row waker = link_describe(next, site->link->ns);
    if (next->serial)
        memory_append(&finding->summary, " It mostly waits for %s%s.",
                      finding_name(&next->who).text,
                      waker.threads > 1 ? " and others like it" : "");
    else if (strcmp(waker.reason, "timer") == 0)
        memory_append(&finding->summary, " It mostly waits for a timer.");
}

static void report(const struct survey *survey, finding_list *findings, const struct stall *stall,
                   double share)
{
    const struct site_row *site = stall->site;
    AUTO_FREE char *process = waiting_process(site);
    struct finding *finding =
        finding_add(findings, "event-loop-blocked", waiting_severity(survey, stall->blocked_ns),
                    stall->blocked_ns);
    waiting_subject(finding, site);
    memory_append(&finding->title, "A handler blocks the event loop of %s", process);
    memory_append(&finding->summary,
                  "For %s of the time the loop sleeps inside a handler, and serves nothing else: "
                  "%s waits",
                  units_percent(share).text, units_count(stall->count).text);
    if (stall->max_ns > 0)
        memory_append(&finding->summary, " of up to %s", units_duration(stall->max_ns).text);
    memory_append(&finding->summary, ".");
    say_wait(finding, site);
    memory_append(&finding->advice, EVENT_LOOP_ADVICE);

    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "waits", stall->count);
    facts_number(&finding->evidence, "longest_wait_ns", stall->max_ns);
    facts_text(&finding->evidence, "call", site->call);
    waiting_say_stack(finding, site);
    waiting_suggest(finding, survey, site);
}

static void apply(const struct survey *survey, finding_list *findings)
{
    VEC(struct stall) stalls = {0};
    struct map numbers = {0};
    site_each (site, survey) {
        if (reason_is_harmful(site->code) || !event_loop_is_held_by(survey, site))
            continue;
        uint64_t key = map_pair((uintptr_t)site->comm, (uint64_t)site->pid);
        struct stall *stall = vec_at(&stalls, map_index(&numbers, key, stalls.count));
        if (!stall->site || site->blocked_ns > stall->site->blocked_ns)
            stall->site = site;
        stall->blocked_ns += site->blocked_ns;
        stall->count += site->count;
        stall->waiters = max64(stall->waiters, site->waiters);
        stall->max_ns = max64(stall->max_ns, site->max_ns);
    }
    int found = 0;
    vec_each (stall, &stalls) {
        double share = ratio(stall->blocked_ns / stall->waiters, survey->wall_ns);
        if (share >= LEAST_SHARE && stall->blocked_ns >= SHORTEST_NS &&
            stall->count >= LEAST_WAITS && found++ < MOST_FINDINGS)
            report(survey, findings, stall, share);
    }
    vec_free(&stalls);
    map_free(&numbers);
}

const struct rule event_loop_blocked_rule = {apply, {"event-loop-blocked"}, SEES_REASONS};

/* io-wait, memory-pressure, event-loop-blocked and bottleneck. */
#include <inttypes.h>

#include "analysis/cgroup_name.h"
#include "diagnosis/wording/wording.h"
#include "report/waits.h"

#define EVENT_LOOP_ADVICE "Use the call's asynchronous form, or hand it to another thread."

/* The largest of those where threads wait for the cause itself. */
static const struct wait_site *main_site(const struct loss_group *group, int64_t *count)
{
    const struct wait_site *site = NULL;
    *count = 0;
    vec_each (via, &group->vias) {
        site = site || via->is_behind ? site : via->site;
        *count += via->is_behind ? 0 : via->site->count;
    }
    return site ? site : group->root.site;
}

static void say_behind(struct finding *finding, const struct diagnosis_input *input,
                       const struct loss_group *group, const char *what)
{
    bool at_locks = true;
    vec_each (via, &group->vias)
        at_locks &= !via->is_behind || via->site->reason == REASON_LOCK;
    if (ratio(group->behind_ns, input->wall_ns) >= A_LITTLE / 2)
        memory_append(&finding->summary, " Another %.1f wait for %s %s.",
                      ratio(group->behind_ns, input->wall_ns),
                      at_locks ? "locks whose holders are" : "threads that are", what);
}

void word_io(struct finding *finding, const struct diagnosis_input *input,
             const struct loss_group *group)
{
    int64_t count = 0;
    const struct wait_site *site = main_site(group, &count);
    const struct site_sum *sum = waits_sum(input->waits, site->place);
    const char *file = group->root.detail, *call = site->place->call;
    int64_t p99_ns = site_percentile_ns(input, site, 99);
    double threads = ratio(group->ns > group->behind_ns ? group->ns - group->behind_ns : site->ns,
                           input->wall_ns);
    bool flushes = call && strstr(call, "sync");
    const struct thread_activity *thread = group->root.thread;

    finding_about_thread(finding, &thread->who);
    memory_append(&finding->title, "%s waits for %s%s", phrase_program(thread->role->program).text,
                  flushes ? (file ? "flushes of " : "flushes")
                  : file  ? "I/O on "
                          : "I/O",
                  file ? basename(file) : "");
    memory_append(&finding->summary, "On average %.2f threads wait for I/O%s%s", threads,
                  file ? " on " : "", file ? file : "");
    if (call)
        memory_append(&finding->summary, ", most of all in %s", call);
    if (p99_ns != NO_VALUE)
        memory_append(&finding->summary, ": %s waits a second there, with a p99 of %s",
                      units_count((int64_t)(ratio(sum->count, input->wall_ns) * SECOND)).text,
                      units_duration(p99_ns).text);
    memory_append(&finding->summary, ".");
    const struct visit *visit = activity_visit(thread, site->place);
    if (thread->role->count == 1 && visit)
        memory_append(&finding->summary, " That is %s of the time of %s.",
                      units_percent(ratio(visit->ns, thread->wall_ns)).text,
                      phrase_thread(&thread->who).text);
    const struct wait_object *largest = sum ? site_sum_largest_object(sum) : NULL;
    if (!file && largest && largest->name)
        memory_append(&finding->summary, " Of the %s files there, %s has most: %s.",
                      units_count((int64_t)sum->objects.count).text, largest->name,
                      units_percent(ratio(largest->ns, sum->blocked_ns)).text);
    say_behind(finding, input, group, "in that I/O");
    if (site->purpose == IN_HANDLER) {
        memory_append(&finding->summary,
                      " The call blocks an event loop, which serves nothing else meanwhile.");
        memory_append(&finding->advice, EVENT_LOOP_ADVICE " ");
    }
    if (group->severity == SEVERITY_INFO)
        memory_append(&finding->summary, " It is background work, for which nothing else waits.");
    else
        memory_append(
            &finding->advice, "%s",
            flushes ? "Flush less often, as by committing more at a time, or put the file on a "
                      "device that flushes faster."
                    : "Read and write less, give the cache more memory, or use a faster device.");

    facts_text(&finding->evidence, "file", file);
    facts_text(&finding->evidence, "call", call);
    facts_real(&finding->evidence, "threads", threads);
    facts_real(&finding->evidence, "threads_behind_locks", ratio(group->behind_ns, input->wall_ns));
    facts_number(&finding->evidence, "waits", count);
    facts_number(&finding->evidence, "p99_ns", p99_ns);
    say_where(finding, input, site_stack(input, site));
    suggest_waits(finding, input, thread);
}

enum shortage { SHORT_BY_RECLAIM, SHORT_BY_FAULTS, SHORT_BY_WRITEBACK };

static enum shortage shortage_at(const struct wait_site *site)
{
    stack_each (frame, site ? site->example.stack : NULL)
        if (frame->symbol && strstr(frame->symbol, "balance_dirty_pages"))
            return SHORT_BY_WRITEBACK;
    return site && site->place->call && strcmp(site->place->call, "fault") == 0 ? SHORT_BY_FAULTS
                                                                                : SHORT_BY_RECLAIM;
}

void word_memory(struct finding *finding, const struct diagnosis_input *input,
                 const struct loss_group *group)
{
    static const char *const names[] = {"reclaim", "major-faults", "writeback"};
    static const char *const words[] = {"reclaiming memory", "waiting for pages to be read in",
                                        "being throttled while dirty pages are written back"};
    int64_t count = 0;
    const struct wait_site *site = group->root.site ? main_site(group, &count) : NULL;
    const struct thread_activity *thread = group->root.thread;
    const struct cgroup_limit *limit = &thread->limits[LIMIT_MEMORY];
    enum shortage shortage = shortage_at(site);
    double threads = ratio(group->ns - group->behind_ns, input->wall_ns);

    facts_text(&finding->subject, "cgroup", limit->cgroup ? limit->cgroup : thread->cgroup);
    finding_about_thread(finding, &thread->who);
    memory_append(&finding->title, "%s %s", phrase_program(thread->role->program).text,
                  shortage == SHORT_BY_WRITEBACK ? "writes faster than the disk takes it"
                  : limit->cgroup || shortage == SHORT_BY_RECLAIM ? "is short of memory"
                                                                  : "waits for major faults");
    memory_append(&finding->summary, "On average %.2f threads are %s", threads, words[shortage]);
    if (count)
        memory_append(&finding->summary, ", in %s waits a second",
                      units_count((int64_t)(ratio(count, input->wall_ns) * SECOND)).text);
    memory_append(&finding->summary, ".");
    say_behind(finding, input, group, "held up so");
    if (limit->cgroup) {
        memory_append(&finding->summary, " The cgroup %s is at its limit of %s MiB.",
                      cgroup_name(limit->cgroup, input->strings),
                      units_count(limit->value >> 20).text);
        memory_append(&finding->advice, "Raise that limit (memory.max and memory.high, or "
                                        "memory.limit_in_bytes in version 1), or use less memory.");
    } else {
        memory_append(
            &finding->advice, "%s",
            shortage == SHORT_BY_WRITEBACK
                ? "Write less, or use a faster device; more dirty memory only puts it off."
            : shortage == SHORT_BY_FAULTS ? "If the same pages are read again and again, free some "
                                            "memory; if not, read ahead, as with madvise()."
                                          : "Free some memory, or add more.");
    }
    facts_text(&finding->evidence, "kind", names[shortage]);
    facts_real(&finding->evidence, "threads", threads);
    facts_number(&finding->evidence, "waits", count);
    facts_number(&finding->evidence, "limit_bytes", limit->cgroup ? limit->value : NO_VALUE);
    if (site)
        say_where(finding, input, site_stack(input, site));
    else
        say_what_it_runs(finding, input, thread);
    suggest_waits(finding, input, thread);
}

static void say_awaited(struct finding *finding, const struct diagnosis_input *input,
                        const struct thread_activity *thread, const struct wait_site *site)
{
    const struct visit *visit = activity_visit(thread, site->place);
    const struct thread_activity *waker = visit ? graph_waker(input->graph, visit) : NULL;
    const struct link *next = site->link ? link_largest_child(site->link) : NULL;
    if (waker) {
        memory_append(&finding->summary, " It mostly waits for %s%s.",
                      phrase_thread(&waker->who).text,
                      waker->role->count > 1 ? " and others like it" : "");
        finding_add_thread(finding, "culprit", &waker->who, NO_VALUE);
    } else if (site->reason == REASON_TIMER ||
               (next && next->place->key.is_interrupt &&
                strcmp(place_reason_name(next->place), "timer") == 0)) {
        memory_append(&finding->summary, " It mostly waits for a timer.");
    }
}

void word_handler(struct finding *finding, const struct diagnosis_input *input,
                  const struct loss_group *group)
{
    int64_t count = 0, life_ns = 0, lost_ns = 0;
    const struct wait_site *site = main_site(group, &count);
    const struct thread_activity *loop = group->root.thread;
    int64_t longest_ns = site_percentile_ns(input, site, 100);
    vec_each (victim, &group->victims) {
        life_ns += victim->ns > victim->behind_ns ? victim->thread->wall_ns : 0;
        lost_ns += victim->ns - victim->behind_ns;
    }
    double share = life_ns ? ratio(lost_ns, life_ns) : ratio(site->ns, loop->wall_ns);
    finding_about_thread(finding, &loop->who);
    memory_append(&finding->title, "A handler blocks the event loop of %s",
                  phrase_process(loop).text);
    memory_append(&finding->summary,
                  "For %s of the time the loop sleeps inside a handler, and serves nothing else: ",
                  units_percent(share).text);
    if (count)
        memory_append(&finding->summary, "%s wait%s", units_count(count).text, units_plural(count));
    else
        memory_append(&finding->summary, "one wait that has not ended");
    if (longest_ns > 0)
        memory_append(&finding->summary, " of up to %s", units_duration(longest_ns).text);
    memory_append(&finding->summary, ".");
    say_awaited(finding, input, loop, site);
    memory_append(&finding->advice, EVENT_LOOP_ADVICE);

    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "waits", count);
    facts_number(&finding->evidence, "longest_wait_ns", longest_ns);
    facts_text(&finding->evidence, "call", site->place->call);
    say_where(finding, input, site_stack(input, site));
    suggest_waits(finding, input, loop);
}

void word_long_handler(struct finding *finding, const struct diagnosis_input *input,
                       const struct loss_group *group)
{
    const struct thread_activity *loop = group->root.thread;
    double share = ratio(loop->long_runs_ns, loop->wall_ns);
    finding_about_thread(finding, &loop->who);
    memory_append(&finding->title, "A handler blocks the event loop of %s",
                  phrase_process(loop).text);
    memory_append(&finding->summary,
                  "For %s of the time the loop computes without a look at its other clients: %s "
                  "runs of up to %s, among many brief ones.",
                  units_percent(share).text, units_count(loop->long_runs).text,
                  units_duration(loop->longest_run_ns).text);
    say_what_it_runs(finding, input, loop);
    memory_append(
        &finding->advice,
        "Make those requests cheaper, split them into steps, or hand them to another thread.");
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "runs", loop->long_runs);
    facts_number(&finding->evidence, "longest_run_ns", loop->longest_run_ns);
    finding_suggest(finding, input, "profile -g -t %" PRId64, loop->who.tid);
}

void word_bottleneck(struct finding *finding, const struct diagnosis_input *input,
                     const struct loss_group *group)
{
    const struct thread_activity *stage = group->root.thread, *waiter = group->root.detail;
    const struct role *role = stage->role;
    const struct visit *visit = graph_main_sleep(stage);
    const struct wait_site *site = visit ? graph_site(input->graph, visit->place) : NULL;
    double share = ratio(site ? visit->ns : stage->on_cpu_ns, stage->wall_ns);
    struct phrase name = phrase_thread(&stage->who);

    finding_about_thread(finding, &stage->who);
    if (role->count == 1)
        memory_append(&finding->title, "%s is never free, and work waits for it", name.text);
    else
        memory_append(&finding->title, "The %s %s of %s are never free, and work waits for them",
                      units_count(role->count).text,
                      stage->who.tid == stage->who.pid ? "workers" : "threads",
                      phrase_program(role->program).text);
    memory_append(&finding->summary, "%s waits for work %s of the time. It is ", name.text,
                  units_percent(ratio(role->free_ns, role->life_ns)).text);
    if (site)
        say_state(&finding->summary, site->place);
    else
        memory_append(&finding->summary, "on a CPU");
    memory_append(&finding->summary, " for %s", units_percent(share).text);
    if (site && visit->count)
        memory_append(&finding->summary, ", %s at a time, in the middle of its work",
                      units_duration(visit->ns / visit->count).text);
    memory_append(&finding->summary, ".");
    if (site && site->reason != REASON_TIMER)
        say_awaited(finding, input, stage, site);
    if (waiter) {
        memory_append(&finding->summary, " %s is held up by it.", phrase_thread(&waiter->who).text);
        finding_add_thread(finding, "victim", &waiter->who, NO_VALUE);
    }
    if (role->program->backlog)
        memory_append(&finding->summary, " %s connections wait to be accepted.",
                      units_count(role->program->backlog).text);
    memory_append(
        &finding->advice, "%s",
        site ? "Shorten that wait, or run more of these side by side; more CPUs will not help."
             : "Make its work cheaper, or share it among more threads.");
    say_pool_setting(finding, input, stage);

    facts_number(&finding->evidence, "threads", role->count);
    facts_real(&finding->evidence, "share", share);
    facts_text(&finding->evidence, "reason", site ? place_reason_name(site->place) : "running");
    facts_text(&finding->evidence, "call", site ? site->place->call : NULL);
    facts_number(&finding->evidence, "waiter_tid", waiter ? waiter->who.tid : NO_VALUE);
    if (site)
        say_where(finding, input, site_stack(input, site));
    else
        say_what_it_runs(finding, input, stage);
    finding_suggest(finding, input, "threads -t %" PRId64 " --path", stage->who.tid);
}

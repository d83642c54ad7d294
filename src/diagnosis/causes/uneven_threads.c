/* uneven-threads: of several threads with the same job, one has nearly all the work, while CPUs
 * that the others could use are idle. */
#include <inttypes.h>

#include "analysis/roles.h"
#include "diagnosis/causes/waiting.h"

/* The busy one's share of its life, which must be most of the interval, as must its peers'. */
#define BUSY 0.75
#define LEAST_LIFE 0.5
#define SHORTEST_NS (200 * MS)
/* A peer's time on CPU against the busy one's. With less it is a thread that has no work at all. */
#define LEAST_WORK 0.02
/* The same for the time that the mean peer wanted a CPU. */
#define MOST_WORK 0.4
#define LEAST_IDLE 0.25
/* A site's average threads, and the share of their time, for them to be waiting for the busy one.
 */
#define LEAST_WAITERS 0.25
#define FOR_IT_SHARE 0.5
/* Of one program, the busiest first. Each is compared with all the others. */
#define MOST_EXAMINED 1024

static bool has_own_name(const struct thread_activity *thread)
{
    return thread->who.comm != thread->process_name;
}

static bool is_alike(const struct survey *survey, const struct thread_activity *busy,
                     const struct thread_activity *other)
{
    if (other == busy || !other->in_scope || other->pooled || !busy->who.comm || !other->who.comm ||
        other->process_name != busy->process_name)
        return false;
    size_t length = roles_stem_length(busy->who.comm);
    return length == roles_stem_length(other->who.comm) &&
           strncmp(busy->who.comm, other->who.comm, length) == 0 &&
           ratio(other->wall_ns, survey->wall_ns) >= LEAST_LIFE &&
           ratio(other->on_cpu_ns, busy->on_cpu_ns) >= LEAST_WORK;
}

/* As at a barrier. But a main thread's helpers wait for it too, and have another job. */
static bool waits_for(const struct survey *survey, const struct thread_activity *other,
                      const struct thread_activity *busy)
{
    bool may_be_helper = busy->who.tid == busy->who.pid && other->who.pid == busy->who.pid;
    site_each (site, survey) {
        const struct place *place = site->place;
        if (!site->link || place->key.reason != REASON_CONDITION || site->threads < LEAST_WAITERS ||
            (may_be_helper && place->reason != REASON_PARKED))
            continue;
        const struct link *next = link_largest_child(site->link);
        if (next && next->serial == busy->serial &&
            ratio(next->serial_ns, site->link->ns) >= FOR_IT_SHARE &&
            (site->link->serial == other->serial || map_find(&site->link->threads, other->serial)))
            return true;
    }
    return false;
}

static bool is_peer(const struct survey *survey, const struct thread_activity *busy,
                    const struct thread_activity *other)
{
    return is_alike(survey, busy, other) &&
           ((has_own_name(busy) && other->who.pid == busy->who.pid) ||
            waits_for(survey, other, busy) ||
            (other->who.pid == busy->who.pid && roles_of(survey->roles, busy->serial).id ==
                                                    roles_of(survey->roles, other->serial).id));
}

static bool examine(const struct survey *survey, finding_list *findings,
                    const struct thread_activity *busy)
{
    int64_t peers = 0;
    int64_t on_cpu_ns = 0;
    int64_t wanted_ns = 0;
    vec_each (other, &survey->activity->threads) {
        if (is_peer(survey, busy, other)) {
            peers++;
            on_cpu_ns += other->on_cpu_ns;
            wanted_ns += other->on_cpu_ns + other->throttled_ns + activity_starved_ns(other);
        }
    }
    if (!peers || ratio(wanted_ns / peers, busy->on_cpu_ns) > MOST_WORK)
        return false;

    /* Shared evenly, the work would end this much sooner, as far as there are CPUs for it. */
    int64_t even_ns = (busy->on_cpu_ns + on_cpu_ns) / min64(peers + 1, (int64_t)survey->cpu_count);
    struct phrase name = finding_name(&busy->who);
    double share = ratio(busy->on_cpu_ns, busy->on_cpu_ns + on_cpu_ns);
    struct finding *finding = finding_add(findings, "uneven-threads", SEVERITY_WARNING,
                                          max64(0, busy->on_cpu_ns - even_ns));
    finding_about_thread(finding, &busy->who);
    finding->busy = busy->who;
    memory_append(&finding->title, "%s does %s of the work of %" PRId64 " like threads", name.text,
                  units_percent(share).text, peers + 1);
    memory_append(&finding->summary,
                  "%s was on a CPU %s of the time, and the other%s %s%s. The machine had %.1f CPUs "
                  "idle meanwhile.",
                  name.text, units_percent(ratio(busy->on_cpu_ns, busy->wall_ns)).text,
                  units_plural(peers),
                  units_percent(ratio(on_cpu_ns / peers, survey->wall_ns)).text,
                  peers > 1 ? " on average" : "", ratio(survey->machine->idle_ns, survey->wall_ns));
    memory_append(&finding->advice, "Divide the work into smaller pieces, or let a thread that is "
                                    "free take from the others' share.");
    facts_number(&finding->evidence, "threads", peers + 1);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "on_cpu_ns", busy->on_cpu_ns);
    facts_number(&finding->evidence, "peer_on_cpu_ns", on_cpu_ns / peers);
    finding_suggest(finding, survey, "threads --limit %" PRId64, peers + 4);
    return true;
}

static void apply(const struct survey *survey, finding_list *findings)
{
    if (ratio(survey->machine->idle_ns, survey->wall_ns) < LEAST_IDLE)
        return;
    struct map examined = {0};
    vec_each (thread, &survey->activity->threads)
        if (thread->on_cpu_ns >= SHORTEST_NS && ratio(thread->on_cpu_ns, thread->wall_ns) >= BUSY &&
            ratio(thread->wall_ns, survey->wall_ns) >= LEAST_LIFE &&
            survey_concerns(survey, thread) &&
            map_put(&examined, activity_program_key(thread))->number++ < MOST_EXAMINED &&
            examine(survey, findings, thread))
            break;
    map_free(&examined);
}

const struct rule uneven_threads_rule = {apply, {"uneven-threads"}};

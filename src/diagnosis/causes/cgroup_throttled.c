/* cgroup-throttled: a quota stops threads that have work. No other task is to blame, however it
 * looks to a tool that cannot see the quota. */
#include "analysis/cgroup_name.h"
#include "diagnosis/causes/waiting.h"

/* Of the time that the cgroup's threads ran or were throttled. */
#define LEAST_SHARE 0.05
#define SHORTEST_NS (50 * MS)
#define MOST_FINDINGS 3

struct throttling {
    const char *cgroup;
    const struct thread_activity *worst;
    int64_t throttled_ns, on_cpu_ns, threads; /* in the scope */
};

static int compare_throttlings(const void *left, const void *right)
{
    return compare64(((const struct throttling *)right)->throttled_ns,
                     ((const struct throttling *)left)->throttled_ns);
}

static int64_t cgroup_on_cpu_ns(const struct survey *survey, const char *cgroup)
{
    int64_t on_cpu_ns = 0;
    vec_each (thread, &survey->activity->threads)
        on_cpu_ns += thread->cgroup == cgroup ? thread->on_cpu_ns : 0;
    return on_cpu_ns;
}

/* `part` is its share of all throttling, and so of what follows from that. */
static void report(const struct survey *survey, finding_list *findings,
                   const struct throttling *group, double part)
{
    struct strpool strings = {0};
    const char *cgroup = group->cgroup ? cgroup_name(group->cgroup, &strings) : "its cgroup";
    double share = ratio(group->throttled_ns, group->throttled_ns + group->on_cpu_ns);
    int64_t behind_ns = (int64_t)(part * (double)waiting_folded_ns(survey, OUTCOME_THROTTLED));
    int64_t idle_ns = (int64_t)(part * (double)idle_cause(survey->idle, CAUSE_QUOTA)->idle_ns);
    AUTO_FREE char *who = memory_printf("%s", finding_name(&group->worst->who).text);
    if (group->threads > 1)
        memory_append(&who, " and %s more", units_count(group->threads - 1).text);
    int64_t lost_ns = group->throttled_ns + behind_ns;

    struct finding *finding =
        finding_add(findings, "cgroup-throttled",
                    share >= 0.7 ? SEVERITY_CRITICAL : waiting_severity(survey, lost_ns), lost_ns);
    facts_text(&finding->subject, "cgroup", group->cgroup);
    finding_about_thread(finding, &group->worst->who);
    finding->busy = group->worst->who;
    memory_append(&finding->title, "A CPU quota holds back %s",
                  group->worst->process_name ? group->worst->process_name : cgroup);
    memory_append(&finding->summary,
                  "%s in %s ran for %s and %s throttled for %s, %s of the two together. The cgroup "
                  "got %.2f CPUs.",
                  who, cgroup, units_duration(group->on_cpu_ns).text,
                  group->threads == 1 ? "was" : "were", units_duration(group->throttled_ns).text,
                  units_percent(share).text,
                  ratio(cgroup_on_cpu_ns(survey, group->cgroup), survey->wall_ns));
    strpool_free(&strings);
    if (behind_ns >= group->throttled_ns / 10)
        memory_append(&finding->summary,
                      " Threads also waited %s for locks whose holders were throttled.",
                      units_duration(behind_ns).text);
    if (ratio(idle_ns, survey->wall_ns) >= 0.1)
        memory_append(&finding->summary, " It left %.1f CPUs idle.",
                      ratio(idle_ns, survey->wall_ns));
    memory_append(&finding->advice,
                  "No other task took this time. Raise the limit of this cgroup or of one above it "
                  "(cpu.max, or cpu.cfs_quota_us in version 1), or give it less to do.");

    facts_number(&finding->evidence, "throttled_ns", group->throttled_ns);
    facts_number(&finding->evidence, "on_cpu_ns", group->on_cpu_ns);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "threads", group->threads);
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    finding_suggest(finding, survey, "threads --sort throttled --limit 20");
}

static void apply(const struct survey *survey, finding_list *findings)
{
    VEC(struct throttling) groups = {0};
    struct map numbers = {0};
    int64_t all_ns = 0;
    vec_each (thread, &survey->activity->threads) {
        if (!thread->in_scope || !scope_has_cpu(survey->context->scope, activity_home(thread)->cpu))
            continue;
        struct map_entry *entry = map_put(&numbers, (uintptr_t)thread->cgroup);
        entry->number = entry->number ? entry->number : (int64_t)numbers.count;
        struct throttling *group = vec_at(&groups, entry->number - 1);
        group->cgroup = thread->cgroup;
        group->throttled_ns += thread->throttled_ns;
        group->on_cpu_ns += thread->on_cpu_ns;
        group->threads += thread->throttled_ns ? max64(1, thread->pooled) : 0;
        if (!group->worst || thread->throttled_ns > group->worst->throttled_ns)
            group->worst = thread;
        all_ns += thread->throttled_ns;
    }
    vec_sort(&groups, compare_throttlings);
    for (size_t i = 0; i < groups.count && i < MOST_FINDINGS; i++) {
        const struct throttling *group = &groups.items[i];
        if (group->throttled_ns >= SHORTEST_NS &&
            ratio(group->throttled_ns, group->throttled_ns + group->on_cpu_ns) >= LEAST_SHARE)
            report(survey, findings, group, ratio(group->throttled_ns, all_ns));
    }
    vec_free(&groups);
    map_free(&numbers);
}

const struct rule cgroup_throttled_rule = {apply, {"cgroup-throttled"}, SEES_THROTTLING};

/* io-wait: threads wait for one file, or behind locks whose holders do. The waits of all the sites
 * that use a file make one finding. */
#include "diagnosis/causes/event_loop.h"
#include "diagnosis/causes/waiting.h"

/* Average threads, those behind the locks included. */
#define LEAST_THREADS 0.5
/* Less will do if the thread has no slack: it spends this share in the I/O, on a CPU or queued. */
#define LEAST_WITHOUT_SLACK 0.2
#define NO_SLACK 0.9
#define SHORTEST_NS (100 * MS)
/* Of a site's time, for it to be about one file. Other sites are summed by program. */
#define ONE_FILE_SHARE 0.9
#define MOST_FINDINGS 3

struct bottleneck {
    const char *key, *file;
    const struct site_row *site; /* the largest */
    int64_t direct_ns, behind_ns, count;
};

struct bottlenecks {
    VEC(struct bottleneck) list;
    struct map numbers; /* a site's place to an index, plus 1 */
    const struct site_row *lock;
};

static void add_site(struct bottlenecks *all, const struct site_row *site)
{
    const struct object_row *object = site->objects.count ? site->objects.rows : NULL;
    const char *file = object && (site->object_count == 1 ||
                                  ratio(object->blocked_ns, site->blocked_ns) >= ONE_FILE_SHARE)
                           ? object->name
                           : NULL;
    const char *key = file ? file : site->comm;
    size_t index = 0;
    while (index < all->list.count && all->list.items[index].key != key)
        index++;
    struct bottleneck *bottleneck = vec_at(&all->list, index);
    if (!bottleneck->site)
        *bottleneck = (struct bottleneck){key, file, site};
    bottleneck->direct_ns += site->blocked_ns;
    bottleneck->count += site->count;
    map_put(&all->numbers, site->place->index)->number = (int64_t)index + 1;
}

static void add_behind(void *user, const struct link *link, enum outcome outcome, int64_t ns)
{
    struct bottlenecks *all = user;
    const struct map_entry *entry =
        outcome == OUTCOME_IO ? map_find(&all->numbers, link->place->index) : NULL;
    if (entry)
        all->list.items[entry->number - 1].behind_ns +=
            (int64_t)(ratio(ns, all->lock->link->ns) * (double)all->lock->blocked_ns);
}

static int compare_bottlenecks(const void *left, const void *right)
{
    const struct bottleneck *a = left;
    const struct bottleneck *b = right;
    return compare64(b->direct_ns + b->behind_ns, a->direct_ns + a->behind_ns);
}

static bool is_harmful(const struct survey *survey, const struct bottleneck *bottleneck)
{
    const struct link *link = bottleneck->site->link;
    const struct thread_activity *thread = link ? survey_thread(survey, link->serial) : NULL;
    int64_t lost_ns = bottleneck->direct_ns + bottleneck->behind_ns;
    bool no_slack = thread && ratio(lost_ns / bottleneck->site->waiters + thread->on_cpu_ns +
                                        activity_starved_ns(thread),
                                    thread->wall_ns) >= NO_SLACK;
    return lost_ns >= SHORTEST_NS &&
           ratio(lost_ns, survey->wall_ns) >= (no_slack ? LEAST_WITHOUT_SLACK : LEAST_THREADS);
}

static void report(const struct survey *survey, finding_list *findings,
                   const struct bottleneck *bottleneck)
{
    const struct site_row *site = bottleneck->site;
    AUTO_FREE char *process = waiting_process(site);
    int64_t lost_ns = bottleneck->direct_ns + bottleneck->behind_ns;
    double behind = ratio(bottleneck->behind_ns, survey->wall_ns);
    bool flushes = site->call && strstr(site->call, "sync");

    struct finding *finding =
        finding_add(findings, "io-wait", waiting_severity(survey, lost_ns), lost_ns);
    waiting_subject(finding, site);
    memory_append(&finding->title, "%s waits for %s%s", process,
                  !bottleneck->file ? "I/O"
                  : flushes         ? "flushes of "
                                    : "I/O on ",
                  bottleneck->file ? basename(bottleneck->file) : "");
    memory_append(&finding->summary, "On average %.2f threads wait for I/O",
                  ratio(bottleneck->direct_ns, survey->wall_ns));
    if (bottleneck->file)
        memory_append(&finding->summary, " on %s", bottleneck->file);
    if (site->call)
        memory_append(&finding->summary, ", most of all in %s",
                      strcmp(site->call, "fault") == 0 ? "page faults" : site->call);
    if (site->p99_ns != NO_VALUE)
        memory_append(&finding->summary, ": %s waits a second there, with a p99 of %s",
                      units_count((int64_t)site->per_second).text,
                      units_duration(site->p99_ns).text);
    memory_append(&finding->summary, ".");
    const struct object_row *largest = site->objects.count ? site->objects.rows : NULL;
    if (!bottleneck->file && largest && largest->name)
        memory_append(&finding->summary, " Of the %s files there, %s has most: %s.",
                      units_count(site->object_count).text, largest->name,
                      units_percent(ratio(largest->blocked_ns, site->blocked_ns)).text);
    if (behind >= 0.05)
        memory_append(&finding->summary,
                      " Another %.1f wait for locks whose holders are in that I/O.", behind);
    if (event_loop_is_held_by(survey, site)) {
        memory_append(&finding->summary,
                      " The call blocks an event loop, which serves nothing else meanwhile.");
        memory_append(&finding->advice, EVENT_LOOP_ADVICE " ");
    }
    memory_append(&finding->advice, "%s",
                  flushes
                      ? "Flush less often, as by committing more at a time, or put the file on a "
                        "device that flushes faster."
                      : "Read and write less, give the cache more memory, or use a faster device.");

    facts_text(&finding->evidence, "file", bottleneck->file);
    facts_text(&finding->evidence, "call", site->call);
    facts_real(&finding->evidence, "threads", ratio(bottleneck->direct_ns, survey->wall_ns));
    facts_real(&finding->evidence, "threads_behind_locks", behind);
    facts_number(&finding->evidence, "waits", bottleneck->count);
    facts_number(&finding->evidence, "p99_ns", site->p99_ns);
    waiting_say_stack(finding, site);
    waiting_suggest(finding, survey, site);
}

/* The kernel's own threads write in the background, and whoever that holds up waits for I/O too. */
static void apply(const struct survey *survey, finding_list *findings)
{
    struct bottlenecks all = {0};
    site_each (site, survey)
        if (site->code == REASON_IO && !site->kernel)
            add_site(&all, site);
    site_each (site, survey) {
        all.lock = site;
        if (site->code == REASON_LOCK && site->link)
            link_each_outcome(site->link, add_behind, &all);
    }
    vec_sort(&all.list, compare_bottlenecks);
    int found = 0;
    vec_each (bottleneck, &all.list)
        if (is_harmful(survey, bottleneck) && found++ < MOST_FINDINGS)
            report(survey, findings, bottleneck);
    vec_free(&all.list);
    map_free(&all.numbers);
}

const struct rule io_wait_rule = {apply, {"io-wait"}, SEES_REASONS};

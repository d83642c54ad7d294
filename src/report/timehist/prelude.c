#include "report/timehist/prelude.h"

#include "base/util.h"

static const struct arrival unseen = {
    .off_ns = NO_VALUE, .queued_ns = NO_VALUE, .unmoved_ns = NO_VALUE, .priority = NO_VALUE};

static int64_t length_ns(const struct episode *episode)
{
    return episode->whole ? episode->end_ns - episode->start_ns : NO_VALUE;
}

static struct arrival *arrive(struct prelude *prelude, const struct episode *episode,
                              int64_t off_ns)
{
    struct arrival *arrival = vec_at(&prelude->arrivals, episode->cpu);
    *arrival = unseen;
    arrival->time_ns = episode->end_ns;
    arrival->off_ns = off_ns;
    if (episode->thread) {
        arrival->serial = episode->thread->serial;
        arrival->priority = episode->thread->priority;
        arrival->state = episode->wait->state;
    }
    return arrival;
}

/* The time off the CPU has just been told, unless the thread is new. */
static void note_wait(struct prelude *prelude, const struct episode *wait)
{
    struct arrival *arrival = wait->ending == ENDING_NEW ? arrive(prelude, wait, 0)
                                                         : vec_at(&prelude->arrivals, wait->cpu);
    int64_t moved_ns = *vec_at(&prelude->moves_ns, wait->thread->slot);
    arrival->queued_ns = length_ns(wait);
    arrival->unmoved_ns = wait->whole ? max64(0, moved_ns - wait->start_ns) : NO_VALUE;
}

static void depart(struct prelude *prelude, const struct episode *slice)
{
    const struct process *process = slice->thread->process;
    *vec_at(&prelude->predecessors, slice->cpu) =
        (struct predecessor){slice->end_ns, *slice->thread,
                             process ? *process : (struct process){0}, slice->wait->stack};
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct prelude *prelude = (struct prelude *)sink;
    if (!episode->ended)
        return;
    if (episode->kind == EPISODE_OFF || episode->kind == EPISODE_BUSY)
        arrive(prelude, episode, length_ns(episode));
    else if (episode->kind == EPISODE_WAIT)
        note_wait(prelude, episode);
    else if (!episode->next_tid)
        depart(prelude, episode);
}

/* A move that no event told of shows just after the wait, and has no time of its own. */
static void on_migration(struct sink *sink, const struct nudge *migration)
{
    struct prelude *prelude = (struct prelude *)sink;
    if (migration->cpu < 0)
        vec_at(&prelude->arrivals, migration->to_cpu)->unmoved_ns = NO_VALUE;
    else
        *vec_at(&prelude->moves_ns, migration->thread->slot) = migration->time_ns;
}

void prelude_init(struct prelude *prelude, bool keeps_predecessors)
{
    *prelude = (struct prelude){.sink = {.episode = on_episode, .migration = on_migration}};
    prelude->sink.unwanted_episodes =
        1 << EPISODE_IDLE | (keeps_predecessors ? 0 : 1 << EPISODE_SLICE);
}

void prelude_free(struct prelude *prelude)
{
    vec_free(&prelude->arrivals);
    vec_free(&prelude->predecessors);
    vec_free(&prelude->moves_ns);
}

const struct arrival *prelude_arrival(const struct prelude *prelude, const struct episode *slice)
{
    if (!slice->whole || (size_t)slice->cpu >= prelude->arrivals.count)
        return &unseen;
    const struct arrival *arrival = &prelude->arrivals.items[slice->cpu];
    uint64_t serial = slice->thread ? slice->thread->serial : 0;
    return arrival->time_ns == slice->start_ns && arrival->serial == serial ? arrival : &unseen;
}

const struct predecessor *prelude_predecessor(struct prelude *prelude, const struct episode *idle)
{
    struct predecessor *predecessor = vec_at(&prelude->predecessors, idle->cpu);
    if (!predecessor->thread.serial || predecessor->time_ns != idle->start_ns)
        return NULL;
    predecessor->thread.process = predecessor->process.serial ? &predecessor->process : NULL;
    return predecessor;
}

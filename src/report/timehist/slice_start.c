#include "report/timehist/slice_start.h"

#include "base/util.h"

static const struct arrival unseen = {
    .off_ns = NO_VALUE, .queued_ns = NO_VALUE, .unmoved_ns = NO_VALUE, .priority = NO_VALUE};

static int64_t length_ns(const struct episode *episode)
{
    return episode->whole ? episode->end_ns - episode->start_ns : NO_VALUE;
}

static struct arrival *arrive(struct slice_start *slice_start, const struct episode *episode,
                              int64_t off_ns)
{
    struct arrival *arrival = vec_at(&slice_start->arrivals, episode->cpu);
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
static void note_wait(struct slice_start *slice_start, const struct episode *wait)
{
    struct arrival *arrival = wait->ending == ENDING_NEW
                                  ? arrive(slice_start, wait, 0)
                                  : vec_at(&slice_start->arrivals, wait->cpu);
    int64_t moved_ns = *vec_at(&slice_start->moves_ns, wait->thread->slot);
    arrival->queued_ns = length_ns(wait);
    arrival->unmoved_ns = wait->whole ? max64(0, moved_ns - wait->start_ns) : NO_VALUE;
}

static void depart(struct slice_start *slice_start, const struct episode *slice)
{
    const struct process *process = slice->thread->process;
    *vec_at(&slice_start->predecessors, slice->cpu) =
        (struct predecessor){slice->end_ns, *slice->thread,
                             process ? *process : (struct process){0}, slice->wait->stack};
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct slice_start *slice_start = (struct slice_start *)sink;
    if (!episode->ended)
        return;
    if (episode->kind == EPISODE_OFF || episode->kind == EPISODE_BUSY)
        arrive(slice_start, episode, length_ns(episode));
    else if (episode->kind == EPISODE_WAIT)
        note_wait(slice_start, episode);
    else if (!episode->next_tid)
        depart(slice_start, episode);
}

/* A move that no event told of shows just after the wait, and has no time of its own. */
static void on_migration(struct sink *sink, const struct queue_event *migration)
{
    struct slice_start *slice_start = (struct slice_start *)sink;
    if (migration->cpu < 0)
        vec_at(&slice_start->arrivals, migration->to_cpu)->unmoved_ns = NO_VALUE;
    else
        *vec_at(&slice_start->moves_ns, migration->thread->slot) = migration->time_ns;
}

void slice_start_init(struct slice_start *slice_start, bool keeps_predecessors)
{
    *slice_start = (struct slice_start){.sink = {.episode = on_episode, .migration = on_migration}};
    slice_start->sink.unwanted_episodes =
        1 << EPISODE_IDLE | (keeps_predecessors ? 0 : 1 << EPISODE_SLICE);
}

void slice_start_free(struct slice_start *slice_start)
{
    vec_free(&slice_start->arrivals);
    vec_free(&slice_start->predecessors);
    vec_free(&slice_start->moves_ns);
}

const struct arrival *slice_start_arrival(const struct slice_start *slice_start,
                                          const struct episode *slice)
{
    if (!slice->whole || (size_t)slice->cpu >= slice_start->arrivals.count)
        return &unseen;
    const struct arrival *arrival = &slice_start->arrivals.items[slice->cpu];
    uint64_t serial = slice->thread ? slice->thread->serial : 0;
    return arrival->time_ns == slice->start_ns && arrival->serial == serial ? arrival : &unseen;
}

const struct predecessor *slice_start_predecessor(struct slice_start *slice_start,
                                                  const struct episode *idle)
{
    struct predecessor *predecessor = vec_at(&slice_start->predecessors, idle->cpu);
    if (!predecessor->thread.serial || predecessor->time_ns != idle->start_ns)
        return NULL;
    predecessor->thread.process = predecessor->process.serial ? &predecessor->process : NULL;
    return predecessor;
}

/* Replays a trace through the stages that a live reader's events pass after their rings: the merge,
 * the ledger with no report, and the writer. Prints each one's CPU time an event, in nanoseconds.
 *
 * Usage: stages TRACE */
#include <fcntl.h>

#include "base/units.h"
#include "base/util.h"
#include "event/merge.h"
#include "formats/open.h"
#include "formats/recording/recording_writer.h"
#include "ledger/ledger.h"

/* What a poll every 25 ms finds at four million events a second, and the live source's batch. */
#define POLL_EVENTS 100000
#define BATCH_EVENTS 8192

enum stage { MERGE, LEDGER, WRITER, STAGES };

struct replay {
    struct merge merge;
    struct ledger *ledger;
    struct recording_writer *writer;
    VEC(event_list) rings; /* by CPU */
    event_list merged;
    int64_t mark_ns, spent_ns[STAGES];
};

static void charge(struct replay *replay, enum stage stage)
{
    int64_t now_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    replay->spent_ns[stage] += now_ns - replay->mark_ns;
    replay->mark_ns = now_ns;
}

static bool drain(struct replay *replay, int64_t limit_ns, struct error *error)
{
    replay->mark_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    vec_each (ring, &replay->rings) {
        vec_each (event, ring)
            merge_append(&replay->merge, event->cpu, event);
        ring->count = 0;
    }
    event_list *merged = &replay->merged;
    for (bool done = false; !done;) {
        merged->count = 0;
        done = merge_take(&replay->merge, limit_ns, merged, BATCH_EVENTS);
        charge(replay, MERGE);
        vec_each (event, merged)
            ledger_feed(replay->ledger, event);
        charge(replay, LEDGER);
        struct batch batch = {merged->items, merged->count,
                              done ? limit_ns : merged->items[merged->count - 1].time_ns};
        if (!recording_writer_add(replay->writer, &batch, error))
            return false;
        charge(replay, WRITER);
    }
    return true;
}

static bool replay_all(struct replay *replay, struct source *source, struct error *error)
{
    int64_t events = 0;
    int64_t drained = 0;
    for (struct batch batch = {0}; !batch.last;) {
        if (!source->read(source, &batch, error))
            return false;
        for (size_t i = 0; i < batch.count; i++, events++) {
            event_list *ring = vec_at(&replay->rings, batch.events[i].cpu);
            vec_push(ring, batch.events[i]);
        }
        if (events - drained < POLL_EVENTS && !batch.last)
            continue;
        drained = events;
        if (!drain(replay, batch.watermark_ns + batch.last, error))
            return false;
    }
    for (enum stage stage = 0; stage < STAGES; stage++)
        printf("%.1f\n", ratio(replay->spent_ns[stage], events));
    return true;
}

int main(int count, char **words)
{
    static struct replay replay;
    struct error error = {.message = "usage: stages TRACE"};
    struct source *source =
        count == 2 ? formats_open(words[1], NULL, WANTS_SWITCHES, &error) : NULL;
    if (source) {
        replay.ledger = ledger_create(&source->info);
        replay.writer = recording_writer_create("/dev/null", &source->info);
        recording_writer_start(replay.writer, open("/dev/null", O_WRONLY));
    }
    if (source && replay_all(&replay, source, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}

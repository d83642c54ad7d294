#include "formats/read_ahead.h"

#include <string.h>

#include "base/memory.h"
#include "base/relay.h"

/* Together they absorb the unevenness of either side. */
#define BATCHES 16
#define JOINED_BATCHES 8 /* which come out twice as large */
/* Enough to be worth a wake-up. More costs page faults, but the first tells a heading the CPUs. */
#define PARCEL_EVENTS 2048
#define FIRST_PARCEL_EVENTS 8192

struct read_batch {
    event_list events;
    int64_t watermark_ns;
    bool last;
    bool failed; /* after its events */
    struct source_info info;
};

struct read_ahead {
    struct source source;
    struct source *inner;
    bool joins;
    size_t least_events;
    struct error error;
    struct read_batch batches[BATCHES];
    const struct read_batch *lent; /* to the caller of the last read */
    struct relay relay;
    bool has_tried, has_thread;
};

static bool fill(void *user, size_t slot)
{
    struct read_ahead *ahead = user;
    struct read_batch *ready = &ahead->batches[slot];
    event_list *events = &ready->events;
    events->count = 0;
    do {
        struct batch batch;
        ready->failed = !ahead->inner->read(ahead->inner, &batch, &ahead->error);
        if (ready->failed)
            break;
        vec_reserve(events, events->count + batch.count + 1);
        if (batch.count)
            memcpy(events->items + events->count, batch.events, batch.count * sizeof(struct event));
        events->count += batch.count;
        ready->watermark_ns = batch.watermark_ns;
        ready->last = batch.last;
    } while (ahead->joins && events->count < ahead->least_events && !ready->last);
    ahead->least_events = PARCEL_EVENTS;
    ready->info = ahead->inner->info;
    return !ready->last && !ready->failed;
}

static bool read_ahead_read(struct source *source, struct batch *batch, struct error *error)
{
    struct read_ahead *ahead = (struct read_ahead *)source;
    /* The first read may fork, to try the formats. Until it is over the caller waits here, and so
     * holds no lock of the allocator's that the child would inherit. */
    if (!ahead->has_tried) {
        ahead->inner->wanted_start = source->wanted_start;
        ahead->has_thread = relay_start(&ahead->relay);
    }
    ahead->has_tried = true;
    bool spent = ahead->lent && ahead->lent->failed;
    if (!spent && !ahead->has_thread)
        fill(ahead, 0);
    if (!spent)
        ahead->lent = &ahead->batches[ahead->has_thread ? relay_next(&ahead->relay) : 0];
    const struct read_batch *ready = ahead->lent;
    if (ready->failed && (spent || !ready->events.count)) {
        *error = ahead->error;
        return false;
    }
    source->info = ready->info;
    *batch =
        (struct batch){ready->events.items, ready->events.count, ready->watermark_ns, ready->last};
    return true;
}

static void read_ahead_destroy(struct source *source)
{
    struct read_ahead *ahead = (struct read_ahead *)source;
    if (ahead->has_thread)
        relay_stop(&ahead->relay);
    source_close(ahead->inner);
    for (size_t i = 0; i < BATCHES; i++)
        vec_free(&ahead->batches[i].events);
}

struct source *read_ahead_create(struct source *inner, bool joins)
{
    struct read_ahead *ahead = NEW(struct read_ahead);
    *ahead = (struct read_ahead){
        .source = {.info = inner->info, .read = read_ahead_read, .destroy = read_ahead_destroy},
        .inner = inner,
        .joins = joins,
        .least_events = FIRST_PARCEL_EVENTS,
        .relay = {joins ? JOINED_BATCHES : BATCHES, fill, ahead},
    };
    return &ahead->source;
}

#include "formats/read_ahead.h"

#include <string.h>

#include "base/memory.h"
#include "base/relay.h"

/* Together they absorb the unevenness of either side. */
#define PARCELS 8
/* Enough to be worth a wake-up. More costs page faults, but the first tells a heading the CPUs. */
#define PARCEL_EVENTS 2048
#define FIRST_PARCEL_EVENTS 8192

struct parcel {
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
    struct parcel parcels[PARCELS];
    const struct parcel *lent; /* to the caller of the last read */
    struct relay relay;
};

static bool fill(void *user, size_t slot)
{
    struct read_ahead *ahead = user;
    struct parcel *parcel = &ahead->parcels[slot];
    event_list *events = &parcel->events;
    events->count = 0;
    do {
        struct batch batch;
        parcel->failed = !ahead->inner->read(ahead->inner, &batch, &ahead->error);
        if (parcel->failed)
            break;
        vec_reserve(events, events->count + batch.count + 1);
        if (batch.count)
            memcpy(events->items + events->count, batch.events, batch.count * sizeof(struct event));
        events->count += batch.count;
        parcel->watermark_ns = batch.watermark_ns;
        parcel->last = batch.last;
    } while (ahead->joins && events->count < ahead->least_events && !parcel->last);
    ahead->least_events = PARCEL_EVENTS;
    parcel->info = ahead->inner->info;
    return !parcel->last && !parcel->failed;
}

static bool read_ahead_read(struct source *source, struct batch *batch, struct error *error)
{
    struct read_ahead *ahead = (struct read_ahead *)source;
    bool spent = ahead->lent && ahead->lent->failed;
    if (!spent)
        ahead->lent = &ahead->parcels[relay_next(&ahead->relay)];
    const struct parcel *parcel = ahead->lent;
    if (parcel->failed && (spent || !parcel->events.count)) {
        *error = ahead->error;
        return false;
    }
    source->info = parcel->info;
    *batch = (struct batch){parcel->events.items, parcel->events.count, parcel->watermark_ns,
                            parcel->last};
    return true;
}

static void read_ahead_destroy(struct source *source)
{
    struct read_ahead *ahead = (struct read_ahead *)source;
    relay_stop(&ahead->relay);
    source_close(ahead->inner);
    for (size_t i = 0; i < PARCELS; i++)
        vec_free(&ahead->parcels[i].events);
}

struct source *read_ahead_create(struct source *inner, bool joins)
{
    struct read_ahead *ahead = NEW(struct read_ahead);
    *ahead = (struct read_ahead){
        .source = {.info = inner->info, .read = read_ahead_read, .destroy = read_ahead_destroy},
        .inner = inner,
        .joins = joins,
        .least_events = FIRST_PARCEL_EVENTS,
        .relay = {PARCELS, fill, ahead},
    };
    if (relay_start(&ahead->relay))
        return &ahead->source;
    free(ahead);
    return inner;
}

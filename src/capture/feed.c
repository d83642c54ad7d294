#include "capture/feed.h"

#include "base/memory.h"
#include "base/units.h"
#include "capture/proc/time_namespace.h"

#define MOST_SPARES 8192

void feed_init(struct feed *feed, struct strpool *strings)
{
    feed->strings = strings;
    feed->realtime_offset_ns = units_clock_ns(CLOCK_REALTIME) - units_now_ns();
    pids_init(&feed->pids);
    feed->namespace_offset_ns = time_namespace_offset_ns();
    perf_features_probe(&feed->perf);
    if (feed->perf.has_clock)
        feed->perf.clock_offset_ns = feed->namespace_offset_ns;
}

void feed_prepare(struct feed *feed, void *(*work)(void *), void *argument)
{
    feed->is_preparing = pthread_create(&feed->preparer, NULL, work, argument) == 0;
    if (!feed->is_preparing)
        work(argument);
}

void feed_await_preparation(struct feed *feed)
{
    if (feed->is_preparing)
        pthread_join(feed->preparer, NULL);
    feed->is_preparing = false;
}

/* A failure lasts, and the source's next read meets it. */
void feed_catch_up(struct feed *feed)
{
    struct error error;
    readers_drain(feed->readers);
    int64_t drained_ns = readers_drained_ns(feed->readers);
    while (readers_decoded_ns(feed->readers) < drained_ns && readers_decode(feed->readers, &error))
        continue;
}

struct departure *feed_new_departure(struct feed *feed)
{
    return feed->spares.count ? feed->spares.items[--feed->spares.count]
                              : memory_resize(NULL, 1, sizeof(struct departure));
}

void feed_release(struct feed *feed, const struct event *event)
{
    if (event->kind != DEFERRED_DEPARTURE || feed->spares.count == MOST_SPARES) {
        deferred_free(event);
        return;
    }
    struct departure *departure = deferred_contents(event);
    vec_free(&departure->stack);
    vec_push(&feed->spares, departure);
}

void feed_keep_names(struct feed *feed)
{
    vec_each (lane, &feed->merge.lanes) {
        for (size_t i = lane->taken; i < lane->events.count; i++) {
            const struct event *event = &lane->events.items[i];
            strpool_keep(feed->strings, deferred_has_departure(event)
                                            ? ((struct departure *)deferred_contents(event))->file
                                            : event->name);
        }
    }
}

static void drop_events(struct feed *feed)
{
    event_list events = {0};
    merge_take(&feed->merge, INT64_MAX, &events, SIZE_MAX);
    vec_each (event, &events)
        deferred_free(event);
    vec_free(&events);
}

void feed_clear(struct feed *feed)
{
    feed_catch_up(feed);
    drop_events(feed);
}

void feed_free(struct feed *feed)
{
    readers_destroy(feed->readers);
    vec_each (spare, &feed->spares)
        free(*spare);
    vec_free(&feed->spares);
    drop_events(feed);
    merge_free(&feed->merge);
    map_free(&feed->pids.local);
    perf_features_free(&feed->perf);
}

#include "analysis/profile/switches.h"

#include "base/memory.h"

/* A thread, or a CPU, which is on while it runs anything but the idle task. */
struct presence {
    struct stretch stretch; /* it ends at the last sign of life */
    bool is_on;
};

/* A throttle that has not ended. */
struct stop {
    struct stretch stretch; /* that is not booked yet */
    int32_t event;
    int64_t begun_ns;
};

static struct presence *presence_of(struct map *all, int32_t tid, int32_t cpu)
{
    struct map_entry *entry = map_put(all, (uint64_t)max64(tid, cpu));
    if (!entry->pointer) {
        entry->pointer = NEW(struct presence);
        ((struct presence *)entry->pointer)->stretch = (struct stretch){tid, cpu};
    }
    return entry->pointer;
}

static void leave(struct switches *switches, struct presence *presence)
{
    struct stretch *stretch = &presence->stretch;
    stretch->is_repeat = (stretch->cpu >= 0) != switches->by_cpu;
    if (presence->is_on)
        lanes_add(switches->lanes, stretch, FIGURE_SWITCHED_NS,
                  (double)(stretch->end_ns - stretch->start_ns));
    presence->is_on = false;
}

/* Where a switch is missing, only the time between signs of life counts. That holds at the start
 * too: the file does not say when each event was enabled. */
static void follow(struct switches *switches, struct presence *presence, const struct mark *mark)
{
    struct stretch *stretch = &presence->stretch;
    if (mark->kind == MARK_IN || mark->tid == 0)
        leave(switches, presence);
    if (mark->tid == 0)
        return;
    stretch->start_ns = presence->is_on ? stretch->start_ns : mark->time_ns;
    stretch->end_ns = mark->time_ns;
    presence->is_on = true;
    if (mark->kind == MARK_OUT || (mark->kind == MARK_EXIT && stretch->cpu < 0))
        leave(switches, presence);
}

static int64_t *last_ns_of(struct switches *switches, int32_t event, int32_t tid)
{
    return &map_put(&switches->last_ns, (uint64_t)event << 32 | (uint32_t)tid)->number;
}

/* Unless it is known that its target ran until `now_ns`, a throttle counts for a tick at most. The
 * idle task's time costs no sample that was due. */
static void book_throttle(struct switches *switches, struct stop *stop, int64_t now_ns,
                          bool is_known)
{
    struct stretch *stretch = &stop->stretch;
    int64_t length_ns = max64(0, now_ns - stretch->start_ns);
    length_ns = is_known ? length_ns : min64(length_ns, LONGEST_TICK_NS);
    stretch->end_ns = stretch->start_ns + length_ns;
    if (stretch->tid)
        lanes_add(switches->lanes, stretch, figure_of(FIGURE_THROTTLED_NS, (size_t)stop->event),
                  (double)length_ns);
    stretch->start_ns = now_ns;
}

static void end_throttle(struct switches *switches, uint64_t stream, int64_t now_ns, bool is_known)
{
    AUTO_FREE struct stop *stop = map_get(&switches->throttled, stream);
    if (!stop)
        return;
    map_remove(&switches->throttled, stream);
    book_throttle(switches, stop, now_ns, is_known);
    *last_ns_of(switches, stop->event, stop->stretch.tid) = now_ns;
}

static void begin_throttle(struct switches *switches, const struct mark *mark)
{
    end_throttle(switches, (uint64_t)mark->value, mark->time_ns, false);
    if (mark->event < 0)
        return;
    int64_t pace_ns = mark->time_ns - *last_ns_of(switches, mark->event, mark->tid);
    if (mark->tid && pace_ns > 0 && pace_ns < LONGEST_TICK_NS) {
        struct pace *pace = vec_at(&switches->paces, mark->event);
        pace->count++;
        pace->total_ns += pace_ns;
    }
    struct stop *stop = NEW(struct stop);
    *stop = (struct stop){{mark->tid, mark->cpu, mark->time_ns}, mark->event, mark->time_ns};
    map_put(&switches->throttled, (uint64_t)mark->value)->pointer = stop;
}

/* A thread's event is let go when it is next switched in. A CPU's goes on whoever runs there, until
 * its end or, if that record is lost, its next sample. Without a `mark`, they all end. */
static void end_throttles(struct switches *switches, const struct mark *mark, int64_t now_ns)
{
    VEC(uint64_t) streams = {0};
    map_each (entry, &switches->throttled) {
        struct stop *stop = entry->pointer;
        if (!mark || (!switches->by_cpu && stop->stretch.tid == mark->tid)) {
            vec_push(&streams, entry->key);
        } else if (switches->by_cpu && stop->stretch.cpu == mark->cpu && mark->kind == MARK_IN) {
            book_throttle(switches, stop, now_ns, true);
            stop->stretch.tid = mark->tid;
        } else if (switches->by_cpu && stop->stretch.cpu == mark->cpu &&
                   stop->event == mark->event && now_ns - stop->begun_ns > LONGEST_TICK_NS) {
            vec_push(&streams, entry->key);
        }
    }
    vec_each (stream, &streams)
        end_throttle(switches, *stream, now_ns, mark && switches->count && !switches->by_cpu);
    vec_free(&streams);
}

static void take_sign_of_life(struct switches *switches, const struct mark *mark)
{
    if (mark->tid > 0)
        follow(switches, presence_of(&switches->threads, mark->tid, -1), mark);
    if (mark->cpu >= 0)
        follow(switches, presence_of(&switches->cpus, -1, mark->cpu), mark);
    bool may_end = switches->by_cpu ? mark->kind == MARK_IN || mark->kind == MARK_SAMPLE
                                    : mark->kind == MARK_OUT || mark->kind == MARK_EXIT;
    if (may_end && switches->throttled.count)
        end_throttles(switches, mark, mark->time_ns);
}

void switches_take(struct switches *switches, const struct mark *mark)
{
    if (!mark->time_ns)
        return;
    switch (mark->kind) {
    case MARK_THROTTLE:
        begin_throttle(switches, mark);
        break;
    case MARK_UNTHROTTLE:
        end_throttle(switches, (uint64_t)mark->value, mark->time_ns, switches->count > 0);
        break;
    case MARK_SAMPLE:
        *last_ns_of(switches, mark->event, mark->tid) = mark->time_ns;
        take_sign_of_life(switches, mark);
        break;
    case MARK_IN:
    case MARK_OUT:
        switches->count += !mark->value || mark->cpu >= 0;
        switches->by_cpu |= mark->value == 1;
        __attribute__((fallthrough));
    case MARK_EXEC:
    case MARK_EXIT:
        take_sign_of_life(switches, mark);
        break;
    default:
        break;
    }
}

static void restart_all(struct map *all, int64_t now_ns)
{
    map_each (entry, all) {
        struct stretch *stretch = &((struct presence *)entry->pointer)->stretch;
        stretch->start_ns = stretch->end_ns = now_ns;
    }
}

void switches_restart(struct switches *switches, int64_t now_ns)
{
    restart_all(&switches->threads, now_ns);
    restart_all(&switches->cpus, now_ns);
    lanes_reset(switches->lanes, FIGURE_SWITCHED_NS);
}

void switches_finish(struct switches *switches, int64_t end_ns, bool goes_on)
{
    struct map *kinds[] = {&switches->threads, &switches->cpus};
    end_throttles(switches, NULL, end_ns);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        map_each (entry, kinds[i]) {
            struct presence *presence = entry->pointer;
            presence->stretch.end_ns = goes_on ? end_ns : presence->stretch.end_ns;
            leave(switches, presence);
        }
    }
}

void switches_free(struct switches *switches)
{
    struct map *owners[] = {&switches->threads, &switches->cpus, &switches->throttled};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        map_each (entry, owners[i])
            free(entry->pointer);
        map_free(owners[i]);
    }
    map_free(&switches->last_ns);
    vec_free(&switches->paces);
}

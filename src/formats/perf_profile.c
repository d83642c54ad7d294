#include "formats/perf_profile.h"

#include <linux/perf_event.h>

#include "base/util.h"
#include "formats/perf_sample.h"

#define SNIFF_BYTES 512
/* On a PERF_RECORD_LOST_SAMPLES that counts what the user's own filter turned away. */
#define MISC_FILTERED (1U << 15)

typedef VEC(struct mark) marks;

bool perf_profile_open(struct perf_profile *profile, const char *path, struct error *error)
{
    struct input *input = &profile->stream.input;
    if (!input_open(input, path, error))
        return false;
    source_init(&profile->source, "perf.data");
    profile->source.info.backend = "perf";
    profile->source.info.path = path;
    profile->stream.header.source = &profile->source;
    bool done = input_fill(input, SNIFF_BYTES, error);
    if (done && !perf_header_recognised(input_data(input), input_left(input)))
        done = error_set(error,
                         "%s is not a perf.data file; make one with `perf record --switch-events`",
                         input->name);
    if (done && perf_header_read(&profile->stream.header, input, error))
        return true;
    perf_profile_close(profile);
    return false;
}

void perf_profile_close(struct perf_profile *profile)
{
    perf_stream_free(&profile->stream);
    strpool_free(&profile->source.strings);
}

static struct mark mark_at(const struct perf_header *header, const struct perf_sample *place)
{
    return (struct mark){
        .time_ns = place->time_ns > 0 && place->time_ns <= EVENT_MAX_TIME_NS ? place->time_ns : 0,
        .kind = MARK_OTHER,
        .tid = place->tid,
        .cpu = place->cpu < EVENT_MAX_CPUS ? (int32_t)place->cpu : -1,
        .event = place->layout ? (int32_t)(place->layout - header->layouts.items) : -1,
    };
}

static bool read_sample(struct perf_header *header, struct cursor body, struct mark *mark)
{
    struct perf_sample sample;
    if (!perf_sample_parse(header, body, &sample))
        return false;
    *mark = mark_at(header, &sample);
    mark->kind = MARK_SAMPLE;
    if (sample.layout->sample_type & PERF_SAMPLE_PERIOD)
        mark->value = load_fixed(body.at + sample.layout->places.end - 8, 8, body.big_endian);
    return true;
}

static void read_throttle(const struct perf_header *header, struct cursor *body, struct mark *mark)
{
    uint64_t time_ns = cursor_fixed(body, 8);
    const struct map_entry *entry = map_find(&header->layout_numbers, cursor_fixed(body, 8));
    mark->value = cursor_fixed(body, 8);
    if (!mark->time_ns && time_ns <= EVENT_MAX_TIME_NS)
        mark->time_ns = (int64_t)time_ns;
    if (entry || header->layouts.count == 1)
        mark->event = entry ? (int32_t)entry->number : 0;
}

static void read_loss(struct cursor *body, enum mark_kind kind, struct mark *mark)
{
    uint64_t count = cursor_fixed(body, 8);
    mark->kind = kind;
    mark->value = count < EVENT_MAX_LOST ? count : EVENT_MAX_LOST;
}

static void read_task(struct strpool *strings, const struct perf_record *record,
                      struct cursor *body, struct mark *mark)
{
    cursor_take(body, record->type == PERF_RECORD_COMM ? 4 : 8); /* the pid, and its parent's */
    mark->tid = (int32_t)cursor_fixed(body, 4);
    if (record->type == PERF_RECORD_COMM)
        mark->comm = strpool_add(strings, (const char *)body->at, body->left);
    else
        mark->value = cursor_fixed(body, 4);
    mark->kind = record->type == PERF_RECORD_EXIT ? MARK_EXIT : MARK_THREAD;

    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        mark->kind = MARK_EXEC;
}

/* False if it is too short. */
static bool read_other(const struct perf_header *header, const struct perf_record *record,
                       struct mark *mark)
{
    struct cursor body = record->body;
    struct perf_sample place = perf_sample_trailer(header, body);
    *mark = mark_at(header, &place);
    switch (record->type) {
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        mark->kind = record->type == PERF_RECORD_THROTTLE ? MARK_THROTTLE : MARK_UNTHROTTLE;
        read_throttle(header, &body, mark);
        break;
    case PERF_RECORD_LOST:
        cursor_take(&body, 8); /* the event's id */
        read_loss(&body, MARK_LOST, mark);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_FILTERED))
            read_loss(&body, mark->time_ns ? MARK_DROPPED : MARK_LOST_IN_ALL, mark);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        mark->kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? MARK_OUT : MARK_IN;
        mark->value = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
        break;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_task(&header->source->strings, record, &body, mark);
        break;
    default:
        break;
    }
    return !body.failed;
}

/* False for the tool's own records, and for damaged ones. */
static bool read_mark(struct perf_profile *profile, const struct perf_record *record,
                      struct mark *mark)
{
    struct perf_header *header = &profile->stream.header;
    if (!record->type || record->type >= PERF_RECORD_FIRST_OF_TOOL)
        return false;
    if (record->type == PERF_RECORD_SAMPLE ? read_sample(header, record->body, mark)
                                           : read_other(header, record, mark))
        return true;
    profile->source.info.damaged_parts++;
    source_warn(&profile->source, "%s: a record near byte %llu cannot be read, and is left out",
                profile->stream.input.name, (unsigned long long)profile->stream.input.offset);
    return false;
}

static int by_time(const void *a, const void *b)
{
    const struct mark *left = a, *right = b;
    int order = compare64(left->time_ns, right->time_ns);
    return order ? order : compare64((int64_t)left->serial, (int64_t)right->serial);
}

static void release(marks *held, int64_t limit_ns, void (*take)(void *, const struct mark *),
                    void *user)
{
    size_t done = 0;
    vec_sort(held, by_time);
    for (; done < held->count && held->items[done].time_ns <= limit_ns; done++)
        take(user, &held->items[done]);
    held->count -= done;
    if (done)
        memmove(held->items, held->items + done, held->count * sizeof(struct mark));
}

/* Nothing after the end of a round is older than the newest record of the round before. */
bool perf_profile_read(struct perf_profile *profile, void (*take)(void *, const struct mark *),
                       void *user, struct error *error)
{
    marks held = {0};
    int64_t newest_ns = 0, round_ns = 0;
    struct perf_record record;
    bool done = true;
    for (uint64_t serial = 0;
         (done = perf_stream_next(&profile->stream, &record, error)) && record.type; serial++) {
        struct mark mark;
        if (record.type == PERF_RECORD_FINISHED_ROUND) {
            release(&held, round_ns, take, user);
            round_ns = newest_ns;
        } else if (read_mark(profile, &record, &mark)) {
            mark.serial = serial;
            newest_ns = max64(newest_ns, mark.time_ns);
            vec_push(&held, mark);
        }
    }
    release(&held, INT64_MAX, take, user);
    vec_free(&held);
    return done;
}

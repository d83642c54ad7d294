#include "capture/perf/perf_lane.h"

#include <limits.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "capture/deferred_event.h"
#include "capture/proc/proc.h"
#include "capture/proc/task_reading.h"

/* With less room than this, which is that of the longest record, a ring may have turned one away.
 */
#define FULL_BYTES (PATH_MAX + 256)

struct tracepoint_sample {
    struct perf_ids ids;
    uint64_t time;
    uint32_t size;
    uint8_t data[]; /* it starts with the tracepoint's id */
};

struct perf_event_attr perf_lane_attribute(uint32_t type, uint64_t config)
{
    /* Nobody waits for the ring, and each wake-up would be an interrupt. */
    return (struct perf_event_attr){.type = type,
                                    .config = config,
                                    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                    .disabled = 1,
                                    .comm = 1,
                                    .comm_exec = 1,
                                    .task = 1,
                                    .watermark = 1,
                                    .wakeup_watermark = INT32_MAX};
}

bool perf_lane_attach(struct perf_lane *lane, int fd, size_t ring_bytes)
{
    if (fd < 0 || (!lane->ring.page && !perf_ring_map(&lane->ring, fd, ring_bytes)))
        return false;
    if (fd != lane->ring.fd)
        vec_push(&lane->fds, fd);
    return perf_ring_enable(&lane->ring, fd);
}

void perf_lane_close(struct perf_lane *lane)
{
    vec_each (fd, &lane->fds)
        close(*fd);
    vec_free(&lane->fds);
    perf_ring_close(&lane->ring);
}

static void add_overflow(struct perf_lane *lane, int64_t until_ns)
{
    feed_add_to_cpu(lane->feed, gap_event(lane->cpu, max64(lane->last_ns, lane->feed->floor_ns),
                                          GAP_OVERFLOW, 0));
    lane->last_ns = max64(lane->last_ns, until_ns);
    feed_add_to_cpu(lane->feed, resume_event(lane->cpu, lane->last_ns));
    lane->has_resumed = lane->is_after_gap = true;
}

/* No record tells of a new cgroup or namespace at a fork, but an exec usually follows. */
static void note_move(const struct perf_lane *lane, const struct perf_event_header *record,
                      task_question_list *questions)
{
    const struct perf_ids *ids = (const void *)record;
    const struct tracepoint_sample *sample = (const void *)record;
    struct task_question question = {0};
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        question = (struct task_question){perf_record_time(record), (int32_t)ids->other,
                                          .wants_pidns = true};
    } else if (record->type == PERF_RECORD_SAMPLE && lane->regroup_id &&
               memcmp(sample->data, &(uint16_t){(uint16_t)lane->regroup_id}, sizeof(uint16_t)) ==
                   0) {
        question = (struct task_question){sample->time, .is_of_process = true};
        memcpy(&question.tid, sample->data + lane->regroup_offset, sizeof(question.tid));
    }
    if (question.tid > 0)
        vec_push(questions, question);
}

void perf_lane_drain(struct perf_lane *lane, struct chunk *chunk)
{
    if (!lane->ring.page)
        return;
    task_question_list questions = {0};
    int64_t now_ns = units_now_ns();
    chunk_begin(chunk, PIECE_RECORDS);
    size_t start = chunk->data.count;
    bool was_full = perf_ring_copy(&lane->ring, &chunk->data) <= FULL_BYTES;
    perf_records_each (record, chunk->data.items + start, chunk->data.count - start)
        note_move(lane, record, &questions);
    chunk_end(chunk);
    task_readings_take(&questions, chunk);
    if (was_full)
        chunk_add(chunk, PIECE_ROOM, &now_ns, sizeof(now_ns));
}

void perf_lane_decode(struct perf_lane *lane, struct piece *piece,
                      void (*take)(void *context, const struct perf_event_header *record),
                      void *context)
{
    const void *contents = piece_contents(piece);
    if (piece->kind == PIECE_RECORDS) {
        perf_records_each (record, contents, piece->size)
            take(context, record);
    } else if (piece->kind == PIECE_TASK) {
        const struct task_reading *reading = contents;
        task_reading_decode(lane->feed, feed_lane(lane->cpu, RING_OF_EVENTS),
                            feed_perf_time(lane->feed, reading->time), piece);
    } else {
        add_overflow(lane, *(const int64_t *)contents);
    }
}

struct event perf_lane_event(struct perf_lane *lane, uint64_t time)
{
    lane->last_ns = max64(lane->last_ns, feed_perf_time(lane->feed, time));
    lane->is_after_gap = false;
    return (struct event){.time_ns = lane->last_ns, .cpu = lane->cpu};
}

struct event *perf_lane_add(struct perf_lane *lane, const struct event *event, int kind)
{
    struct event *added =
        merge_append(&lane->feed->merge, feed_lane(lane->cpu, RING_OF_EVENTS), event);
    added->kind = (uint8_t)kind;
    return added;
}

static void take_name(struct perf_lane *lane, const struct perf_event_header *record,
                      struct event event)
{
    const struct perf_ids *ids = (const void *)record;
    event.tid = (int32_t)ids->other;
    event.value = ids->pid;
    event.name = strpool_add_text(lane->feed->strings, (const char *)(ids + 1));
    perf_lane_add(lane, &event, EVENT_NAME);
}

/* No record tells of a process's end, after which its mappings can go. */
static void take_exit(struct perf_lane *lane, const struct perf_task *task, struct event event)
{
    perf_lane_add(lane, &event, EVENT_EXIT);
    if (task->tid == task->ids.pid && proc_has_ended(event.tid))
        feed_add(lane->feed,
                 (struct event){units_now_ns(), .tid = event.tid, .kind = DEFERRED_PROCESS_EXIT});
}

void perf_lane_take(struct perf_lane *lane, const struct perf_event_header *record)
{
    const struct perf_task *task = (const void *)record;
    /* The ring filled while it was being drained. */
    if (record->type == PERF_RECORD_LOST && !lane->is_after_gap)
        add_overflow(lane, feed_perf_time(lane->feed, perf_record_time(record)));
    struct event event = perf_lane_event(lane, perf_record_time(record));
    if (record->type == PERF_RECORD_LOST) {
        feed_add_to_cpu(lane->feed,
                        gap_event(lane->cpu, event.time_ns, GAP_UNPLACED,
                                  (int64_t)(((const uint64_t *)record)[2] % EVENT_MAX_LOST)));
    } else if (record->type == PERF_RECORD_COMM && (int32_t)task->ids.pid > 0) {
        take_name(lane, record, event);
    } else if (record->type == PERF_RECORD_FORK && (int32_t)task->tid > 0) {
        event.tid = (int32_t)task->tid;
        event.current = (int32_t)max64(0, (int32_t)task->parent_tid);
        event.value = task->ids.pid;
        perf_lane_add(lane, &event, EVENT_FORK);
    } else if (record->type == PERF_RECORD_EXIT && (int32_t)task->tid > 0) {
        event.tid = (int32_t)task->tid;
        take_exit(lane, task, event);
    }
}

#include "capture/proc/task_reading.h"

#include "capture/proc/proc.h"

static void take_reading(const struct task_question *question, int32_t tid, struct chunk *chunk)
{
    char text[PROC_CGROUPS_BYTES];
    struct task_reading reading = {question->time,
                                   question->wants_pidns ? proc_pid_namespace(tid) : 0, tid};
    if (!proc_read_cgroups(question->tid, tid, text))
        *text = '\0';
    chunk_begin(chunk, PIECE_TASK);
    bytes_put(&chunk->data, &reading, offsetof(struct task_reading, cgroups));
    bytes_put(&chunk->data, text, strlen(text) + 1);
    chunk_end(chunk);
}

void task_readings_take(task_question_list *questions, struct chunk *chunk)
{
    id_list tids = {0};
    vec_each (question, questions) {
        tids.count = 0;
        if (question->is_of_process)
            proc_list(question->tid, &tids);
        else
            vec_push(&tids, question->tid);
        vec_each (tid, &tids)
            take_reading(question, *tid, chunk);
    }
    vec_free(&tids);
    vec_free(questions);
}

void task_reading_list_cgroups(struct strpool *strings, struct event about, char *text,
                               event_list *out)
{
    about.kind = EVENT_CGROUP;
    for (const char *line = strsep(&text, "\n"); text; line = strsep(&text, "\n")) {
        enum cgroup_hierarchy hierarchy = CGROUP_UNIFIED;
        const char *path = proc_parse_cgroup(line, &hierarchy);
        if (!path)
            continue;
        about.flags = (uint8_t)hierarchy;
        about.name = strpool_add_text(strings, path);
        vec_push(out, about);
    }
}

void task_reading_decode(struct feed *feed, size_t lane, int64_t time_ns, struct piece *piece)
{
    struct task_reading *reading = piece_contents(piece);
    struct event about = {time_ns, .tid = reading->tid};
    event_list events = {0};
    task_reading_list_cgroups(feed->strings, about, reading->cgroups, &events);
    about.kind = EVENT_PIDNS;
    about.value = reading->pidns;
    if (reading->pidns)
        vec_push(&events, about);
    vec_each (event, &events)
        merge_add(&feed->merge, lane, event);
    vec_free(&events);
}

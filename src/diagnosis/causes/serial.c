#include "diagnosis/causes/serial.h"

/* Of a job's life. */
#define BUSY 0.75

struct edge {
    int64_t time_ns;
    int64_t step; /* 1 at the start of a life, -1 at its end */
    int64_t index;
};

static int compare_edges(const void *left, const void *right)
{
    return compare64(((const struct edge *)left)->time_ns, ((const struct edge *)right)->time_ns);
}

static bool is_job(const struct survey *survey, const struct thread_activity *thread)
{
    int64_t wanted_ns = thread->on_cpu_ns + thread->throttled_ns + activity_starved_ns(thread);
    return survey_concerns(survey, thread) && ratio(wanted_ns, thread->wall_ns) >= BUSY;
}

/* For each of the survey's threads; the caller frees it. */
static int64_t *time_alone(const struct survey *survey)
{
    const struct thread_activity *threads = survey->activity->threads.items;
    VEC(struct edge) edges = {0};
    vec_each (thread, &survey->activity->threads) {
        if (!is_job(survey, thread))
            continue;
        vec_push(&edges, (struct edge){thread->start_ns, 1, thread - threads});
        vec_push(&edges, (struct edge){thread->start_ns + thread->wall_ns, -1, thread - threads});
    }
    vec_sort(&edges, compare_edges);

    int64_t *alone_ns = memory_zeroed(survey->activity->threads.count, sizeof(int64_t));
    int64_t alive = 0;
    int64_t index_sum = 0; /* with one alive, its index */
    vec_each (edge, &edges) {
        if (alive == 1 && edge->time_ns > edge[-1].time_ns)
            alone_ns[index_sum] += edge->time_ns - edge[-1].time_ns;
        alive += edge->step;
        index_sum += edge->step * edge->index;
    }
    vec_free(&edges);
    return alone_ns;
}

struct serial serial_measure(const struct survey *survey)
{
    const struct thread_activity *threads = survey->activity->threads.items;
    AUTO_FREE int64_t *alone_ns = time_alone(survey);
    struct serial serial = {0};
    struct map by_program = {0};
    vec_each (thread, &survey->activity->threads) {
        int64_t own_ns = alone_ns[thread - threads];
        serial.alone_ns += own_ns;
        serial.served_ns += ratio(thread->on_cpu_ns, thread->wall_ns) >= BUSY ? own_ns : 0;
        serial.threads += own_ns > 0;
        serial.others_ns += thread->in_scope && !is_job(survey, thread) ? thread->on_cpu_ns : 0;
        map_put(&by_program, activity_program_key(thread))->number += own_ns;
    }
    vec_each (thread, &survey->activity->threads) {
        int64_t program_ns = map_find(&by_program, activity_program_key(thread))->number;
        int64_t own_ns = alone_ns[thread - threads];
        if (program_ns > serial.program_ns ||
            (program_ns == serial.program_ns && own_ns > serial.longest_ns)) {
            serial.longest = thread;
            serial.program_ns = program_ns;
            serial.longest_ns = own_ns;
        }
    }
    map_free(&by_program);
    return serial;
}

#include "diagnosis/causes/serial.h"

#include "base/memory.h"

struct edge {
    int64_t time_ns;
    int64_t step; /* 1 at the start of a life, -1 at its end */
    int64_t index;
};

static int compare_edges(const void *left, const void *right)
{
    return compare64(((const struct edge *)left)->time_ns, ((const struct edge *)right)->time_ns);
}

static bool is_job(const struct thread_activity *thread)
{
    int64_t wanted_ns = thread->on_cpu_ns + thread->throttled_ns + activity_starved_ns(thread);
    return !thread->pooled && !thread->role->is_background &&
           ratio(wanted_ns, thread->wall_ns) >= MOST;
}

/* For each of the jobs; the caller frees it. */
static int64_t *time_alone(const thread_list *jobs)
{
    VEC(struct edge) edges = {0};
    vec_each (job, jobs) {
        vec_push(&edges, (struct edge){(*job)->start_ns, 1, job - jobs->items});
        vec_push(&edges, (struct edge){(*job)->start_ns + (*job)->wall_ns, -1, job - jobs->items});
    }
    vec_sort(&edges, compare_edges);

    int64_t *alone_ns = memory_zeroed(jobs->count, sizeof(int64_t));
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

struct serial serial_measure(const struct diagnosis_input *input, const struct program *program)
{
    struct serial serial = {0};
    thread_list jobs = {0};
    vec_each (role, &program->roles) {
        vec_each (thread, &(*role)->threads) {
            if (!input_concerns(input, *thread))
                continue;
            serial.on_cpu_ns += (*thread)->on_cpu_ns;
            if (is_job(*thread))
                vec_push(&jobs, *thread);
            else
                serial.others_ns += (*thread)->on_cpu_ns;
        }
    }
    AUTO_FREE int64_t *alone_ns = time_alone(&jobs);
    struct map by_name = {0};
    vec_each (job, &jobs) {
        int64_t own_ns = alone_ns[job - jobs.items];
        serial.alone_ns += own_ns;
        serial.served_ns += ratio((*job)->on_cpu_ns, (*job)->wall_ns) >= MOST ? own_ns : 0;
        serial.threads += own_ns > 0;
        map_put(&by_name, (uintptr_t)(*job)->process_name)->number += own_ns;
    }
    vec_each (job, &jobs) {
        int64_t name_ns = map_put(&by_name, (uintptr_t)(*job)->process_name)->number;
        int64_t own_ns = alone_ns[job - jobs.items];
        if (name_ns > serial.name_ns || (name_ns == serial.name_ns && own_ns > serial.longest_ns)) {
            serial.longest = *job;
            serial.name_ns = name_ns;
            serial.longest_ns = own_ns;
        }
    }
    map_free(&by_name);
    vec_free(&jobs);
    return serial;
}

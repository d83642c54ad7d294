/* CPUs that sit idle because a program's work is in too few threads: one is full, or has more than
 * its share, or a batch runs one job at a time. The loss is what an even split would save. */
#include "analysis/roles.h"
#include "diagnosis/causes/causes.h"
#include "diagnosis/causes/goroutines.h"
#include "diagnosis/causes/serial.h"
#include "diagnosis/policy.h"

bool capacity_is_full(const struct graph *graph, const struct thread_activity *thread)
{
    return !thread->pooled &&
           ratio(thread->on_cpu_ns + activity_starved_ns(thread), thread->wall_ns) >= NEARLY_ALL &&
           ratio(thread->on_cpu_ns, thread->wall_ns) >= MOST &&
           thread->on_cpu_ns >= 2 * LEAST_LOSS_NS && ratio(thread->wall_ns, graph->wall_ns) >= HALF;
}

/* A main thread's helpers have its name and wait for it too, but they have another job. */
bool capacity_is_peer(const struct graph *graph, const struct thread_activity *full,
                      const struct thread_activity *other)
{
    size_t length = full->who.comm ? roles_stem_length(full->who.comm) : 0;
    if (other == full || other->pooled || !length || !other->who.comm ||
        length != roles_stem_length(other->who.comm) ||
        strncmp(full->who.comm, other->who.comm, length) != 0 ||
        ratio(other->wall_ns, graph->wall_ns) < HALF ||
        ratio(other->on_cpu_ns, full->on_cpu_ns) < A_LITTLE * A_PART)
        return false;
    const struct visit *visit = graph_main_visit(other);
    const struct wait_site *site = visit ? graph_site(graph, visit->place) : NULL;
    bool is_sibling = other->who.pid == full->who.pid;
    if (site && !site_is_home(site))
        return false;
    if (is_sibling && (full->who.comm != full->process_name || other->role == full->role))
        return true;
    return site && site->place->key.reason == REASON_CONDITION &&
           graph_waker(graph, visit) == full &&
           (!is_sibling || full->who.tid != full->who.pid || site->meaning == MEANS_BARRIER);
}

static bool book_uneven(struct causes *causes, const struct thread_activity *full)
{
    const struct diagnosis_input *input = causes->input;
    int64_t peers = 0, on_cpu_ns = 0, wanted_ns = 0;
    vec_each (role, &full->role->program->roles) {
        vec_each (other, &(*role)->threads) {
            if (!(*other)->in_scope || !capacity_is_peer(input->graph, full, *other))
                continue;
            peers++;
            on_cpu_ns += (*other)->on_cpu_ns;
            wanted_ns += (*other)->on_cpu_ns + (*other)->throttled_ns + activity_starved_ns(*other);
        }
    }
    if (!peers || ratio(wanted_ns / peers, full->on_cpu_ns) >= HALF)
        return false;
    int64_t even_ns = (full->on_cpu_ns + on_cpu_ns) / min64(peers + 1, (int64_t)input->cpu_count);
    losses_book(causes->losses, (struct root){LOSS_UNEVEN, full->serial, full},
                (struct loss){full, .ns = full->on_cpu_ns - even_ns});
    return true;
}

int64_t capacity_saving_ns(const struct diagnosis_input *input, int64_t alone_ns)
{
    return alone_ns - alone_ns / (int64_t)input->cpu_count;
}

/* A script, a serial build, or the serial step of a parallel one. Nobody may be waiting for it,
 * unless it was asked about. */
static bool book_serial(struct causes *causes, const struct program *program, double idle_cpus)
{
    const struct diagnosis_input *input = causes->input;
    if (ratio(program->on_cpu_ns, input->wall_ns) < MOST)
        return false;
    struct serial serial = serial_measure(input, program);
    double served = ratio(serial.served_ns, input->wall_ns);
    if (3 * served < 1 || serial.served_ns < 5 * LEAST_LOSS_NS || idle_cpus < served / 2 ||
        ratio(serial.others_ns, serial.alone_ns) > A_PART ||
        ratio(serial.longest_ns, input->wall_ns) >= NEARLY_ALL)
        return false;
    losses_book(causes->losses,
                (struct root){LOSS_SERIAL, (uintptr_t)program, serial.longest,
                              .is_doubtful = !input_is_narrowed(input)},
                (struct loss){serial.longest, .ns = capacity_saving_ns(input, serial.alone_ns)});
    return true;
}

/* As with xargs -P, whose processes are programs of their own. */
static int64_t count_full_namesakes(const struct graph *graph, const struct thread_activity *full)
{
    int64_t count = 0;
    for (const struct thread_activity *other = graph->activity->threads.items,
                                      *end = other + graph->activity->threads.count;
         other < end && ratio(other->on_cpu_ns, graph->wall_ns) >= A_PART; other++)
        count += (other->role->program == full->role->program ||
                  other->process_name == full->process_name) &&
                 capacity_is_full(graph, other);
    return count;
}

void capacity_book(struct causes *causes, const struct program *program)
{
    const struct diagnosis_input *input = causes->input;
    const struct thread_activity *full = NULL;
    if (input->cpu_count < 2 || ratio(program->on_cpu_ns, input->wall_ns) < A_PART)
        return;
    vec_each (role, &program->roles) {
        vec_each (each, &(*role)->threads) {
            const struct thread_activity *thread = *each;
            /* A server's child that nobody waits for may take its time. */
            if (capacity_is_full(input->graph, thread) && input_concerns(input, thread) &&
                !((*role)->is_background && thread->process.birth_ns != NO_VALUE &&
                  thread->process.serial != program->first->process.serial) &&
                (!full || thread->on_cpu_ns > full->on_cpu_ns) &&
                running_root(causes, thread).cause == LOSS_NONE)
                full = thread;
        }
    }
    double idle_cpus = input_idle_cpus(input, NULL);
    /* The threads of a Go program have no shares of their own. */
    if (full && idle_cpus >= A_PART && !goroutines_run_on(input->graph, full) &&
        book_uneven(causes, full))
        return;
    bool is_hidden = full && idle_cpus >= HALF * (double)count_full_namesakes(input->graph, full);
    if ((!is_hidden || input_is_narrowed(input)) && book_serial(causes, program, idle_cpus))
        return;
    if (is_hidden)
        losses_book(causes->losses,
                    (struct root){LOSS_FULL_THREAD, (uintptr_t)full->process_name, full},
                    (struct loss){full, .ns = capacity_saving_ns(input, full->on_cpu_ns)});
}

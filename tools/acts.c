#include <linux/membarrier.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "workload.h"

void act_sleep_until(int64_t time_ns)
{
    struct timespec until = {.tv_sec = (time_t)(time_ns / SECOND),
                             .tv_nsec = (long)(time_ns % SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) != 0)
        continue;
}

void act_spin_for(int64_t length_ns)
{
    for (int64_t until_ns = units_now_ns() + length_ns; units_now_ns() < until_ns;)
        continue;
}

void act_add(cast *actors, const struct settings *settings, const char *name,
             void (*play)(struct actor *), int cpu)
{
    bool is_lead = !actors->count || actors->items[0].play == play;
    vec_push(actors, (struct actor){.settings = settings,
                                    .name = is_lead && settings->name ? settings->name : name,
                                    .play = play,
                                    .cpu = cpu});
}

int act_stage(const struct settings *settings)
{
    return settings->cpus.items[settings->cpus.count - 1];
}

/* Absolute deadlines keep the period exact, however late one wake-up is. */
void act_beat(struct actor *actor, int64_t period_ns, int64_t work_ns)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (int64_t due_ns = units_now_ns(); actor_goes_on(actor);) {
        act_spin_for(work_ns);
        due_ns += ((units_now_ns() - due_ns) / period_ns + 1) * period_ns;
        act_sleep_until(min64(due_ns, actor->end_ns));
    }
}

static void play_periodic(struct actor *actor)
{
    const struct settings *settings = actor->settings;
    int64_t period_ns = settings->period_ns ? settings->period_ns : units_tick_ns() * 10005 / 10000;
    act_beat(actor, period_ns, settings->work_ns ? settings->work_ns : period_ns / 5);
}

static void cast_periodic(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "mixer", play_periodic, act_stage(settings));
}

void act_spin(struct actor *actor)
{
    while (actor_goes_on(actor))
        continue;
}

static void cast_spin(const struct settings *settings, cast *actors)
{
    for (int64_t i = 0; i < max64(1, settings->threads); i++)
        act_add(actors, settings, "spinner", act_spin,
                settings->threads > 1 ? -1 : act_stage(settings));
}

/* Each call interrupts the other CPUs that run a thread of this process, and no others. */
static void play_sender(struct actor *actor)
{
    bool works = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
    while (works && actor_goes_on(actor))
        works = syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
    if (!works)
        perror("workload: membarrier");
}

static void cast_storm(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "victim", act_spin, act_stage(settings));
    act_add(actors, settings, "sender", play_sender, settings->cpus.items[0]);
}

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;

static void take_turns(struct actor *actor, int64_t sleep_ns, int64_t work_ns)
{
    while (actor_goes_on(actor)) {
        pthread_mutex_lock(&contended);
        act_sleep_until(units_now_ns() + sleep_ns);
        act_spin_for(work_ns);
        pthread_mutex_unlock(&contended);
        act_sleep_until(units_now_ns() + MS);
    }
}

static void play_worker(struct actor *actor)
{
    take_turns(actor, 0, MS);
}

static void play_holder(struct actor *actor)
{
    take_turns(actor, 200 * MS, 0);
}

static void play_ticker(struct actor *actor)
{
    act_beat(actor, 2 * MS, 10 * US);
}

static void cast_lock(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "worker", play_worker, act_stage(settings));
    act_add(actors, settings, "holder", play_holder, act_stage(settings));
    act_add(actors, settings, "ticker", play_ticker, act_stage(settings));
}

static void play_yielder(struct actor *actor)
{
    while (actor_goes_on(actor)) {
        act_spin_for(actor->settings->work_ns);
        sched_yield();
    }
}

static void cast_yield(const struct settings *settings, cast *actors)
{
    for (int64_t i = 0; i < max64(2, settings->threads); i++)
        act_add(actors, settings, "yielder", play_yielder, act_stage(settings));
}

static void *serve(void *number)
{
    char name[16];
    snprintf(name, sizeof(name), "conn-%d", *(int *)number);
    prctl(PR_SET_NAME, name);
    while (units_clock_ns(CLOCK_THREAD_CPUTIME_ID) < 20 * MS)
        act_spin_for(MS);
    return NULL;
}

static void play_acceptor(struct actor *actor)
{
    pthread_t handle;
    for (int number = 0; actor_goes_on(actor); number++) {
        if (pthread_create(&handle, NULL, serve, &number) == 0)
            pthread_join(handle, NULL);
        act_sleep_until(units_now_ns() + 10 * MS);
    }
}

static void cast_server(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "acceptor", play_acceptor, -1);
}

const struct act acts[] = {
    {"periodic", "wake every --period (the tick times 1.0005) and spin for --work (a fifth of it)",
     1, cast_periodic},
    {"spin", "one spinner pinned to a CPU, or --threads of them sharing all of --cpus", 1,
     cast_spin},
    {"storm", "a spinner, and a thread on another CPU that interrupts it with membarrier()", 2,
     cast_storm},
    {"lock", "a worker, a holder that sleeps with its mutex, and a 2 ms ticker, on one CPU", 1,
     cast_lock},
    {"yield", "--threads that spin for --work and then yield, on one CPU: many short slices", 1,
     cast_yield},
    {"fsync", "a writer that flushes workload.log, without a pause or every --period", 1,
     cast_fsync},
    {"paths", "sleep by turns on two call paths of equal depth, one four times as long", 1,
     cast_paths},
    {"maze", "sleep once in each of 20,000 different stacks, however long that takes", 1,
     cast_maze},
    {"uneven", "--threads that meet at a barrier: one works for 20 ms, the others for --work", 2,
     cast_uneven},
    {"hog", "a spinner, and on its CPU a real-time thread that spins for --work every 10 ms", 1,
     cast_hog},
    {"deadline", "reserve 4 ms of every 20 ms, spin for --work (1 ms) and yield; needs all --cpus",
     1, cast_deadline},
    {"pool", "--threads parked on a condition variable, and one that signals it every 1 ms", 1,
     cast_pool},
    {"server", "start a thread for each connection, which works for 20 ms and ends", 1,
     cast_server},
    {"bursts", "a steady 10%, and a burst of --work (300 ms) about every --period (2.5 s)", 1,
     cast_bursts},
    {"shop", "--threads that hold one lock across a slow call, unless it is --fixed", 1, cast_shop},
    {"control",
     "a 10 ms loop, whose lock another thread once holds for 45 ms, unless it is --fixed", 1,
     cast_control},
    {0},
};

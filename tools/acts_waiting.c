/* The acts in which threads wait: for a disk, for each other, and in stacks that are known. */
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "workload.h"

static void play_writer(struct actor *actor)
{
    static const char block[65536] = {1};
    int fd = open("workload.log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool works = fd >= 0;
    for (off_t offset = 0; works && actor_goes_on(actor);
         offset = (offset + (off_t)sizeof(block)) % (64 << 20)) {
        works = pwrite(fd, block, sizeof(block), offset) > 0 && fsync(fd) == 0;
        if (actor->settings->period_ns)
            act_sleep_until(units_now_ns() + actor->settings->period_ns);
    }
    if (!works)
        perror("workload: workload.log");
    close(fd);
    unlink("workload.log");
}

void cast_fsync(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "writer", play_writer, act_stage(settings));
}

IN_STACK static void nap(int64_t length_ns)
{
    act_sleep_until(units_now_ns() + length_ns);
    KEEP_FRAME(0);
}

IN_STACK static void short_path(void)
{
    nap(200 * US);
    KEEP_FRAME(1);
}

IN_STACK static void long_path(void)
{
    nap(800 * US);
    KEEP_FRAME(2);
}

static void play_paths(struct actor *actor)
{
    int64_t spent_ns[2] = {0};
    for (int turn = 0; actor_goes_on(actor); turn ^= 1) {
        int64_t start_ns = units_now_ns();
        (turn ? long_path : short_path)();
        spent_ns[turn] += units_now_ns() - start_ns;
    }
    printf("long_path has %.3f of the time\n", ratio(spent_ns[1], spent_ns[0] + spent_ns[1]));
}

void cast_paths(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "walker", play_paths, act_stage(settings));
}

#define MAZE_STACKS 20000
#define MAZE_TURNS 15

static void turn_left(unsigned way, int turns);
static void turn_right(unsigned way, int turns);

/* A sleep whose time is up before it begins does not leave the CPU. */
static void sleep_for_real(void)
{
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    do {
        nap(20 * US);
        getrusage(RUSAGE_THREAD, &after);
    } while (after.ru_nvcsw == before.ru_nvcsw);
}

// NOLINTBEGIN(misc-no-recursion)
IN_STACK static void go_on(unsigned way, int turns)
{
    if (turns)
        (way & 1 ? turn_right : turn_left)(way >> 1, turns - 1);
    else
        sleep_for_real();
    KEEP_FRAME(3);
}

IN_STACK static void turn_left(unsigned way, int turns)
{
    go_on(way, turns);
    KEEP_FRAME(4);
}

IN_STACK static void turn_right(unsigned way, int turns)
{
    go_on(way, turns);
    KEEP_FRAME(5);
}
// NOLINTEND(misc-no-recursion)

static void play_maze(struct actor *actor)
{
    for (unsigned way = 0; way < MAZE_STACKS; way++)
        go_on(way, MAZE_TURNS);
}

void cast_maze(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "explorer", play_maze, act_stage(settings));
}

static pthread_barrier_t round_end;
static _Atomic bool rounds_go_on = true;

static void play_rounds(struct actor *actor, int64_t work_ns)
{
    while (rounds_go_on) {
        act_spin_for(work_ns);
        if (pthread_barrier_wait(&round_end) != 0)
            rounds_go_on = actor_goes_on(actor);
        pthread_barrier_wait(&round_end);
    }
}

static void play_heavy_share(struct actor *actor)
{
    play_rounds(actor, 20 * MS);
}

static void play_light_share(struct actor *actor)
{
    play_rounds(actor, actor->settings->work_ns ? actor->settings->work_ns : 2 * MS);
}

void cast_uneven(const struct settings *settings, cast *actors)
{
    int64_t others = max64(2, settings->threads) - 1;
    pthread_barrier_init(&round_end, NULL, (unsigned)others + 1);
    act_add(actors, settings, "solver", play_heavy_share, act_stage(settings));
    for (int64_t i = 0; i < others; i++)
        act_add(actors, settings, "solver", play_light_share, settings->cpus.items[0]);
}

static void play_hog(struct actor *actor)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 10}) != 0)
        perror("workload: sched_setscheduler");
    act_beat(actor, 10300 * US, actor->settings->work_ns ? actor->settings->work_ns : 5 * MS);
}

void cast_hog(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "victim", act_spin, act_stage(settings));
    act_add(actors, settings, "hog", play_hog, act_stage(settings));
}

/* The header of struct sched_attr clashes with the C library's. */
static void play_deadline(struct actor *actor)
{
    struct {
        uint32_t size, policy;
        uint64_t unused[2], runtime_ns, deadline_ns, period_ns;
    } attributes = {sizeof(attributes), SCHED_DEADLINE, {0}, 4 * MS, 20 * MS, 20 * MS};
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0) {
        perror("workload: sched_setattr");
        return;
    }
    while (actor_goes_on(actor)) {
        act_spin_for(actor->settings->work_ns ? actor->settings->work_ns : MS);
        sched_yield();
    }
}

void cast_deadline(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "periodic", play_deadline, -1);
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_has_work = PTHREAD_COND_INITIALIZER;
static bool queue_is_closed;

static void play_pool_worker(struct actor *actor)
{
    pthread_mutex_lock(&queue_lock);
    while (!queue_is_closed)
        pthread_cond_wait(&queue_has_work, &queue_lock);
    pthread_mutex_unlock(&queue_lock);
}

static void play_dispatcher(struct actor *actor)
{
    while (actor_goes_on(actor)) {
        nap(MS);
        pthread_cond_signal(&queue_has_work);
    }
    pthread_mutex_lock(&queue_lock);
    queue_is_closed = true;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_broadcast(&queue_has_work);
}

void cast_pool(const struct settings *settings, cast *actors)
{
    for (int64_t i = 0; i < max64(8, settings->threads); i++)
        act_add(actors, settings, "pool", play_pool_worker, -1);
    act_add(actors, settings, "pool", play_dispatcher, -1);
}

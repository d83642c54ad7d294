/* A program that is healthy but for a few slow moments. It prints each as its own clock saw it:
 * "START END" in nanoseconds.
 *
 * Usage: stalls burst|lock|handler|fork|faults|quota|audio MILLISECONDS MOMENTS */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define US 1000LL
#define MS 1000000LL
#define PAGE 4096
#define HEAP_BYTES (1536LL << 20)
#define FILE_BYTES (4 << 20)
#define NOINLINE __attribute__((noinline))

static int64_t begin_ns, length_ns;
static int moments;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static volatile char *mapped;
static int file;

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static void sleep_until(int64_t ns)
{
    struct timespec due = {ns / (1000 * MS), ns % (1000 * MS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static inline __attribute__((always_inline)) void compute(int64_t ns)
{
    for (int64_t end_ns = now_ns() + ns; now_ns() < end_ns;)
        for (volatile int i = 0; i < 2000; i++)
            ;
}

/* Unevenly, so that they are no periodic load. */
static int64_t moment_ns(int index)
{
    return begin_ns + length_ns * (index + 1) / (moments + 1) - index * index * 37 * MS;
}

static void tell(int64_t start_ns)
{
    printf("%lld %lld\n", (long long)start_ns, (long long)now_ns());
}

static void become(const char *name, int priority)
{
    pthread_setname_np(pthread_self(), name);
    if (priority && pthread_setschedparam(pthread_self(), SCHED_FIFO,
                                          &(struct sched_param){.sched_priority = priority}))
        abort();
}

static NOINLINE void recalibrate(void)
{
    compute(3 * MS);
}

static NOINLINE void rebuild_table(void)
{
    pthread_mutex_lock(&table);
    usleep(200 * 1000);
    pthread_mutex_unlock(&table);
}

static NOINLINE void compact(void)
{
    int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 65 * MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        compute(MS);
}

static NOINLINE void render_report(void)
{
    compute(100 * MS);
}

static NOINLINE void take_snapshot(void)
{
    if (fork() == 0)
        _exit(0);
}

static NOINLINE void scan_index(void)
{
    for (int at = 0; at < FILE_BYTES; at += PAGE)
        (void)mapped[at];
}

static NOINLINE void look_up(void)
{
    pthread_mutex_lock(&table);
    compute(10 * US);
    pthread_mutex_unlock(&table);
}

struct culprit {
    const char *name;
    int priority;
    void (*act)(void);
};

static void *run_culprit(void *argument)
{
    const struct culprit *culprit = argument;
    become(culprit->name, culprit->priority);
    for (int i = 0; i < moments; i++) {
        sleep_until(moment_ns(i) + 500 * US);
        int64_t start_ns = now_ns();
        culprit->act();
        tell(start_ns);
    }
    return NULL;
}

static void control_loop(const char *name, int priority, int64_t period_ns, struct culprit culprit)
{
    pthread_t thread;
    if (culprit.act)
        pthread_create(&thread, NULL, run_culprit, &culprit);
    become(name, priority);
    for (int64_t due_ns = begin_ns; due_ns < begin_ns + length_ns; due_ns += period_ns) {
        if (due_ns < now_ns())
            continue;
        sleep_until(due_ns);
        look_up();
        compute(period_ns / 50);
    }
    if (culprit.act)
        pthread_join(thread, NULL);
}

static void evict(void)
{
    madvise((void *)mapped, FILE_BYTES, MADV_DONTNEED);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

/* Its events come at uneven times, as clients' do. */
static void event_loop(void (*slow)(void))
{
    int poller = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event);
    become("loop", 0);
    for (int done = 0; now_ns() < begin_ns + length_ns;) {
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MS + rand() % (4 * MS)},
                        NULL);
        epoll_wait(poller, &event, 1, -1);
        int64_t start_ns = now_ns();
        compute(30 * US);
        if (done < moments && start_ns >= moment_ns(done)) {
            if (mapped)
                evict();
            slow();
            tell(start_ns);
            done++;
        }
    }
}

static void fill_heap(void)
{
    char *heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(heap, HEAP_BYTES, MADV_NOHUGEPAGE);
    for (int64_t at = 0; at < HEAP_BYTES; at += PAGE)
        heap[at] = 1;
    signal(SIGCHLD, SIG_IGN);
}

static void map_index(void)
{
    static char content[FILE_BYTES];
    memset(content, 1, sizeof(content));
    file = open("index", O_RDWR | O_CREAT, 0600);
    if (write(file, content, sizeof(content)) != sizeof(content) || fsync(file))
        abort();
    mapped = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, file, 0);
    madvise((void *)mapped, FILE_BYTES, MADV_RANDOM);
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    const char *name = words[1];
    if (strcmp(name, "fork") == 0)
        fill_heap();
    if (strcmp(name, "faults") == 0)
        map_index();
    length_ns = atoi(words[2]) * MS;
    moments = atoi(words[3]);
    begin_ns = now_ns();
    if (strcmp(name, "burst") == 0)
        control_loop("control", 50, MS, (struct culprit){"calibrator", 60, recalibrate});
    else if (strcmp(name, "lock") == 0)
        control_loop("control", 0, 5 * MS, (struct culprit){"reloader", 0, rebuild_table});
    else if (strcmp(name, "quota") == 0)
        control_loop("control", 0, 5 * MS, (struct culprit){"compactor", 0, compact});
    else if (strcmp(name, "audio") == 0)
        control_loop("audio", 50, 2900 * US, (struct culprit){0});
    else
        event_loop(mapped ? scan_index : name[0] == 'f' ? take_snapshot : render_report);
    return 0;
}

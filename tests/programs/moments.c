/* Single moments that a trace must catch. argv[1] says which:
 *   timers  waits on each kind of timer, and prints its name and between which times it was due
 *   burst   eight times takes its CPU for argv[2] ms, at real-time priority 20
 *   lock    a lock that is taken thousands of times a second is once held for argv[2] ms */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MS 1000000LL
#define SECOND (1000 * MS)
#define PAUSE_NS (20 * MS)
#define SLACK_NS 300000

static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec as_time(long long ns)
{
    return (struct timespec){ns / SECOND, ns % SECOND};
}

/* A time on `clock` that is soon. The same moment on the monotonic one is printed. */
static struct timespec soon(const char *name, clockid_t clock)
{
    long long before = now(CLOCK_MONOTONIC);
    long long due = now(clock) + PAUSE_NS;
    long long after = now(CLOCK_MONOTONIC);
    if (clock == CLOCK_MONOTONIC)
        before = after = due - PAUSE_NS;
    printf("%s %lld %lld\n", name, before + PAUSE_NS, after + PAUSE_NS);
    return as_time(due);
}

static void sleep_on(const char *name, clockid_t clock)
{
    struct timespec due = soon(name, clock);
    clock_nanosleep(clock, TIMER_ABSTIME, &due, NULL);
}

static int wait_on_each(int file, timer_t timer, const sigset_t *signals, sem_t *never)
{
    uint64_t count = 0;
    sleep_on("monotonic", CLOCK_MONOTONIC);
    sleep_on("realtime", CLOCK_REALTIME);
    sleep_on("boottime", CLOCK_BOOTTIME);

    struct timespec due = soon("futex", CLOCK_MONOTONIC);
    sem_clockwait(never, CLOCK_MONOTONIC, &due);

    struct itimerspec once = {.it_value = soon("signal", CLOCK_MONOTONIC)};
    timer_settime(timer, TIMER_ABSTIME, &once, NULL);
    sigwaitinfo(signals, NULL);

    long long start = now(CLOCK_MONOTONIC);
    poll(NULL, 0, PAUSE_NS / MS);
    printf("poll %lld %lld\n", start + PAUSE_NS, now(CLOCK_MONOTONIC));

    once.it_value = soon("timerfd", CLOCK_REALTIME);
    timerfd_settime(file, TFD_TIMER_ABSTIME, &once, NULL);
    return read(file, &count, sizeof(count)) < 0;
}

static int timers(void)
{
    sigset_t signals;
    sem_t never;
    timer_t timer = NULL;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sem_init(&never, 0, 0);
    prctl(PR_SET_TIMERSLACK, SLACK_NS);
    int file = timerfd_create(CLOCK_REALTIME, 0);
    int failed = timer_create(CLOCK_MONOTONIC, NULL, &timer);
    printf("%d\n", getpid());
    for (int round = 0; round < 5 && !failed; round++)
        failed = wait_on_each(file, timer, &signals, &never);
    return failed;
}

static void hog_briefly(int ms)
{
    for (long long end = now(CLOCK_MONOTONIC) + ms * MS; now(CLOCK_MONOTONIC) < end;)
        for (volatile int step = 0; step < 1000; step++)
            continue;
}

static int burst(int ms)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){20}) != 0)
        return 1;
    for (int round = 0; round < 8; round++) {
        usleep(100300);
        hog_briefly(ms);
    }
    usleep(10000); /* or the exit would make the last one the longest */
    return 0;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, was_taken;

static void *take(void *unused)
{
    while (sem_wait(&is_held) == 0) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        sem_post(&was_taken);
    }
    return NULL;
}

static void hold(int us)
{
    pthread_mutex_lock(&mutex);
    sem_post(&is_held);
    usleep(us);
    pthread_mutex_unlock(&mutex);
    sem_wait(&was_taken);
}

static int lock(int ms)
{
    pthread_t thread;
    sem_init(&is_held, 0, 0);
    sem_init(&was_taken, 0, 0);
    pthread_create(&thread, NULL, take, NULL);
    for (int round = 0; round <= 2000; round++)
        hold(round < 2000 ? 100 : 1000 * ms);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "lock") == 0)
        return lock(atoi(argv[2]));
    return argc == 3 && strcmp(argv[1], "burst") == 0 ? burst(atoi(argv[2])) : timers();
}

/* Two threads take two locks of the kind argv[1] in opposite order. They print their ids, and wait
 * for a line on standard input before they take the second. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t mutexes[2];
static pthread_rwlock_t rwlocks[2] = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
static pthread_barrier_t barrier;
static const char *kind;

static int is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void take(int lock, int may_share)
{
    if (!is("rwlock"))
        pthread_mutex_lock(&mutexes[lock]);
    else if (may_share)
        pthread_rwlock_rdlock(&rwlocks[lock]);
    else
        pthread_rwlock_wrlock(&rwlocks[lock]);
}

static void take_both(int first)
{
    take(first, 0);
    printf("%ld\n", syscall(SYS_gettid));
    fflush(stdout);
    pthread_barrier_wait(&barrier);
    take(!first, first);
}

static void *forwards(void *unused)
{
    take_both(0);
    return unused;
}

static void *backwards(void *unused)
{
    take_both(1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    pthread_mutexattr_t attributes;
    kind = argv[argc - 1];
    pthread_mutexattr_init(&attributes);
    if (is("recursive"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (is("robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    /* The kernel refuses to close a cycle of these, so only one is. */
    pthread_mutex_init(&mutexes[0], &attributes);
    if (is("inheriting"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutexes[1], &attributes);
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&threads[0], NULL, forwards, NULL);
    pthread_create(&threads[1], NULL, backwards, NULL);
    getchar();
    pthread_barrier_wait(&barrier);
    return pthread_join(threads[0], NULL);
}

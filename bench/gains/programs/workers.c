/* A pool whose threads take one lock for each item, and perhaps a logger beside it.
 *
 * threads                   the size of the pool
 * parse, checksum, sleep    work and microseconds of sleep, outside the lock
 * update, locked_sleep      the same, inside it
 * others, other_work        threads that share the items but need no lock, and their work
 * log                       the logger's microseconds between two batches of lines
 * flush                     1 if it flushes each line */
#include <fcntl.h>
#include <unistd.h>

#include "load.h"

#define MAX_THREADS 64
#define LOG_BATCH 20

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool finished;

static void parse(long amount)
{
    WORK(amount)
}

static void checksum(long amount)
{
    WORK(amount)
}

static void update(long amount)
{
    WORK(amount)
}

static void call_service(long us)
{
    if (us)
        usleep(us);
}

static void *run_worker(void *unused)
{
    while (load_take_item()) {
        parse(load_setting("parse"));
        checksum(load_setting("checksum"));
        call_service(load_setting("sleep"));
        pthread_mutex_lock(&lock);
        update(load_setting("update"));
        call_service(load_setting("locked_sleep"));
        pthread_mutex_unlock(&lock);
        load_finish_item();
    }
    return NULL;
}

static void *run_other(void *unused)
{
    while (load_take_item()) {
        parse(load_setting("other_work"));
        load_finish_item();
    }
    return NULL;
}

static void *run_logger(void *unused)
{
    int fd = open("workers.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    bool flushes = load_setting("flush");
    while (!finished) {
        for (int line = 0; line < LOG_BATCH; line++)
            if (dprintf(fd, "%ld done\n", (long)load_done) < 0 || (flushes && fsync(fd)))
                abort();
        usleep(load_setting("log"));
    }
    close(fd);
    return NULL;
}

int main(int argc, char **argv)
{
    load_begin(argv);
    pthread_t threads[MAX_THREADS + 1];
    long workers = load_setting("threads"), count = workers + load_setting("others");
    bool logs = load_setting("log");
    if (count < 1 || count > MAX_THREADS) {
        fprintf(stderr, "there must be from 1 to %d threads\n", MAX_THREADS);
        return 2;
    }
    for (long i = 0; i < count; i++)
        threads[i] =
            i < workers ? load_thread("worker", run_worker) : load_thread("other", run_other);
    if (logs)
        threads[count] = load_thread("logger", run_logger);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    load_report();
    finished = true;
    if (logs)
        pthread_join(threads[count], NULL);
    return 0;
}

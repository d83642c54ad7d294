/* Usage: not_io KIND
 * Sleeps in calls on descriptors and paths, for things that no faster device would bring sooner. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROUNDS 8

static long must(long result)
{
    if (result < 0)
        err(1, NULL);
    return result;
}

/* It is bound to no protocol, and so hears nothing. */
static void close_packet_sockets(void)
{
    for (int round = 0; round < ROUNDS; round++)
        close(must(socket(AF_PACKET, SOCK_RAW, 0)));
}

static void *open_late(void *unused)
{
    usleep(200000);
    close(open("fifo", O_WRONLY));
    return unused;
}

static void open_fifo(void)
{
    pthread_t thread;
    unlink("fifo");
    must(mkfifo("fifo", 0600));
    pthread_create(&thread, NULL, open_late, NULL);
    must(open("fifo", O_RDONLY));
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* A table of descriptors that threads share is grown after a grace period. */
static void grow_table(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    for (int i = 0; i < 600; i++)
        must(open("/dev/null", O_RDONLY));
}

static void *overwrite(void *name)
{
    static char block[4 << 20];
    int fd = must(open(name, O_WRONLY | O_CREAT, 0600));
    for (int round = 0; round < 10 * ROUNDS; round++)
        must(pwrite(fd, block, sizeof(block), 0));
    return NULL;
}

/* They queue for the file's lock, and its pages stay in the cache. */
static void share_file(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, overwrite, "file");
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    unlink("file");
}

int main(int count, char **words)
{
    const char *kind = words[1];
    (!strcmp(kind, "socket")  ? close_packet_sockets
     : !strcmp(kind, "fifo")  ? open_fifo
     : !strcmp(kind, "table") ? grow_table
                              : share_file)();
}

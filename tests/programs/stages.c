/* Three threads pass items through bounded queues. The middle one sleeps argv[1] microseconds for
 * each, and the first argv[2]. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define ROOM 8

struct queue {
    pthread_mutex_t mutex;
    pthread_cond_t has_room, has_items;
    int count;
};

static struct queue queues[2];
static unsigned middle_us, first_us;

static void add(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    while (queue->count == ROOM)
        pthread_cond_wait(&queue->has_room, &queue->mutex);
    queue->count++;
    pthread_cond_signal(&queue->has_items);
    pthread_mutex_unlock(&queue->mutex);
}

static void next(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    while (!queue->count)
        pthread_cond_wait(&queue->has_items, &queue->mutex);
    queue->count--;
    pthread_cond_signal(&queue->has_room);
    pthread_mutex_unlock(&queue->mutex);
}

static void look_up(void)
{
    usleep(middle_us);
}

static void *enrich(void *unused)
{
    for (;;) {
        next(&queues[0]);
        look_up();
        add(&queues[1]);
    }
}

static void *store(void *unused)
{
    for (;;)
        next(&queues[1]);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    middle_us = atoi(argv[1]);
    first_us = atoi(argv[2]);
    pthread_create(&thread, NULL, enrich, NULL);
    pthread_create(&thread, NULL, store, NULL);
    for (;;) {
        if (first_us)
            usleep(first_us);
        add(&queues[0]);
    }
}

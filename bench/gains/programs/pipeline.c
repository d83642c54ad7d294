/* Three stages with bounded queues between them.
 *
 * reader, encoder, writer    each one's work for an item */
#include "load.h"

#define CAPACITY 8

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_items;
    int items;
    bool closed;
};

#define QUEUE_INIT \
    { \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_room = PTHREAD_COND_INITIALIZER, \
        .has_items = PTHREAD_COND_INITIALIZER \
    }

static struct queue raw = QUEUE_INIT, encoded = QUEUE_INIT;

static void queue_put(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->items == CAPACITY)
        pthread_cond_wait(&queue->has_room, &queue->lock);
    queue->items++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_items);
}

static bool queue_take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->items && !queue->closed)
        pthread_cond_wait(&queue->has_items, &queue->lock);
    bool taken = queue->items > 0;
    queue->items -= taken;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_room);
    return taken;
}

static void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_items);
}

static void read_item(long amount)
{
    WORK(amount)
}

static void encode_item(long amount)
{
    WORK(amount)
}

static void write_item(long amount)
{
    WORK(amount)
}

static void *run_reader(void *unused)
{
    while (load_take_item()) {
        read_item(load_setting("reader"));
        queue_put(&raw);
    }
    queue_close(&raw);
    return NULL;
}

static void *run_encoder(void *unused)
{
    while (queue_take(&raw)) {
        encode_item(load_setting("encoder"));
        queue_put(&encoded);
    }
    queue_close(&encoded);
    return NULL;
}

static void *run_writer(void *unused)
{
    while (queue_take(&encoded)) {
        write_item(load_setting("writer"));
        load_finish_item();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    load_begin(argv);
    pthread_t reader = load_thread("reader", run_reader);
    pthread_t encoder = load_thread("encoder", run_encoder);
    pthread_t writer = load_thread("writer", run_writer);
    pthread_join(reader, NULL);
    pthread_join(encoder, NULL);
    pthread_join(writer, NULL);
    load_report();
    return 0;
}

#include "run/top_feed.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "top/top_report.h"

/* Nobody wants to wait a whole delay for the first screen. */
#define FIRST_INTERVAL_NS (500 * MS)
/* /proc counts in steps of 10 ms, so a refresh by hand waits for this much. */
#define SHORTEST_INTERVAL_NS (200 * MS)
#define STACKS_LINGER_NS (60 * SECOND)
/* It ends the thread's sleep or read. Nobody else sends it, and by default it does nothing. */
#define QUEUE_EVENT SIGURG
#define QUEUE_EVENT_AGAIN_NS (10 * MS)

struct top_feed {
    /* The thread's own. */
    struct session_options options;
    struct top_history history;
    bool takes_stacks_on_demand;
    bool is_hurried, restarts;

    pthread_t thread;
    int descriptor;

    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t taken;
    struct top_interval *ready;
    char *warning;
    struct error error;
    bool is_tracing, is_stopping, has_ended, has_failed;
    bool wants_refresh, wants_stacks;
    int64_t interval_ns;
    int64_t stacks_until_ns;
};

/* For the session's warnings, whose hook has no context. */
static struct top_feed *the_feed;

static void unlock(struct top_feed **feed)
{
    pthread_mutex_unlock(&(*feed)->lock);
}

#define LOCK(feed) \
    CLEANUP(unlock) \
    __attribute__((unused)) struct top_feed *locked = (pthread_mutex_lock(&(feed)->lock), (feed))

static void on_warning(const char *message)
{
    LOCK(the_feed);
    free(the_feed->warning);
    the_feed->warning = memory_printf("%s", message);
    eventfd_write(the_feed->descriptor, 1);
}

static void on_started(void *user)
{
    struct top_feed *feed = user;
    LOCK(feed);
    feed->is_tracing = !feed->options.input;
}

static struct report *on_create(void *user, const struct analysis_context *context)
{
    return top_report_create(context, &(struct threads_options){.sums_short_lived = true}, true);
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    struct top_feed *feed = user;
    struct top_interval *interval_data = top_report_interval(report, period, &feed->history);
    LOCK(feed);
    while (feed->options.input && feed->ready && !feed->is_stopping)
        pthread_cond_wait(&feed->taken, &feed->lock);
    top_interval_destroy(feed->ready);
    feed->ready = interval_data;
    eventfd_write(feed->descriptor, 1);
    return !feed->is_stopping;
}

static enum stack_policy due_stacks(const struct top_feed *feed)
{
    if (!feed->takes_stacks_on_demand)
        return feed->options.stacks;
    return feed->wants_stacks || units_now_ns() < feed->stacks_until_ns ? STACKS_AUTO : STACKS_NONE;
}

/* To fail here is how the session is ended at once. */
static bool on_fed(void *user, struct source *source, struct ledger *ledger,
                   const struct batch *batch, struct error *error)
{
    struct top_feed *feed = user;
    LOCK(feed);
    feed->restarts = feed->is_tracing && due_stacks(feed) != feed->options.stacks;
    return !feed->is_stopping && !feed->restarts;
}

static int64_t on_steer(void *user, int64_t *edge_ns)
{
    struct top_feed *feed = user;
    LOCK(feed);
    if (!feed->wants_refresh && !feed->is_hurried)
        return 0;
    *edge_ns +=
        min64(feed->interval_ns, feed->wants_refresh ? SHORTEST_INTERVAL_NS : FIRST_INTERVAL_NS);
    feed->wants_refresh = feed->is_hurried = false;
    return feed->interval_ns;
}

/* False if there is not to be another session. */
static bool plan_session(struct top_feed *feed, int64_t end_ns)
{
    struct schedule *schedule = &feed->options.schedule;
    LOCK(feed);
    feed->options.scope_may_have_ended = true;
    feed->options.stacks = due_stacks(feed);
    schedule->interval_ns = feed->interval_ns;
    schedule->duration_ns = schedule->duration_ns ? max64(MS, end_ns - units_now_ns()) : 0;
    feed->is_hurried = feed->options.stacks != STACKS_NONE;
    feed->is_tracing = false;
    return feed->restarts && !feed->is_stopping;
}

static void *run_sessions(void *user)
{
    struct top_feed *feed = user;
    struct session_hooks hooks = {.started = on_started,
                                  .create = on_create,
                                  .emit = on_emit,
                                  .warn = on_warning,
                                  .user = feed,
                                  .fed = on_fed,
                                  .steer = on_steer};
    struct session_result result;
    struct error error = {0};
    int64_t end_ns = units_now_ns() + feed->options.schedule.duration_ns;
    bool done = false;
    do {
        feed->restarts = false;
        done = session_run(&feed->options, &hooks, &result, &error);
        malloc_trim(0);
    } while (!done && plan_session(feed, end_ns));

    LOCK(feed);
    feed->has_ended = true;
    feed->has_failed = !done;
    feed->error = error;
    eventfd_write(feed->descriptor, 1);
    return NULL;
}

static void on_queue_event(int number)
{
}

static void destroy(struct top_feed *feed)
{
    close(feed->descriptor);
    top_interval_destroy(feed->ready);
    vec_free(&feed->history.cpus);
    free(feed->warning);
    free(feed);
}

struct top_feed *top_feed_start(const struct session_options *options, bool takes_stacks_on_demand,
                                struct error *error)
{
    struct top_feed *feed = the_feed = NEW(struct top_feed);
    *feed = (struct top_feed){
        .options = *options,
        .takes_stacks_on_demand = takes_stacks_on_demand,
        .is_hurried = true,
        .descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .taken = PTHREAD_COND_INITIALIZER,
        .interval_ns = options->schedule.interval_ns,
    };
    sigaction(QUEUE_EVENT, &(struct sigaction){.sa_handler = on_queue_event}, NULL);
    int failure =
        feed->descriptor < 0 ? errno : pthread_create(&feed->thread, NULL, run_sessions, feed);
    if (!failure)
        return feed;
    error_set(error, "cannot start a thread: %s; use -b", strerror(failure));
    destroy(feed);
    return NULL;
}

static void ask_to_stop(struct top_feed *feed)
{
    LOCK(feed);
    feed->is_stopping = true;
    pthread_cond_signal(&feed->taken);
}

/* A wake-up or move may come just before a read begins to wait. */
void top_feed_stop(struct top_feed *feed)
{
    if (!feed)
        return;
    ask_to_stop(feed);
    struct timespec until;
    do {
        until = units_timespec(units_clock_ns(CLOCK_REALTIME) + QUEUE_EVENT_AGAIN_NS);
        pthread_kill(feed->thread, QUEUE_EVENT);
    } while (pthread_timedjoin_np(feed->thread, NULL, &until) == ETIMEDOUT);
    destroy(feed);
}

int top_feed_descriptor(const struct top_feed *feed)
{
    return feed->descriptor;
}

void top_feed_acknowledge(struct top_feed *feed)
{
    eventfd_t count = 0;
    eventfd_read(feed->descriptor, &count);
}

struct top_interval *top_feed_take(struct top_feed *feed)
{
    LOCK(feed);
    struct top_interval *interval_data = feed->ready;
    feed->ready = NULL;
    pthread_cond_signal(&feed->taken);
    return interval_data;
}

struct top_news top_feed_news(struct top_feed *feed, struct error *error)
{
    LOCK(feed);
    bool has_ended = feed->has_ended && !feed->ready;
    struct top_news news = {feed->warning, has_ended, has_ended && feed->has_failed};
    feed->warning = NULL;
    if (news.has_failed)
        *error = feed->error;
    return news;
}

/* Not while the trace starts, where a signal would fail the loading of a program. */
static void queue_event(const struct top_feed *feed)
{
    if (feed->is_tracing)
        pthread_kill(feed->thread, QUEUE_EVENT);
}

void top_feed_refresh(struct top_feed *feed, int64_t interval_ns)
{
    LOCK(feed);
    feed->wants_refresh = true;
    feed->interval_ns = interval_ns;
    queue_event(feed);
}

void top_feed_want_stacks(struct top_feed *feed, bool wanted)
{
    LOCK(feed);
    if (feed->wants_stacks && !wanted)
        feed->stacks_until_ns = units_now_ns() + STACKS_LINGER_NS;
    if (wanted && !feed->wants_stacks)
        queue_event(feed);
    feed->wants_stacks = wanted;
}

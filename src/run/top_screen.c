#include "run/top_screen.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "run/top_feed.h"
#include "top/terminal.h"
#include "top/top_intervals.h"
#include "top/top_keys.h"

/* Of a file's intervals that are kept, which is about 30 MB. */
#define MOST_ROWS 40000
/* A file plays at its own pace, as far as a person can follow it. */
#define FASTEST_PLAY_NS (200 * MS)
#define SLOWEST_PLAY_NS (3 * SECOND)
/* While it reads ahead, it shows how far it is. */
#define PROGRESS_NS (100 * MS)
#define LATEST INT64_MAX

struct screen {
    const struct top_screen_options *options;
    struct session_options session;
    struct top_feed *feed;
    struct top_intervals intervals;
    struct top_view view;

    int64_t wanted; /* the number of the interval to show */
    int64_t play_ns, drawn_ns;
    char *warning;
    bool is_stale, quits, has_ended, has_failed;
};

static bool start_feed(struct screen *screen, struct error *error)
{
    top_feed_stop(screen->feed);
    top_intervals_clear(&screen->intervals);
    screen->view.interval_data = NULL;
    screen->view.rows.count = 0;
    screen->has_ended = screen->has_failed = false;
    screen->feed = top_feed_start(&screen->session, screen->options->takes_stacks_on_demand, error);
    return screen->feed != NULL;
}

static int64_t last_number(const struct screen *screen)
{
    const struct top_interval *last = top_intervals_find(&screen->intervals, LATEST);
    return last ? last->number : -1;
}

static void say(struct screen *screen, const char *message)
{
    snprintf(screen->view.message, sizeof(screen->view.message), "%s", message);
    screen->is_stale = true;
}

static void hear_news(struct screen *screen, struct error *error)
{
    struct top_news news = top_feed_news(screen->feed, error);
    if (news.warning) {
        say(screen, news.warning);
        free(screen->warning);
        screen->warning = news.warning;
    }
    if (news.has_failed && !screen->has_failed)
        say(screen, error->message);
    screen->is_stale |= news.has_ended != screen->has_ended;
    screen->has_ended = news.has_ended;
    screen->has_failed = news.has_failed;
}

/* Brings the view as near to the wanted interval as the feed allows by now. */
static void catch_up(struct screen *screen, struct error *error)
{
    struct top_view *view = &screen->view;
    top_feed_acknowledge(screen->feed);
    struct top_interval *taken =
        last_number(screen) < screen->wanted ? top_feed_take(screen->feed) : NULL;
    if (taken)
        top_intervals_add(&screen->intervals, taken);
    hear_news(screen, error);
    if (screen->has_ended && view->is_file)
        screen->wanted = min64(screen->wanted, max64(0, last_number(screen)));

    const struct top_interval *interval_data =
        top_intervals_find(&screen->intervals, screen->wanted);
    if (taken || interval_data != view->interval_data) {
        view->interval_data = interval_data;
        top_view_select(view);
        screen->is_stale = true;
    }
    view->is_seeking = view->is_file && last_number(screen) < screen->wanted;
    view->is_at_end = view->is_file && screen->has_ended && last_number(screen) == screen->wanted;
    if (view->is_at_end && !screen->options->iterations)
        view->is_paused = true;
}

static bool can_read_again(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
           (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size > 0));
}

static bool seek(struct screen *screen, int64_t number, struct error *error)
{
    const struct top_interval *first = top_intervals_find(&screen->intervals, 0);
    screen->view.is_paused = true;
    screen->wanted = max64(0, number);
    if (!first || screen->wanted >= first->number)
        return true;
    if (can_read_again(screen->session.input))
        return start_feed(screen, error);
    screen->wanted = first->number;
    say(screen, "Earlier intervals are gone, and a pipe cannot be read again.");
    return true;
}

/* A file is read again, as far as the moment that is on the screen. */
static bool change_delay(struct screen *screen, struct error *error)
{
    struct top_view *view = &screen->view;
    int64_t *interval_ns = &screen->session.schedule.interval_ns;
    if (!view->is_file) {
        top_feed_refresh(screen->feed, view->delay_ns);
        return true;
    }
    if (!can_read_again(screen->session.input)) {
        view->delay_ns = *interval_ns;
        say(screen, "A pipe cannot be read again with another delay; give it with -d.");
        return true;
    }
    screen->wanted =
        view->interval_data ? view->interval_data->number * *interval_ns / view->delay_ns : 0;
    *interval_ns = view->delay_ns;
    return start_feed(screen, error);
}

static void refresh_now(struct screen *screen)
{
    /* While it is paused, the interval that waits is an old one. */
    top_interval_destroy(screen->view.is_paused ? top_feed_take(screen->feed) : NULL);
    screen->wanted = screen->view.is_paused ? last_number(screen) + 1 : LATEST;
    top_feed_refresh(screen->feed, screen->view.delay_ns);
}

static bool press(struct screen *screen, int key, struct error *error)
{
    struct top_view *view = &screen->view;
    bool was_paused = view->is_paused;
    enum top_wish wish = key == PRESS_QUIT ? WISH_QUIT : top_press(view, key);
    int64_t shown = view->interval_data ? view->interval_data->number : 0;
    if (view->is_paused != was_paused) {
        screen->wanted = view->is_paused || view->is_file ? shown : LATEST;
        screen->play_ns = 0;
    }
    int64_t from = screen->wanted == LATEST ? shown : screen->wanted;
    switch (wish) {
    case WISH_NEXT:
        if (view->is_file)
            return seek(screen, from + 1, error);
        refresh_now(screen);
        return true;
    case WISH_PREVIOUS:
        return seek(screen, from - 1, error);
    case WISH_FIRST:
    case WISH_LAST:
        return seek(screen, wish == WISH_LAST ? LATEST : 0, error);
    case WISH_DELAY:
        return change_delay(screen, error);
    default:
        screen->quits = wish == WISH_QUIT;
        return true;
    }
}

/* Moves a playing file on when that is due. Returns how long until then, or -1. */
static int play(struct screen *screen)
{
    const struct top_view *view = &screen->view;
    int64_t now_ns = units_now_ns();
    if (!view->is_file || view->is_paused || view->is_seeking)
        return -1;
    if (now_ns < screen->play_ns)
        return (int)((screen->play_ns - now_ns + MS - 1) / MS);
    screen->wanted++;
    screen->play_ns = now_ns + max64(FASTEST_PLAY_NS, min64(view->delay_ns, SLOWEST_PLAY_NS));
    return 0;
}

static void draw(struct screen *screen)
{
    struct canvas canvas;
    terminal_open_canvas(&canvas);
    top_view_draw(&screen->view, &canvas);
    terminal_show(&canvas);
    canvas_close(&canvas);
    screen->is_stale = false;
    screen->drawn_ns = units_now_ns();
}

static bool is_over(const struct screen *screen)
{
    const struct top_view *view = &screen->view;
    int64_t iterations = screen->options->iterations;
    if (screen->has_ended && (!view->is_file || !view->interval_data))
        return true;
    return iterations && view->interval_data &&
           (view->is_at_end || view->interval_data->number + 1 >= iterations);
}

static bool loop(struct screen *screen, struct error *error)
{
    struct top_view *view = &screen->view;
    while (!screen->quits) {
        catch_up(screen, error);
        if (is_over(screen))
            break;
        top_feed_want_stacks(screen->feed, view->page == PAGE_THREAD_DETAIL);
        int timeout_ms = play(screen);
        if (screen->is_stale && view->is_seeking && units_now_ns() < screen->drawn_ns + PROGRESS_NS)
            timeout_ms = PROGRESS_NS / MS;
        else if (screen->is_stale)
            draw(screen);

        /* ncurses may hold keys that it has read already. */
        int key = terminal_read();
        if (key == PRESS_NONE) {
            terminal_wait(top_feed_descriptor(screen->feed), timeout_ms);
            continue;
        }
        screen->is_stale = true;
        if (key != PRESS_REDRAW && !press(screen, key, error))
            return false;
    }
    return !screen->has_failed;
}

bool top_screen_run(const struct top_screen_options *options, FILE *keys, struct error *error)
{
    bool is_file = options->session->input != NULL;
    int64_t delay_ns = options->session->schedule.interval_ns;
    struct screen screen = {
        .options = options,
        .session = *options->session,
        .intervals = {.most_rows = is_file ? MOST_ROWS : 0},
        .view = {options->query, delay_ns, is_file, terminal_has_unicode(),
                 .is_paused = is_file && !options->iterations,
                 .awaits_stacks = options->takes_stacks_on_demand},
        .wanted = is_file ? 0 : LATEST,
        .play_ns = units_now_ns() + min64(delay_ns, SLOWEST_PLAY_NS),
        .is_stale = true,
    };
    if (!terminal_open(keys, error))
        return false;
    bool done = start_feed(&screen, error) && loop(&screen, error);

    struct canvas last;
    terminal_open_canvas(&last);
    terminal_close();
    if (done && !screen.quits) {
        top_view_draw(&screen.view, &last);
        canvas_scroll(&last, 0, 0, last.height - 1);
        last.y = last.strokes.count ? last.strokes.items[last.strokes.count - 1].y + 1 : 0;
        canvas_print(&last, stdout);
    }
    canvas_close(&last);
    if (screen.warning && is_file)
        options->warn(screen.warning);
    free(screen.warning);
    top_feed_stop(screen.feed);
    top_intervals_clear(&screen.intervals);
    vec_free(&screen.view.rows);
    return done;
}

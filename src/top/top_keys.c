#include "top/top_keys.h"

#include <inttypes.h>

#include "top/terminal.h"

#define ERASE_LINE ('U' - '@')

static void say(struct top_view *view, const char *message)
{
    snprintf(view->message, sizeof(view->message), "%s", message);
}

static void open_page(struct top_view *view, enum top_page page)
{
    view->page = page;
    view->scroll = 0;
}

/* After a change of the query. */
static void start_at_top(struct top_view *view)
{
    view->cursor = 0;
    view->follows = false;
    top_view_select(view);
}

static enum top_wish take_answer(struct top_view *view, enum top_prompt prompt)
{
    struct error error;
    int64_t delay_ns = 0;
    if (prompt == PROMPT_FILTER) {
        if (top_filter_parse(&view->query.filter, view->typed, &error))
            start_at_top(view);
        else
            say(view, error.message);
    } else if (units_parse_duration(view->typed, &delay_ns) && delay_ns <= EVENT_MAX_TIME_NS / 4 &&
               delay_ns >= (view->is_file ? 1 : TOP_SHORTEST_DELAY_NS)) {
        view->delay_ns = delay_ns;
        return WISH_DELAY;
    } else if (*view->typed) {
        say(view, view->is_file ? "The delay is a time above zero, as in 2, 0.5 or 100ms."
                                : "The delay is a time of 50 ms or more, as in 2, 0.5 or 100ms.");
    }
    return WISH_NOTHING;
}

static enum top_wish type(struct top_view *view, int key)
{
    enum top_prompt prompt = view->prompt;
    size_t length = strlen(view->typed);
    if (key == PRESS_ENTER || key == PRESS_ESCAPE) {
        view->prompt = PROMPT_NONE;
        return key == PRESS_ENTER ? take_answer(view, prompt) : WISH_NOTHING;
    }
    if (key == PRESS_BACKSPACE) {
        while (length && (view->typed[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == ERASE_LINE) {
        length = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(view->typed)) {
        view->typed[length++] = (char)key;
    }
    view->typed[length] = '\0';
    return WISH_NOTHING;
}

static bool move(struct top_view *view, int key)
{
    const int64_t steps[] = {
        -1, /* PRESS_UP */
        [PRESS_DOWN - PRESS_UP] = 1,
        [PRESS_PAGE_UP - PRESS_UP] = -view->page_lines,
        [PRESS_PAGE_DOWN - PRESS_UP] = view->page_lines,
        [PRESS_HOME - PRESS_UP] = -CANVAS_ENDLESS,
        [PRESS_END - PRESS_UP] = CANVAS_ENDLESS,
    };
    int64_t step = key >= PRESS_UP && key <= PRESS_END ? steps[key - PRESS_UP] : 0;
    if (view->page != PAGE_TABLE) {
        view->scroll = (int)max64(0, min64(CANVAS_ENDLESS, view->scroll + step));
    } else if (step && view->rows.count) {
        int64_t last = (int64_t)view->rows.count - 1;
        view->cursor = (size_t)max64(0, min64(last, (int64_t)view->cursor + step));
        if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
            view->first = (size_t)max64(0, (int64_t)view->first + step);
        view->chosen = top_key_of(&view->rows.items[view->cursor], view->query.by);
        view->follows = key != PRESS_HOME;
    }
    return step != 0;
}

static void open_row(struct top_view *view)
{
    struct top_query *query = &view->query;
    if (!view->rows.count)
        return;
    const struct thread_row *row = &view->rows.items[view->cursor];
    view->chosen = top_key_of(row, query->by);
    view->follows = true;
    if (row->short_lived && query->by != BY_CGROUP && query->by != BY_PARENT) {
        say(view, "These have ended; `cpuwhy top -b -H` lists each one.");
        return;
    }
    if (query->by == BY_THREAD || row->threads == 1) {
        vec_each (thread, &view->interval_data->threads)
            if (thread->serial == row->serial)
                view->focus = (struct focus){thread->tid, thread->serial};
        open_page(view, PAGE_THREAD_DETAIL);
        return;
    }
    if (query->by == BY_CGROUP)
        snprintf(view->group, sizeof(view->group), "%s",
                 row->cgroup_name ? row->cgroup_name : "no known cgroup");
    else if (query->by == BY_PARENT && row->ppid == NO_VALUE)
        snprintf(view->group, sizeof(view->group), "no known parent");
    else if (query->by == BY_PARENT)
        snprintf(view->group, sizeof(view->group), "the children of %s[%" PRId64 "]",
                 row->parent_comm ? row->parent_comm : "process", row->ppid);
    else
        snprintf(view->group, sizeof(view->group), "%s[%" PRId64 "]",
                 row->comm ? row->comm : "process", row->pid);
    view->outer = *query;
    query->group = view->chosen;
    query->within = query->by;
    query->by = BY_THREAD;
    query->filter = (struct top_filter){0};
    start_at_top(view);
}

static void go_back(struct top_view *view)
{
    if (view->page != PAGE_TABLE) {
        open_page(view, PAGE_TABLE);
    } else if (view->query.within != BY_THREAD) {
        view->chosen = view->query.group;
        view->follows = true;
        view->query = view->outer;
        top_view_select(view);
    }
}

static void group_by(struct top_view *view, enum group_kind by, bool may_skip)
{
    unsigned sees = view->interval_data ? view->interval_data->sees : ~0U;
    if (by == BY_PROCESS && !(sees & SEES_PIDS) && may_skip)
        by = BY_CGROUP;
    if (by == BY_CGROUP && !(sees & SEES_CGROUPS))
        by = BY_PARENT;
    if (by == BY_PARENT && !(sees & SEES_PIDS))
        by = BY_THREAD;
    if (view->query.by == BY_THREAD && !(sees & SEES_PIDS) && by != BY_CGROUP)
        say(view, "This trace has no process ids.");
    view->query.by = by;
    view->query.within = BY_THREAD;
}

static void shift_sort(struct top_query *query, int step)
{
    for (ptrdiff_t field = query->sort - top_columns + step; field >= 0 && field < TOP_FIELDS;
         field += step) {
        if (top_has_column(query->by, &top_columns[field])) {
            query->sort = &top_columns[field];
            return;
        }
    }
}

static const struct column *id_column(const struct top_query *query)
{
    return &top_columns[query->by == BY_THREAD    ? TOP_TID
                        : query->by == BY_PROCESS ? TOP_PID
                        : query->by == BY_PARENT  ? TOP_PPID
                                                  : TOP_CGROUP];
}

/* False if the key is not about the table's rows. */
static bool change_query(struct top_view *view, int key)
{
    static const char sort_keys[TOP_FIELDS] = {
        [TOP_CPU] = 'P',    [TOP_RUNNING] = 'T', [TOP_INTERRUPTED] = 'I',
        [TOP_QUEUED] = 'Q', [TOP_BLOCKED] = 'B', [TOP_SLICES] = 'S'};
    struct top_query *query = &view->query;
    const char *sorter = key > 0 && key <= 'Z' ? memchr(sort_keys, key, TOP_FIELDS) : NULL;
    if (sorter) {
        query->sort = &top_columns[sorter - sort_keys];
    } else if (key == 'N') {
        query->sort = id_column(query);
    } else if (key == '<' || key == '>') {
        shift_sort(query, key == '<' ? -1 : 1);
    } else if (key == 'R') {
        query->reversed = !query->reversed;
    } else if (key == 'i') {
        query->hides_idle = !query->hides_idle;
    } else if (key == '=') {
        *query = (struct top_query){query->by, query->sort, query->reversed};
    } else if (key == 'H') {
        group_by(view, query->by == BY_THREAD ? BY_PROCESS : BY_THREAD, false);
    } else if (key == 'g') {
        group_by(view,
                 query->by == BY_THREAD    ? BY_PROCESS
                 : query->by == BY_PROCESS ? BY_CGROUP
                 : query->by == BY_CGROUP  ? BY_PARENT
                                           : BY_THREAD,
                 true);
    } else {
        return false;
    }
    return true;
}

/* Where CPUs are too many for a line each, a page of them comes between the map and the sum. */
static void change_cpus(struct top_view *view)
{
    if (view->page == PAGE_TABLE && view->maps_cpus && !view->pools_cpus) {
        open_page(view, PAGE_CPUS);
    } else {
        view->pools_cpus = view->page == PAGE_CPUS || !view->pools_cpus;
        open_page(view, PAGE_TABLE);
    }
}

static enum top_wish step(struct top_view *view, int key)
{
    if (!view->is_file) {
        say(view, "That key steps through a file; see --input.");
        return WISH_NOTHING;
    }
    return key == PRESS_RIGHT  ? WISH_NEXT
           : key == PRESS_LEFT ? WISH_PREVIOUS
           : key == '['        ? WISH_FIRST
                               : WISH_LAST;
}

static enum top_wish command(struct top_view *view, int key)
{
    switch (key) {
    case 'q':
        return WISH_QUIT;
    case ' ':
        return WISH_NEXT;
    case PRESS_LEFT:
    case PRESS_RIGHT:
    case '[':
    case ']':
        return step(view, key);
    case PRESS_ENTER:
        if (view->page == PAGE_TABLE)
            open_row(view);
        break;
    case PRESS_ESCAPE:
    case PRESS_BACKSPACE:
        go_back(view);
        break;
    case 'h':
    case '?':
        open_page(view, PAGE_HELP);
        break;
    case 'e':
        open_page(view, view->page == PAGE_FINDINGS ? PAGE_TABLE : PAGE_FINDINGS);
        break;
    case '1':
        change_cpus(view);
        break;
    case 'p':
        view->is_paused = !view->is_paused;
        break;
    case 'o':
    case 'O':
    case '/':
        open_page(view, PAGE_TABLE);
        view->prompt = PROMPT_FILTER;
        break;
    case 'd':
    case 's':
        view->prompt = PROMPT_DELAY;
        break;
    default:
        say(view,
            key == 'M' ? "There is no memory column to sort by." : "Unknown key; h lists them.");
    }
    view->typed[0] = '\0';
    return WISH_NOTHING;
}

enum top_wish top_press(struct top_view *view, int key)
{
    view->message[0] = '\0';
    if (view->prompt != PROMPT_NONE)
        return type(view, key);
    if (move(view, key))
        return WISH_NOTHING;
    /* As in top, any key closes the help. */
    if (view->page == PAGE_HELP) {
        open_page(view, PAGE_TABLE);
        return WISH_NOTHING;
    }
    if (!change_query(view, key))
        return command(view, key);
    open_page(view, PAGE_TABLE);
    start_at_top(view);
    return WISH_NOTHING;
}

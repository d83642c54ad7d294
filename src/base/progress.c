#include "base/progress.h"

#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"

#define DELAY_NS SECOND
#define REDRAW_NS (200 * MS)
#define BAR "####################"

static struct {
    const char *label; /* NULL without a job, or without a terminal */
    _Atomic int64_t done;
    int64_t total, start_ns, due_ns;
    int width; /* of what is on the screen */
} job;

void progress_begin(const char *label, int64_t total)
{
    if (!isatty(STDERR_FILENO))
        return;
    if (!job.label) {
        job.start_ns = units_now_ns();
        job.due_ns = job.start_ns + DELAY_NS;
    }
    job.label = label;
    job.total = total;
    job.done = 0;
}

void progress_advance(int64_t amount)
{
    atomic_fetch_add_explicit(&job.done, amount, memory_order_relaxed);
}

/* Its line would land in what the user is typing. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* A line that wrapped could not be erased. */
static int most_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

/* With spaces and no escape sequence, which any terminal understands. */
static void draw(const char *line)
{
    int most = most_width(), width = (int)min64((int64_t)strlen(line), most);
    fprintf(stderr, "\r%-*.*s%s", (int)min64(job.width, most), width, line, width ? "" : "\r");
    fflush(stderr);
    job.width = width;
}

void progress_show(void)
{
    int64_t now_ns = job.label ? units_now_ns() : 0;
    if (!job.label || now_ns < job.due_ns)
        return;
    job.due_ns = now_ns + REDRAW_NS;
    char line[128], bar[48] = "";
    double share = ratio(min64(max64(job.done, 0), job.total), job.total);
    int cells = (int)strlen(BAR);
    if (job.total > 0)
        snprintf(bar, sizeof(bar), " [%-*.*s] %d%%", cells, (int)(share * cells), BAR,
                 (int)(share * 100));
    snprintf(line, sizeof(line), "cpuwhy: %s%s, %d s", job.label, bar,
             (int)((now_ns - job.start_ns) / SECOND));
    if (!is_in_background())
        draw(line);
}

void progress_update(int64_t done, int64_t total)
{
    if (!job.label)
        return;
    job.done = done;
    job.total = total;
    progress_show();
}

void progress_erase(void)
{
    if (job.width && !is_in_background())
        draw("");
    job.width = 0;
}

void progress_end(void)
{
    progress_erase();
    job.label = NULL;
}

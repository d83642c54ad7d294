#include "run/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/units.h"
#include "run/signals.h"

__attribute__((noreturn)) static void become_program(char *const *argv, int channel, bool quiet)
{
    char go = 0;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (quiet)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (read(channel, &go, 1) == 1) {
        execvp(argv[0], argv);
        int cause = errno;
        send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(127);
}

bool child_fork(struct child *child, char *const *argv, bool quiet, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the program's status would be thrown away */
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        become_program(argv, ends[1], quiet);
    }
    int cause = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_set(error, "cannot start %s: %s", argv[0], strerror(cause));
    }
    *child = (struct child){.argv = argv, .pid = pid, .channel = ends[0]};
    return true;
}

bool child_release(struct child *child, struct error *error)
{
    int cause = 0;
    if (!child->pid)
        return true;
    send(child->channel, "", 1, MSG_NOSIGNAL);
    bool failed = recv(child->channel, &cause, sizeof(cause), MSG_WAITALL) == sizeof(cause);
    close(child->channel);
    child->released = true;
    return !failed || error_set(error, "cannot run %s: %s; check the program's name after --",
                                child->argv[0], strerror(cause));
}

bool child_has_ended(struct child *child)
{
    if (child->pid && !child->reaped)
        child->reaped = waitpid(child->pid, &child->status, WNOHANG) == child->pid;
    return child->reaped;
}

static bool wait_until(struct child *child, bool (*is_over)(struct child *), int64_t limit_ns)
{
    int stops = signals_stops();
    int64_t start_ns = units_now_ns();
    while (!is_over(child)) {
        if (signals_stops() != stops || units_now_ns() - start_ns >= limit_ns)
            return false;
        usleep(5000);
        descendants_prune(&child->processes);
    }
    return true;
}

bool child_wait(struct child *child, int64_t limit_ns)
{
    return !child->pid || wait_until(child, child_has_ended, limit_ns);
}

static bool have_all_ended(struct child *child)
{
    return child_has_ended(child) && !child->processes.count;
}

void child_stop(struct child *child)
{
    if (!child->pid || child_has_ended(child)) {
        descendants_prune(&child->processes);
        return;
    }
    child->stopped = true;
    if (!child->released) {
        close(child->channel); /* at which it exits */
        child->reaped = waitpid(child->pid, &child->status, 0) == child->pid;
        return;
    }
    descendants_add(&child->processes, child->pid);
    descendants_signal(&child->processes, SIGTERM);
    size_t descendants = child->processes.count - 1;
    if (!wait_until(child, have_all_ended, CHILD_GRACE_NS)) {
        if (!child->reaped)
            descendants_add(&child->processes, child->pid);
        descendants_signal(&child->processes, SIGKILL);
        wait_until(child, have_all_ended, CHILD_GRACE_NS);
        if (!child->reaped)
            child->reaped = waitpid(child->pid, &child->status, 0) == child->pid;
    }
    child->stopped_descendants =
        descendants > child->processes.count ? descendants - child->processes.count : 0;
}

void child_describe(const struct child *child, struct source *source)
{
    struct source_info *info = &source->info;
    AUTO_FREE char *command = NULL;
    if (!child->pid)
        return;
    for (char *const *word = child->argv; *word; word++) {
        AUTO_FREE char *quoted = quote_for_shell(*word);
        memory_append(&command, "%s%s", command ? " " : "", quoted);
    }
    info->program = strpool_add_text(&source->strings, command);
    info->program_pid = child->pid;
    if (!child->reaped)
        return;
    info->program_stopped = child->stopped;
    info->program_exit_code = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : NO_VALUE;
    info->program_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : NO_VALUE;
}

int child_exit_status(const struct child *child)
{
    if (!child->reaped || child->stopped)
        return 0;
    return WIFEXITED(child->status) ? WEXITSTATUS(child->status) : 128 + WTERMSIG(child->status);
}

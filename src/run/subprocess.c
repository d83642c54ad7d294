#include "run/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "run/child.h"
#include "run/signals.h"

bool subprocess_start(struct subprocess *subprocess, int (*work)(void *user), void *user, int nice,
                      int64_t limit_ns, struct error *error)
{
    pid_t pid = fork();
    if (pid < 0)
        return error_set(error, "cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        setpriority(PRIO_PROCESS, 0, nice);
        setpgid(0, 0);
        signals_leave();
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO); // NOLINT(*-cloexec-*)
        dup2(STDERR_FILENO, STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        _exit(work(user));
    }
    setpgid(pid, pid); /* too, since either may run first */
    *subprocess = (struct subprocess){pid, units_now_ns() + limit_ns};
    return true;
}

enum subprocess_state subprocess_poll(struct subprocess *subprocess)
{
    siginfo_t ended = {0};
    if (waitid(P_PID, (id_t)subprocess->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        ended.si_pid) {
        /* Until it is reaped, no other group can have its id. */
        if (subprocess->signals && ended.si_pid)
            kill(-subprocess->pid, SIGKILL);
        waitpid(subprocess->pid, &subprocess->status, 0);
        return SUBPROCESS_ENDED;
    }
    if (subprocess->signals == 2 || units_now_ns() < subprocess->deadline_ns)
        return SUBPROCESS_RUNS;
    kill(-subprocess->pid, subprocess->signals++ ? SIGKILL : SIGTERM);
    subprocess->deadline_ns = units_now_ns() + CHILD_GRACE_NS;
    return subprocess->signals == 1 ? SUBPROCESS_LATE : SUBPROCESS_RUNS;
}

bool subprocess_is_stuck(const struct subprocess *subprocess)
{
    return subprocess->signals == 2 && units_now_ns() >= subprocess->deadline_ns;
}

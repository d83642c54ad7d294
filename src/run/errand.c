#include "run/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "run/child.h"
#include "run/signals.h"

bool errand_start(struct errand *errand, int (*work)(void *user), void *user, int nice,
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
    *errand = (struct errand){pid, units_now_ns() + limit_ns};
    return true;
}

enum errand_state errand_poll(struct errand *errand)
{
    siginfo_t ended = {0};
    if (waitid(P_PID, (id_t)errand->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        ended.si_pid) {
        /* Until it is reaped, no other group can have its id. */
        if (errand->signals && ended.si_pid)
            kill(-errand->pid, SIGKILL);
        waitpid(errand->pid, &errand->status, 0);
        return ERRAND_ENDED;
    }
    if (errand->signals == 2 || units_now_ns() < errand->deadline_ns)
        return ERRAND_RUNS;
    kill(-errand->pid, errand->signals++ ? SIGKILL : SIGTERM);
    errand->deadline_ns = units_now_ns() + CHILD_GRACE_NS;
    return errand->signals == 1 ? ERRAND_LATE : ERRAND_RUNS;
}

bool errand_is_stuck(const struct errand *errand)
{
    return errand->signals == 2 && units_now_ns() >= errand->deadline_ns;
}

#include "top/terminal_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/util.h"

static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
static const int others[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGCONT};

static struct {
    sigset_t blocked;
    struct sigaction actions[NSIG]; /* as they were */
    struct termios modes;
    char farewell[256];
    size_t length;
    volatile pid_t owner; /* 0 while the terminal is not ours; a child of ours has none either */
} saved;

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN;
}

static void add_signals(sigset_t *set, const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_ignored(numbers[i]))
            sigaddset(set, numbers[i]);
}

void terminal_signals_stop(int number)
{
    sigset_t set;
    sigemptyset(&set);
    add_signals(&set, stops, COUNT_OF(stops));
    signal(SIGTSTP, is_ignored(SIGTSTP) ? SIG_IGN : SIG_DFL); /* ncurses has a handler */
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    if (number)
        raise(number);
    tcdrain(STDOUT_FILENO); /* in the background, this stops us again */
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

int terminal_signals_take(struct error *error)
{
    terminal_signals_stop(0);
    tcgetattr(STDOUT_FILENO, &saved.modes);
    sigemptyset(&saved.blocked);
    add_signals(&saved.blocked, stops, COUNT_OF(stops));
    add_signals(&saved.blocked, others, COUNT_OF(others));
    pthread_sigmask(SIG_BLOCK, &saved.blocked, NULL);
    int fd = signalfd(-1, &saved.blocked, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        error_set(error, "cannot follow signals (signalfd: %s); use -b", strerror(errno));
    return fd;
}

static void on_fatal(int number)
{
    if (saved.owner == getpid()) {
        tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
        (void)!write(STDOUT_FILENO, saved.farewell, saved.length);
    }
    sigaction(number, &saved.actions[number], NULL);
    raise(number);
}

void terminal_signals_arm(const char *farewell)
{
    snprintf(saved.farewell, sizeof(saved.farewell), "%s", farewell);
    saved.length = strlen(saved.farewell);
    saved.owner = getpid();
    for (int number = 1; number < NSIG; number++)
        if (number != SIGCHLD && number != SIGURG && !sigismember(&saved.blocked, number) &&
            !is_ignored(number))
            sigaction(number, &(struct sigaction){.sa_handler = on_fatal}, &saved.actions[number]);
}

void terminal_signals_disarm(void)
{
    saved.owner = 0;
}

int terminal_signals_read(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

#include "run/signals.h"

#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include "base/util.h"

static volatile sig_atomic_t stops, from_terminal, reads_wait, requested;

static void on_alarm(int number)
{
}

/* The signal may come just before a read begins to wait, and so fail to interrupt it. */
static void interrupt_again(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    alarm(1);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (number != SIGCHLD) {
        stops = stops + 1;
        from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
        if (reads_wait)
            interrupt_again();
    }
}

void signals_catch(bool interrupt_reads)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | (interrupt_reads ? 0 : SA_RESTART)};
    struct sigaction hangup;
    reads_wait = interrupt_reads;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaction(SIGHUP, &action, NULL);
    action.sa_flags |= SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, NULL);
}

void signals_end_reading(void)
{
    reads_wait = false;
    alarm(0);
}

int signals_stops(void)
{
    return stops;
}

bool signals_came_from_terminal(void)
{
    return from_terminal;
}

static void on_request(int number)
{
    requested = true;
}

void signals_catch_requests(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_request, .sa_flags = SA_RESTART}, NULL);
}

bool signals_take_request(void)
{
    if (!requested)
        return false;
    requested = false;
    return true;
}

/* With SIGTTOU, a terminal may stop a process group in the background when it writes. */
static const int left_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGTTOU, SIGPIPE, SIGXFSZ};

static void set_all(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(left_signals); i++)
        signal(left_signals[i], handler);
}

void signals_leave(void)
{
    set_all(SIG_IGN);
    stops = 0;
}

void signals_restore(void)
{
    set_all(SIG_DFL);
}

#include "run/signals.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t stops, from_terminal;

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (number != SIGCHLD) {
        stops = stops + 1;
        from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
    }
}

void signals_catch(bool interrupt_reads)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | (interrupt_reads ? 0 : SA_RESTART)};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaction(SIGHUP, &action, NULL);
    action.sa_flags |= SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, NULL);
}

int signals_stops(void)
{
    return stops;
}

bool signals_came_from_terminal(void)
{
    return from_terminal;
}

#include "run/signals.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t stop_wanted;

static void on_signal(int number)
{
    if (number != SIGCHLD)
        stop_wanted = 1;
}

void signals_catch(bool interrupt_reads)
{
    struct sigaction action = {.sa_handler = on_signal,
                               .sa_flags = interrupt_reads ? 0 : SA_RESTART};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaction(SIGHUP, &action, NULL);
    action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, NULL);
}

bool signals_want_stop(void)
{
    return stop_wanted;
}

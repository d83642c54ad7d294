/* top on a terminal: the loop between its keys, its feed and its screen. */
#pragma once

#include "run/session.h"
#include "top/top_rows.h"

struct top_screen_options {
    const struct session_options *session;
    struct top_query query;
    int64_t iterations; /* 0 for no end */
    bool takes_stacks_on_demand;
    void (*warn)(const char *message); /* once the terminal is back */
};

/* Takes over `keys`. If it ends by itself, it leaves its last screen on standard output. */
bool top_screen_run(const struct top_screen_options *options, FILE *keys, struct error *error);

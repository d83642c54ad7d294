/* Whether bursts come too evenly for chance, and at what period. The period may wander: one that
 * is anything from 15 to 30 s is still far more even than bursts that come at random. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RECURRENCE_MOST_CHANCE 0.01

/* From one burst to the next. Any unit will do. */
struct stride {
    double length; /* start to start */
    double wait;   /* the part of it in which another burst would have been told apart */
};

/* Of the steps that fit. */
struct recurrence {
    size_t steps;
    double period, deviation, shortest, longest;
    double chance; /* at most this often are bursts at random times as even */
};

/* Up to a quarter of the steps may be left out, for a burst that is missing or a stray one. It
 * reorders them. */
bool recurrence_find(struct stride *steps, size_t count, struct recurrence *found);

/* The stretch of time in which something is at its worst, found in one pass by Kadane's algorithm:
 * the time that it takes counts for a stretch, and a fraction of all other time counts against. */
#pragma once

#include <stdint.h>

/* A peak goes on for as long as one part in this many is taken. */
#define PEAK_DENSE 8
/* For interrupts, whose handlers are a small part of their cost; it is still above the tick's. */
#define PEAK_SPARSE 128

struct window {
    int64_t start_ns, end_ns;
};

/* A zeroed one is empty. */
struct peak {
    struct window worst, open;
    int64_t worst_score, open_score;
};

/* It took `ns` of this piece of time. Pieces come in order. */
static inline void peak_add(struct peak *peak, struct window piece, int64_t ns, int parts)
{
    peak->open_score -= (piece.start_ns - peak->open.end_ns) / (parts - 1);
    if (peak->open_score <= 0 || !peak->worst_score) {
        peak->open_score = 0;
        peak->open.start_ns = piece.start_ns;
    }
    peak->open.end_ns = piece.end_ns;
    peak->open_score += ns - (piece.end_ns - piece.start_ns - ns) / (parts - 1);
    if (peak->open_score > peak->worst_score) {
        peak->worst_score = peak->open_score;
        peak->worst = peak->open;
    }
}

/* The events that can be sampled, as perf and operf spell them. */
#pragma once

#include "base/error.h"
#include "event/sampled.h"

struct event_name {
    const char *name, *aliases; /* the latter each have a space on both sides */
    uint32_t type;
    uint64_t config;
};

/* Cycles come first, and a zeroed entry last. */
extern const struct event_name event_names[];

struct event_choice {
    const struct event_name *event; /* NULL if none has that name */
    unsigned traits;                /* TRAIT_NO_USER, TRAIT_NO_KERNEL or neither */
    int64_t count;                  /* operf's period, or 0 */
    bool is_operfs;
};

const struct event_name *event_names_find(const char *name);
/* NAME, NAME:u, NAME:k, or NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]. */
bool event_names_parse(const char *text, struct event_choice *choice, struct error *error);

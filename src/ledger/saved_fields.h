/* How the ledger's whole state is spelt as events, for saved_write.c and saved_read.c.
 *
 * It is a series of records between SAVED_BEGIN and SAVED_END. A record is an event that opens it,
 * then one for each field that is not zero, with the field's place in its table in `flags`. Any
 * change to these tables, or to what a field means, takes a new SAVED_LAYOUT. */
#pragma once

#include "ledger/state.h"

/* In `flags`, above the places of the fields. */
enum saved_record {
    SAVED_BEGIN = 128, /* `value` is the layout; the fields are the ledger's own */
    SAVED_IRQ,         /* of class `current`, with the number `value` and `name` */
    SAVED_CPU,         /* `cpu` */
    SAVED_PROCESS,     /* `tid` is its pid */
    SAVED_TASK,        /* `tid`, in the next slot; 0 if that is free */
    SAVED_ANNEX,       /* of that task */
    SAVED_FREE_SLOT,   /* `value` */
    SAVED_WAITER,      /* `tid` */
    SAVED_USED_TIDS,   /* the number is a bit for each of the 64 from `tid` on */
    SAVED_ENDED_TID,   /* `tid` */
    SAVED_MARKED_CPU,  /* `cpu` */
    SAVED_SAMPLED_CPU, /* `cpu` */
    SAVED_END,
};

enum saved_type {
    SAVED_NUMBER,
    SAVED_LENGTH, /* of time */
    SAVED_TIME,   /* it is stored as an age, which is shorter */
    SAVED_NAME,
    SAVED_STACK,
    SAVED_HANDLER, /* a pointer, stored as its index plus 1 */
    SAVED_OWNER,   /* a pointer to a process, stored as its pid */
};

struct saved_field {
    uint16_t offset;
    uint8_t size, type;
    uint8_t subject;     /* of a name or a stack: the kind of event that told it */
    bool may_be_unset;   /* NO_VALUE */
    int64_t least, most; /* a time or a length is also at most the present, unless `most` is
                            INT64_MAX and it is that */
};

struct saved_table {
    const struct saved_field *fields;
    size_t count;
};

/* Empty for a record without fields. */
struct saved_table saved_fields_of(enum saved_record record);

/* Any 64 bits, in `value` and `current`. Those near 0 and the two extremes are short. */
void saved_set_number(struct event *event, int64_t number);
int64_t saved_number(const struct event *event);
/* Turns a time into its age, and an age into its time. */
int64_t saved_age(int64_t time_ns, int64_t now_ns);

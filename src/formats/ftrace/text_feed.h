/* Gives the backlog's entries that are due to the translator and the profile. */
#pragma once

#include "formats/ftrace/text_intake.h"
#include "formats/ftrace/text_profile.h"

/* Zero it, then set the first three members, and the source of the translator. */
struct text_feed {
    struct text_intake *intake;
    struct text_stacks stacks;
    bool wants_marks;
    struct translator translator;
    bool wrong_owners; /* their ids are not the threads' */
    char state[24];
};

/* Looks over the start of the trace, which is at hand in `input`, before any of it is believed.
 * It fails if perf was asked for something other than times in their order. */
bool text_feed_prescan(struct text_feed *feed, const struct input *input, struct error *error);
/* Once the input `has_ended`, all are due. */
bool text_feed_due(struct text_feed *feed, bool has_ended, struct error *error);
void text_feed_free(struct text_feed *feed);

/* A command of the command line. cmd_NAME.c defines `command_NAME`, and is in the list `commands`
 * of src/meson.build. */
#pragma once

#include "cli/option_table.h"
#include "cli/say.h"
#include "cli/view.h"
#include "lists.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_WARNING = 3,
    STATUS_UNDETERMINED = 4
};

/* The question that a command answers, by which the help groups them. */
enum topic {
    TOPIC_WHY_SLOW,
    TOPIC_WHERE_TIME_WENT,
    TOPIC_WHY_WAITING,
    TOPIC_WHICH_CODE,
    TOPIC_LIKE_PEERS,
    TOPIC_TO_KEEP,
    TOPIC_TO_MONITOR,
    TOPIC_WHAT_IS_SEEN,
    TOPICS,
};

/* For a command that has -i. */
enum file_operand {
    FILE_IS_INPUT,     /* a plain argument that is not one of its own operands stands for -i */
    FILES_ARE_ITS_OWN, /* its own operands are files */
    FILE_NEEDS_OPTION, /* a plain argument could as well be meant for the output */
};

struct command {
    const char *name, *summary;
    enum topic topic;
    const char *operands; /* its own, for the usage line; or NULL */
    size_t most_operands;
    enum file_operand file_operand;
    unsigned groups;                   /* of shared options */
    const struct option_spec *options; /* its own, or NULL */
    size_t flags_size;                 /* of the `struct flags` that those fill in */
    const struct column *columns;      /* for the help, or NULL */
    bool answers_to_link;              /* a symlink of its name runs it */

    /* On success it may set `*status`, which starts as STATUS_DONE. */
    bool (*run)(struct options *options, int *status, struct error *error);
};

#define DECLARE_COMMAND(name) extern const struct command command_##name;
EACH_COMMAND(DECLARE_COMMAND)

/* In the order of the help. It ends with NULL. */
extern const struct command *const commands[];

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);

static inline bool command_takes_input_operand(const struct command *command)
{
    return command->groups & OPTIONS_INPUT && command->file_operand == FILE_IS_INPUT;
}

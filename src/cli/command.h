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

struct command {
    const char *name, *summary;
    const char *operands; /* for the usage line, or NULL */
    size_t most_operands;
    bool takes_files;                  /* an operand is an input */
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

/* Errors that carry their message. A function that can fail takes a `struct error *` last and
 * returns false or NULL after filling it. The message is one line: the cause, then the remedy. */
#pragma once

#include <stdbool.h>

struct error {
    bool usage; /* the command line is at fault, not the machine or the file */
    char message[1024];
};

/* Both return false, so that `return error_set(...)` reads well. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool error_usage(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Room on disk for what is too large for memory. tmpfile() would ignore TMPDIR. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

/* TMPDIR, or else /tmp. */
const char *scratch_place(void);
/* A file there with no name, open for update; or NULL. */
FILE *scratch_open(struct error *error);

/* One for files that need names. A process of its own removes it and them, however ours ends. */
struct scratch_folder {
    char *path;
    pid_t remover;
    int lifeline; /* that process waits for this to close */
};

bool scratch_folder_create(struct scratch_folder *folder, struct error *error);
/* A zeroed one is accepted. */
void scratch_folder_remove(struct scratch_folder *folder);

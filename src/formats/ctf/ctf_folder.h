/* Finds the CTF traces under a folder. A session has one for each domain, snapshot and rotation. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct ctf_folder {
    const char *path;
    VEC(char *) traces; /* the folders that have a file called metadata */
    uint64_t size;      /* of all that is in those */
};

/* Set `path` first. It is an error if there is none, or if one's metadata is cut off. */
bool ctf_folder_search(struct ctf_folder *folder, struct error *error);
void ctf_folder_free(struct ctf_folder *folder);

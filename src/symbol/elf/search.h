/* The search for a file that holds some part of an image. Any file of the same build serves. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/elf/stores.h"

/* What is known of the image. The more of it is set, the more candidates there are. */
struct search {
    struct stores *stores;
    const struct mapping *mapping; /* its path, and the proof of a file if there is no build id */
    struct build_id build_id;
    path_list roots;    /* folders that stand for "/" */
    const char *mapped; /* its link in /proc/PID/map_files */
    const char *link;   /* the name in its .gnu_debuglink */
    bool has_changed;   /* set if another file was found in its place */
};

/* Opens the first candidate that is of this image and has that part. */
bool search_open(struct search *search, enum elf_part part, struct elf_file *file);

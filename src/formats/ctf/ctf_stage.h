/* libbabeltrace2 takes every file in a folder for a stream, trusts the indexes, and refuses all if
 * it cannot walk through one. So it is given a folder of our own, with links to only the streams,
 * and mended copies of those that it refuses. It runs in the child process. */
#pragma once

#include "base/scratch.h"
#include "event/source.h"

struct ctf_file {
    char *path;         /* the original's */
    size_t stem_length; /* of its name, before the number of its CPU; or 0 */
    int64_t size;       /* of what is read of it */
    int refusals;
    bool is_lost; /* it is named as a stream, but nothing of it can be read */
};

/* A zeroed one, with `source` set for warnings, is ready. */
struct ctf_stage {
    struct source *source;
    struct scratch_folder scratch;
    VEC(struct ctf_file) files; /* the name of each in that folder is its index */
    bool has_padding;
};

bool ctf_stage_create(struct ctf_stage *stage, const char *metadata, struct error *error);
/* Adds the streams in the folder of one trace. */
bool ctf_stage_add(struct ctf_stage *stage, const char *folder, struct error *error);
/* The file that a path in our folder stands for, or NULL. The path may end in a backquote. */
struct ctf_file *ctf_stage_find(const struct ctf_stage *stage, const char *path);
/* After the library has refused the file. `packet` and `packet_size` are those of a packet that
 * goes past its end, or -1. */
bool ctf_stage_mend(struct ctf_stage *stage, struct ctf_file *file, int64_t packet,
                    int64_t packet_size, struct error *error);
/* Of the files that were mended. */
void ctf_stage_warn(struct ctf_stage *stage);
void ctf_stage_note_damage(struct ctf_stage *stage, const struct ctf_file *file, int64_t offset);

/* The first number at the end of its name, or -1. */
int64_t ctf_file_cpu(const struct ctf_file *file);
/* The offset of a packet, or -1. A negative index counts from the end. */
int64_t ctf_find_packet(const char *path, int64_t index);

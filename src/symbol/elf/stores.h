/* The folders in which files are kept by their build ids, whatever their names were. */
#pragma once

#include "symbol/elf/build_id.h"

typedef VEC(char *) path_list;

/* Frees the paths too. */
void path_list_free(path_list *paths);

struct indexed_file {
    struct build_id build_id;
    char *path;
};

struct stores {
    const char *symfs; /* may be NULL */
    path_list caches;  /* perf's, and others of their layout */
    bool is_indexed;
    VEC(struct indexed_file) index; /* the ELF files under `symfs` */
};

void stores_init(struct stores *stores, const char *symfs);
void stores_free(struct stores *stores);

/* Adds the names that `folder` may have for this id, which was the file at `path`. Each is that of
 * a file, that of a folder of files, or lacks ".debug". */
void stores_add_names(const char *folder, const struct build_id *id, const char *path,
                      path_list *names);
/* Adds the files under --symfs that have this id. The first call reads the whole tree. */
void stores_add_indexed(struct stores *stores, const struct build_id *id, path_list *paths);

/* The files that a process has open. */
#pragma once

#include <sys/stat.h>

#include "capture/inspect/thread_view.h"

struct open_file {
    int32_t pid;
    int fd;
    mode_t type;   /* S_IFIFO and the like */
    mode_t access; /* of a pipe: S_IRUSR, S_IWUSR or both */
    uint64_t device, inode;
};

typedef VEC(struct open_file) open_file_list;

bool open_file_read(int32_t pid, int fd, struct open_file *file);
/* Adds those with low numbers, which are what a process has opened as it started. */
void open_files_list(int32_t pid, open_file_list *files);

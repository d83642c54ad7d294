#include "symbol/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

static bool has_root(int32_t tid)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/root", tid);
    return faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0; /* or capabilities would not count */
}

int32_t procfs_living_thread(int32_t pid)
{
    if (has_root(pid))
        return pid;
    AUTO_FREE char *path = memory_printf("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return 0;
    int64_t tid = 0;
    const struct dirent *entry = readdir(threads);
    while (entry && !(units_parse_integer(entry->d_name, INT32_MAX, &tid) && has_root(tid)))
        entry = readdir(threads);
    int32_t found = entry ? (int32_t)tid : 0;
    closedir(threads);
    return found;
}

int32_t procfs_status(int32_t tid, const char *key)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/status", tid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    int64_t number = 0;
    while (file && getline(&line, &room, file) > 0) {
        const char *last = after_prefix(line, key) ? strrchr(line, '\t') : NULL;
        if (last && units_parse_integer(last + 1, INT32_MAX, &number))
            return (int32_t)number;
    }
    return 0;
}

bool procfs_parse_mapping(char *line, struct mapping *mapping)
{
    char *at = strchr(line, ' ');
    if (!at || strnlen(at, 6) < 6 || at[3] != 'x')
        return false;
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + 1, NULL, 16);
    mapping->offset = strtoull(at + 6, &at, 16);
    at = *at ? strchr(at + 1, ' ') : NULL;
    if (!at)
        return false;
    mapping->inode = strtoull(at, &at, 10);
    at[strcspn(at, "\n")] = '\0';
    mapping->path = at + strspn(at, " ");
    return true;
}

void procfs_read_maps(int32_t tid, struct process *process, struct strpool *strings)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/maps", tid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    struct mapping mapping = {.realtime_ns = units_clock_ns(CLOCK_REALTIME)};
    while (file && getline(&line, &room, file) > 0)
        if (procfs_parse_mapping(line, &mapping))
            process_map(process, &mapping, strings);
}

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

/* Returns its permissions, as in "r-xp"; NULL if it is no mapping. */
static const char *parse_line(char *line, struct mapping *mapping)
{
    char *at = strchr(line, ' ');
    if (!at || strnlen(at, 6) < 6)
        return NULL;
    const char *permissions = at + 1;
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + 1, NULL, 16);
    mapping->offset = strtoull(at + 6, &at, 16);
    at = *at ? strchr(at + 1, ' ') : NULL;
    if (!at)
        return NULL;
    mapping->inode = strtoull(at, &at, 10);
    at[strcspn(at, "\n")] = '\0';
    mapping->path = at + strspn(at, " ");
    return permissions;
}

bool procfs_parse_mapping(char *line, struct mapping *mapping)
{
    const char *permissions = parse_line(line, mapping);
    return permissions && permissions[2] == 'x';
}

static FILE *open_maps(int32_t tid)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/maps", tid);
    return fopen(path, "re");
}

/* The mappings of one file, which follow each other but for copies of its code. */
struct file_run {
    struct mapping first;
    char *path;
    bool has_code, has_variables, has_copy;
};

static void end_run(struct file_run *run, struct address_space *process, struct strpool *strings)
{
    run->first.path = run->path;
    if (run->has_copy && run->has_variables && !run->has_code)
        process_map_data(process, &run->first, strings);
    free(run->path);
}

void procfs_read_maps(int32_t tid, struct address_space *process, struct strpool *strings)
{
    AUTO_FCLOSE FILE *file = open_maps(tid);
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    struct mapping mapping = {.realtime_ns = units_clock_ns(CLOCK_REALTIME)};
    struct file_run run = {0};
    bool follows_copy = false;
    while (file && getline(&line, &room, file) > 0) {
        const char *permissions = parse_line(line, &mapping);
        if (!permissions)
            continue;
        bool is_code = permissions[2] == 'x', is_same = mapping.inode == run.first.inode;
        if (is_code)
            process_map(process, &mapping, strings);
        const struct region *region = is_code ? process_region(process, mapping.start) : NULL;
        bool is_copy = region && region->origin->may_be_copy && !(mapping.inode && is_same);
        if (!is_copy && mapping.inode) {
            if (!is_same) {
                end_run(&run, process, strings);
                run = (struct file_run){mapping, memory_printf("%s", mapping.path),
                                        .has_copy = follows_copy};
            }
            run.has_code |= is_code;
            run.has_variables |= permissions[1] == 'w' && permissions[3] == 'p';
        }
        run.has_copy |= is_copy;
        follows_copy = is_copy;
    }
    end_run(&run, process, strings);
}

bool procfs_has_copy(int32_t tid, const struct mapping *data, uint64_t copy)
{
    AUTO_FCLOSE FILE *file = open_maps(tid);
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    struct mapping each;
    bool has_data = false, has_copy = false;
    while (file && getline(&line, &room, file) > 0) {
        if (!parse_line(line, &each))
            continue;
        uint64_t size = each.end - each.start;
        has_copy |= copy - each.start < size && each.inode != data->inode;
        has_data |= data->start - each.start < size && each.inode == data->inode &&
                    data->start - each.start == data->offset - each.offset;
    }
    return has_data && has_copy;
}

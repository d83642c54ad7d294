#include "symbol/elf/search.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/memory.h"
#include "base/util.h"

/* How a file was come by, which decides what proof it needs if there is no build id. */
enum provenance {
    BY_PATH,
    BY_MAPPING, /* /proc/PID/map_files, which holds on to a file that is renamed or deleted */
    BY_SYMFS,   /* a copy that the user vouches for */
    BY_GUESS,   /* only a build id will do */
};

/* A linker deletes its output and creates it again, which often gives the same inode. */
static bool is_same_inode(const struct mapping *mapping, int fd, const struct stat *status)
{
    long generation = 0;
    if (mapping->inode && mapping->inode != status->st_ino)
        return false;
    return !mapping->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == mapping->inode_generation;
}

/* A copy can keep its modification time, so the change time counts; but deleting moves that too. */
static bool is_modified(const struct mapping *mapping, const struct stat *status,
                        enum provenance provenance)
{
    return mapping->realtime_ns && file_time_ns(status->st_ctim) > mapping->realtime_ns &&
           (provenance != BY_MAPPING || file_time_ns(status->st_mtim) > mapping->realtime_ns);
}

static bool is_proven(const struct search *search, const struct elf_file *file,
                      enum provenance provenance)
{
    struct stat status;
    if (search->build_id.size || provenance == BY_GUESS)
        return build_id_equal(&search->build_id, &file->build_id);
    return provenance == BY_SYMFS ||
           (fstat(file->fd, &status) == 0 && is_same_inode(search->mapping, file->fd, &status) &&
            !is_modified(search->mapping, &status, provenance));
}

struct attempt {
    struct search *search;
    enum elf_part part;
    struct elf_file *file;
};

static bool try_file(const struct attempt *attempt, const char *start, const char *end,
                     enum provenance provenance)
{
    AUTO_FREE char *path = memory_printf("%s%s", start, end);
    if (!elf_file_open(attempt->file, path))
        return false;
    bool proven = is_proven(attempt->search, attempt->file, provenance);
    attempt->search->has_changed |= !proven && provenance != BY_GUESS;
    if (proven && elf_file_has(attempt->file, attempt->part))
        return true;
    elf_file_close(attempt->file);
    return false;
}

static bool try_own_path(const struct attempt *attempt)
{
    const struct search *search = attempt->search;
    const char *path = search->mapping->path, *symfs = search->stores->symfs;
    if (path[0] != '/')
        return false;
    if (search->mapped && try_file(attempt, search->mapped, "", BY_MAPPING))
        return true;
    vec_each (root, &search->roots)
        if (try_file(attempt, *root, path, symfs && strcmp(*root, symfs) == 0 ? BY_SYMFS : BY_PATH))
            return true;
    return false;
}

/* Frees `paths`. */
static bool try_guesses(const struct attempt *attempt, path_list *paths)
{
    bool found = false;
    for (size_t i = 0; !found && i < paths->count; i++)
        found = try_file(attempt, paths->items[i], "", BY_GUESS);
    path_list_free(paths);
    return found;
}

/* The places are GDB's. */
static void add_linked(const struct search *search, const char *root, path_list *paths)
{
    const char *path = search->mapping->path, *link = search->link;
    int folder = (int)(basename(path) - path);
    vec_push(paths, memory_printf("%s%.*s%s", root, folder, path, link));
    vec_push(paths, memory_printf("%s%.*s.debug/%s", root, folder, path, link));
    vec_push(paths, memory_printf("%s/usr/lib/debug%.*s%s", root, folder, path, link));
}

/* perf's cache had one file for an id until Linux 4.7, and has had a folder since. */
static void add_kept(const struct search *search, const char *folder, const char *path,
                     path_list *paths)
{
    static const char *const endings[] = {".debug", "", "/elf", "/debug", "/vdso"};
    path_list names = {0};
    stores_add_names(folder, &search->build_id, path, &names);
    vec_each (name, &names)
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            vec_push(paths, memory_printf("%s%s", *name, endings[i]));
    path_list_free(&names);
}

bool search_open(struct search *search, enum elf_part part, struct elf_file *file)
{
    const struct attempt attempt = {search, part, file};
    *file = (struct elf_file){.fd = -1};
    if (try_own_path(&attempt))
        return true;
    if (!search->build_id.size)
        return false;

    path_list paths = {0};
    vec_each (root, &search->roots) {
        AUTO_FREE char *folder = memory_printf("%s/usr/lib/debug", *root);
        add_kept(search, folder, NULL, &paths);
        if (search->link)
            add_linked(search, *root, &paths);
    }
    vec_each (cache, &search->stores->caches)
        add_kept(search, *cache, search->mapping->path, &paths);
    if (try_guesses(&attempt, &paths))
        return true;
    stores_add_indexed(search->stores, &search->build_id, &paths);
    return try_guesses(&attempt, &paths);
}

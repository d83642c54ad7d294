#include "symbol/elf/stores.h"

#include <fcntl.h>
#include <fts.h>
#include <pwd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/elf_file.h"

/* A few seconds' worth, for a --symfs that is a whole disk. */
#define MOST_ENTRIES 500000

void path_list_free(path_list *paths)
{
    vec_each (path, paths)
        free(*path);
    vec_free(paths);
}

static void add_cache(struct stores *stores, const char *folder, const char *inside)
{
    char *path = folder && *folder ? memory_printf("%s%s", folder, inside) : NULL;
    if (path && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0)
        vec_push(&stores->caches, path);
    else
        free(path);
}

/* That user could name the folder with --symfs anyway. getpwnam() would load libraries, which a
 * static program cannot. */
static void add_sudo_users_cache(struct stores *stores)
{
    const char *name = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
    AUTO_FCLOSE FILE *users = name ? fopen("/etc/passwd", "re") : NULL;
    const struct passwd *user = users ? fgetpwent(users) : NULL;
    while (user && strcmp(user->pw_name, name) != 0)
        user = fgetpwent(users);
    add_cache(stores, user ? user->pw_dir : name ? getenv("SUDO_HOME") : NULL, "/.debug");
}

void stores_init(struct stores *stores, const char *symfs)
{
    *stores = (struct stores){symfs};
    add_cache(stores, symfs, "");
    add_cache(stores, symfs, "/.debug");
    add_cache(stores, getenv("PERF_BUILDID_DIR"), "");
    add_cache(stores, getenv("HOME"), "/.debug");
    add_sudo_users_cache(stores);
}

void stores_free(struct stores *stores)
{
    path_list_free(&stores->caches);
    vec_each (file, &stores->index)
        free(file->path);
    vec_free(&stores->index);
}

void stores_add_names(const char *folder, const struct build_id *id, const char *path,
                      path_list *names)
{
    /* Old versions of perf pad an id with zeros, in names as in recordings. */
    static const size_t usual_sizes[] = {BUILD_ID_BYTES, 16, 8};
    for (size_t i = 0; id->size && i <= COUNT_OF(usual_sizes); i++) {
        struct build_id spelt = build_id_from(id->bytes, i ? usual_sizes[i - 1] : id->size);
        if ((i && spelt.size == id->size) || !build_id_equal(&spelt, id))
            continue;
        struct build_id_text hex = build_id_text(&spelt);
        vec_push(names, memory_printf("%s/.build-id/%.2s/%s", folder, hex.text, hex.text + 2));
        if (path)
            vec_push(names, memory_printf("%s/%s/%s", folder, path, hex.text));
    }
}

/* It stays on one file system, because reading a file in the likes of /proc can act. */
static void read_tree(struct stores *stores)
{
    char *roots[] = {(char *)stores->symfs, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!tree)
        return;
    const FTSENT *entry = NULL;
    for (int count = 0; count < MOST_ENTRIES && (entry = fts_read(tree)); count++) {
        struct elf_file file;
        if ((entry->fts_info != FTS_F && entry->fts_info != FTS_SL) ||
            !elf_file_open(&file, entry->fts_path))
            continue;
        vec_push(&stores->index,
                 (struct indexed_file){file.build_id, memory_printf("%s", entry->fts_path)});
        elf_file_close(&file);
    }
    fts_close(tree);
}

void stores_add_indexed(struct stores *stores, const struct build_id *id, path_list *paths)
{
    if (!stores->symfs || !id->size)
        return;
    if (!stores->is_indexed)
        read_tree(stores);
    stores->is_indexed = true;
    vec_each (file, &stores->index)
        if (build_id_equal(&file->build_id, id))
            vec_push(paths, memory_printf("%s", file->path));
}

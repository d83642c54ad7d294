#include "symbol/jit_map.h"

#include <fcntl.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "symbol/elf/elf_file.h"

/* Shorter than the time between two drains of a live source, and longer than most take. */
#define REFRESH_NS (5 * MS)
/* The times of files come from a clock that lags by up to a tick. */
#define FILE_CLOCK_LAG_NS (20 * MS)
#define MOST_FILE_BYTES (INT64_C(1) << 30)
#define MOST_LINE_BYTES 4096

struct jit_map {
    char *path;
    int64_t started_ns, next_refresh_ns;
    ino_t inode;
    off_t size, parsed; /* of the file when it was last read, and of its whole lines */
    struct symtab table;
    struct strpool names;
};

struct jit_map *jit_map_create(const char *path, int64_t started_ns)
{
    struct jit_map *map = NEW(struct jit_map);
    map->path = memory_printf("%s", path);
    map->started_ns = started_ns;
    jit_map_refresh(map);
    return map;
}

static void forget(struct jit_map *map)
{
    symtab_free(&map->table);
    strpool_free(&map->names);
    map->parsed = 0;
}

void jit_map_destroy(struct jit_map *map)
{
    if (!map)
        return;
    forget(map);
    free(map->path);
    free(map);
}

static void add_line(struct jit_map *map, char *line)
{
    uint64_t start = strtoull(line, &line, 16);
    uint64_t size = strtoull(line, &line, 16);
    size_t length = *line == ' ' ? strcspn(line + 1, "\r\n") : 0;
    if (length && size <= UINT32_MAX)
        symtab_add(&map->table, (struct symbol){start, strpool_add(&map->names, line + 1, length),
                                                (uint32_t)size, (uint32_t)map->parsed});
}

static void read_lines(struct jit_map *map, FILE *file)
{
    /* Some runtimes write the whole file anew. */
    if (map->parsed && (fseeko(file, map->parsed - 1, SEEK_SET) != 0 || fgetc(file) != '\n')) {
        forget(map);
        fseeko(file, 0, SEEK_SET);
    }
    char line[MOST_LINE_BYTES];
    while (map->parsed < map->size && fgets(line, sizeof(line), file)) {
        int last = strchr(line, '\n') ? '\n' : fgetc(file);
        while (last != '\n' && last != EOF)
            last = fgetc(file);
        if (last == EOF)
            return;
        add_line(map, line);
        map->parsed = ftello(file);
    }
}

bool jit_map_refresh(struct jit_map *map)
{
    int64_t now_ns = units_now_ns();
    if (now_ns < map->next_refresh_ns)
        return false;
    map->next_refresh_ns = now_ns + REFRESH_NS;

    /* Anybody can put a link in /tmp, to have us quote a file that only root may read. */
    struct stat status;
    int fd = open_regular(map->path, O_NOFOLLOW, &status);
    AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file || status.st_size > MOST_FILE_BYTES ||
        (status.st_ino == map->inode && status.st_size == map->size) ||
        file_time_ns(status.st_mtim) + FILE_CLOCK_LAG_NS < map->started_ns)
        return false;
    if (status.st_ino != map->inode || status.st_size < map->size)
        forget(map);
    map->inode = status.st_ino;
    map->size = status.st_size;
    read_lines(map, file);
    return true;
}

const char *jit_map_name(struct jit_map *map, uint64_t address, struct strpool *strings)
{
    const struct symbol *symbol = symtab_find(&map->table, address);
    return symbol ? strpool_add_text(strings, symbol->name) : NULL;
}

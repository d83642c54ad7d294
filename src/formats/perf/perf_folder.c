#include "formats/perf/perf_folder.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

#define MAIN_FILE "data"

char *perf_folder_find(const char *folder)
{
    char *path = memory_printf("%s/" MAIN_FILE, folder);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        uint8_t magic[8];
        AUTO_FCLOSE FILE *file = fopen(path, "re");
        /* One that is private is best refused for that. */
        if (!file || perf_header_recognised(magic, fread(magic, 1, sizeof(magic), file)))
            return path;
    }
    free(path);
    return NULL;
}

static const char *beside(const struct perf_stream *stream, const char *name)
{
    AUTO_FREE char *path =
        memory_printf("%.*s%s", (int)(basename(stream->name) - stream->name), stream->name, name);
    return strpool_add_text(&stream->header.source->strings, path);
}

/* By the highest number, so that one that is missing is missed. */
static int64_t count_parts(const struct perf_stream *stream)
{
    int64_t count = 1;
    DIR *folder = opendir(beside(stream, "."));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int64_t number = 0;
        const char *rest = after_prefix(entry->d_name, MAIN_FILE ".");
        rest = rest ? units_parse_integer(rest, EVENT_MAX_CPUS, &number) : NULL;
        count = rest && !*rest ? max64(count, number + 1) : count;
    }
    if (folder)
        closedir(folder);
    return count;
}

bool perf_folder_add_parts(struct perf_stream *stream, struct error *error)
{
    for (int64_t i = 0, count = stream->header.has_parts ? count_parts(stream) : 0; i < count;
         i++) {
        AUTO_FREE char *name = memory_printf(MAIN_FILE ".%d", (int)i);
        const char *path = beside(stream, name);
        struct perf_part part = {.end = UINT64_MAX};
        if (stream->part.input.is_standard || access(path, F_OK) != 0)
            return error_set(error,
                             "%s is from `perf record --threads`, and its events in %s are "
                             "missing; give -i the whole folder",
                             stream->name, name);
        if (!input_open(&part.input, path, error))
            return false;
        vec_push(&stream->others, part);
    }
    return true;
}

const char *perf_folder_kallsyms(const struct perf_stream *stream)
{
    const char *path = beside(stream, "kcore_dir/kallsyms");
    return strcmp(basename(stream->name), MAIN_FILE) == 0 && access(path, R_OK) == 0 ? path : NULL;
}

#include "formats/ctf/ctf_folder.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/util.h"

/* As deep as HOST/SESSION/archives/CHUNK/ust/uid/1000/64-bit. */
#define MOST_DEPTH 8

/* The header of a packet of metadata, by section 7.1 of CTF 1.8. Its sizes are in bits. */
#define METADATA_MAGIC 0x75d11d57
#define METADATA_HEADER_BYTES 37
#define PACKET_SIZE_AT 28

/* libbabeltrace2 waits for ever for the rest of a packet that is cut off. */
static bool check_metadata(const FTSENT *entry, struct error *error)
{
    AUTO_FCLOSE FILE *file = fopen(entry->fts_path, "re");
    if (!file)
        return error_set(error, "cannot open %s: %s; use sudo or chown it", entry->fts_path,
                         strerror(errno));
    uint8_t header[METADATA_HEADER_BYTES] = {0};
    if (fread(header, 4, 1, file) != 1)
        return error_set(error, "%s is cut off at byte %jd; copy it again", entry->fts_path,
                         (intmax_t)entry->fts_statp->st_size);
    bool big_endian = load_fixed(header, 4, true) == METADATA_MAGIC;
    if (load_fixed(header, 4, big_endian) != METADATA_MAGIC)
        return true; /* it is plain text */
    for (int64_t at = 0, size = 0; at < entry->fts_statp->st_size; at += size) {
        bool has_header = !fseeko(file, at, SEEK_SET) && fread(header, sizeof(header), 1, file);
        size = (int64_t)load_fixed(header + PACKET_SIZE_AT, 4, big_endian) / 8;
        if (!has_header || load_fixed(header, 4, big_endian) != METADATA_MAGIC ||
            size < METADATA_HEADER_BYTES || at + size > entry->fts_statp->st_size)
            return error_set(
                error, "%s is cut off or damaged in the packet at byte %" PRId64 "; copy it again",
                entry->fts_path, at);
    }
    return true;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A folder's entry sums its files in fts_number, and has an fts_pointer if it is a trace. */
static bool visit(struct ctf_folder *folder, FTS *walk, FTSENT *entry, struct error *error)
{
    if (entry->fts_info == FTS_DNR && entry->fts_level == 0)
        return error_set(error, "cannot open %s: %s; use sudo or chown it", folder->path,
                         strerror(entry->fts_errno));
    if (entry->fts_info == FTS_D && entry->fts_level > MOST_DEPTH)
        fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DP && entry->fts_pointer) {
        vec_push(&folder->traces, memory_printf("%s", entry->fts_path));
        folder->size += (uint64_t)entry->fts_number;
    }
    if (entry->fts_info != FTS_F)
        return true;
    entry->fts_parent->fts_number += (long)entry->fts_statp->st_size;
    if (strcmp(entry->fts_name, "metadata") != 0)
        return true;
    entry->fts_parent->fts_pointer = folder;
    return check_metadata(entry, error);
}

bool ctf_folder_search(struct ctf_folder *folder, struct error *error)
{
    FTS *walk = fts_open((char *[]){(char *)folder->path, NULL}, FTS_LOGICAL | FTS_XDEV, by_name);
    if (!walk)
        return error_set(error, "cannot open %s: %s", folder->path, strerror(errno));
    bool sound = true;
    for (FTSENT *entry; sound && (entry = fts_read(walk));)
        sound = visit(folder, walk, entry, error);
    fts_close(walk);
    AUTO_FREE char *threaded = memory_printf("%s/data.0", folder->path);
    if (sound && !folder->traces.count && access(threaded, F_OK) == 0)
        return error_set(
            error,
            "%s is from `perf record --threads`, which cpuwhy reads only as text: pipe "
            "`perf script --ns -i %s` into `cpuwhy -i -`",
            folder->path, folder->path);
    if (sound && !folder->traces.count)
        return error_set(error,
                         "%s is a directory with no LTTng or CTF trace in it: nothing there is "
                         "called metadata; give -i a trace file, or a session's folder",
                         folder->path);
    return sound;
}

void ctf_folder_free(struct ctf_folder *folder)
{
    vec_each (trace, &folder->traces)
        free(*trace);
    vec_free(&folder->traces);
}

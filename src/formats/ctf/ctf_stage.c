#include "formats/ctf/ctf_stage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/util.h"

#define PACKET_MAGIC 0xc1fc1fc1
/* The magic number and the trace's UUID. */
#define PACKET_MARK_BYTES 20
/* This much of a stream has its CPU and its first time. */
#define HEAD_BYTES 128
#define MOST_PADDING ((int64_t)256 << 20)

struct candidate {
    struct ctf_file file;
    const char *name;
    uint8_t head[HEAD_BYTES];
    bool is_stream;
};

typedef VEC(struct candidate) candidate_list;

static char *staged_path(const struct ctf_stage *stage, const struct ctf_file *file)
{
    return memory_printf("%s/%td", stage->scratch.path, file - stage->files.items);
}

static bool cannot_stage(const struct ctf_stage *stage, struct error *error)
{
    return error_set(error, "cannot write in %s: %s; set TMPDIR to another folder",
                     stage->scratch.path, strerror(errno));
}

bool ctf_stage_create(struct ctf_stage *stage, const char *metadata, struct error *error)
{
    if (!scratch_folder_create(&stage->scratch, error))
        return false;
    AUTO_FREE char *path = memory_printf("%s/metadata", stage->scratch.path);
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    return (file && fwrite(metadata, strlen(metadata), 1, file) && !fflush(file)) ||
           cannot_stage(stage, error);
}

/* The length of a stream's name without its numbers, such as those of its CPU; or 0. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    size_t stem = 0;
    for (int numbers = 0; numbers < 2; numbers++) {
        size_t end = length;
        while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
            length--;
        if (length == end || !length || name[length - 1] != '_')
            break;
        stem = length--;
    }
    return stem;
}

static bool look_at(const char *folder, const char *name, candidate_list *found,
                    struct error *error)
{
    struct candidate candidate = {{memory_printf("%s/%s", folder, name)}};
    const char *path = candidate.file.path;
    struct stat status;
    if (*name == '.' || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return !stem_length(name) ||
               error_set(error, "cannot open %s: %s; use sudo or chown it", path, strerror(errno));
    candidate.name = strrchr(path, '/') + 1;
    candidate.file.size = status.st_size;
    candidate.file.stem_length = stem_length(name);
    candidate.is_stream = fread(candidate.head, 1, HEAD_BYTES, file) >= 4 &&
                          (load_fixed(candidate.head, 4, false) == PACKET_MAGIC ||
                           load_fixed(candidate.head, 4, true) == PACKET_MAGIC);
    vec_push(found, candidate);
    return true;
}

/* A backup of a stream starts as that does. Of the two, the longer one is read. */
static bool is_copy(const candidate_list *found, const struct candidate *one)
{
    vec_each (other, found)
        if (memcmp(one->head, other->head, HEAD_BYTES) == 0 &&
            (other->file.size > one->file.size ||
             (other->file.size == one->file.size && other < one)))
            return true;
    return false;
}

static bool is_named_as_a_stream(const candidate_list *found, const struct candidate *one)
{
    size_t length = one->file.stem_length;
    bool has_others = false;
    vec_each (other, found) {
        has_others |= other->is_stream;
        if (other->is_stream && length && length == other->file.stem_length &&
            strncmp(one->name, other->name, length) == 0)
            return true;
    }
    return length && !has_others;
}

int64_t ctf_file_cpu(const struct ctf_file *file)
{
    return file->stem_length ? strtol(strrchr(file->path, '/') + 1 + file->stem_length, NULL, 10)
                             : -1;
}

void ctf_stage_note_damage(struct ctf_stage *stage, const struct ctf_file *file, int64_t offset)
{
    stage->source->info.truncated = true;
    source_warn(stage->source,
                "%s is cut off or damaged near byte %" PRId64
                "; it is read up to the damage, and its CPU is then unknown",
                file->path, offset);
}

bool ctf_stage_add(struct ctf_stage *stage, const char *folder, struct error *error)
{
    struct dirent **names = NULL;
    candidate_list found = {0};
    int count = scandir(folder, &names, NULL, alphasort);
    for (int i = 0; i < count; i++)
        if (!look_at(folder, names[i]->d_name, &found, error))
            return false;
    vec_each (one, &found) {
        if (one->is_stream ? is_copy(&found, one) : !is_named_as_a_stream(&found, one))
            continue;
        one->file.is_lost = !one->is_stream;
        vec_push(&stage->files, one->file);
        if (one->file.is_lost && one->file.size)
            ctf_stage_note_damage(stage, &one->file, 0);
        AUTO_FREE char *target = realpath(one->file.path, NULL);
        AUTO_FREE char *link = staged_path(stage, &stage->files.items[stage->files.count - 1]);
        if (one->is_stream && (!target || symlink(target, link) != 0))
            return cannot_stage(stage, error);
    }
    return true;
}

struct ctf_file *ctf_stage_find(const struct ctf_stage *stage, const char *path)
{
    const char *name = path ? memrchr(path, '/', strcspn(path, "`")) : NULL;
    size_t index = name ? strtoul(name + 1, NULL, 10) : SIZE_MAX;
    return index < stage->files.count ? &stage->files.items[index] : NULL;
}

/* The library keeps the sizes of packets to itself, but each starts as the first does. */
int64_t ctf_find_packet(const char *path, int64_t index)
{
    struct stat status;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) != 0 || status.st_size < PACKET_MARK_BYTES)
        return -1;
    size_t size = (size_t)status.st_size;
    char *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fileno(file), 0);
    if (data == MAP_FAILED || !data)
        return -1;
    VEC(int64_t) starts = {0};
    for (const char *at = data; at;
         at = memmem(at + 1, size - (size_t)(at + 1 - data), data, PACKET_MARK_BYTES))
        vec_push(&starts, at - data);
    for (size_t left = PACKET_MARK_BYTES - 1; left; left--)
        if (memcmp(data + size - left, data, left) == 0)
            vec_push(&starts, (int64_t)(size - left));
    munmap(data, size);
    index += index < 0 ? (int64_t)starts.count : 0;
    int64_t offset = index >= 0 && (size_t)index < starts.count ? starts.items[index] : -1;
    vec_free(&starts);
    return offset;
}

/* All bits are set in the padding. That is no event's id, so the decoding stops there. */
static bool write_copy(const struct ctf_file *file, const char *path, int64_t size, int64_t padding)
{
    AUTO_FCLOSE FILE *from = fopen(file->path, "re");
    AUTO_FCLOSE FILE *to = fopen(path, "wxe");
    if (!from || !to)
        return false;
    for (ssize_t sent = 0; size > 0; size -= sent)
        if ((sent = sendfile(fileno(to), fileno(from), NULL, (size_t)min64(size, INT32_MAX))) <= 0)
            return false;
    for (; padding > 0; padding--)
        putc_unlocked(0xff, to);
    return !fflush(to) && !ferror(to);
}

/* The library does not say where a header is bad. Ever more packets go, until it is content. */
bool ctf_stage_mend(struct ctf_stage *stage, struct ctf_file *file, int64_t packet,
                    int64_t packet_size, struct error *error)
{
    AUTO_FREE char *path = staged_path(stage, file);
    int64_t padding = 0;
    int64_t size = packet;
    if (packet >= 0 && !file->refusals && packet_size < MOST_PADDING &&
        packet == ctf_find_packet(path, -1)) {
        size = file->size;
        padding = packet + packet_size - size;
    } else if (packet < 0 || packet >= file->size || file->refusals) {
        size = max64(0, ctf_find_packet(path, -(INT64_C(1) << min64(file->refusals, 40))));
    }
    file->refusals++;
    file->size = size;
    file->is_lost = !size;
    stage->has_padding |= padding > 0;
    return (!unlink(path) && (!size || write_copy(file, path, size, padding))) ||
           cannot_stage(stage, error);
}

void ctf_stage_warn(struct ctf_stage *stage)
{
    vec_each (file, &stage->files)
        if (file->refusals)
            ctf_stage_note_damage(stage, file, file->size);
}

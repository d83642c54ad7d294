#include "run/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "run/destination.h"
#include "symbol/elf/elf_file.h"

#define PREFIX "cpuwhy-"
#define DRAFT ".draft"
#define FIRST_LINE "Saved by cpuwhy watch as %s.trace\n"

bool archive_open(struct archive *archive, const char *folder, const char *input,
                  int64_t budget_bytes, struct error *error)
{
    AUTO_FREE char *inside = memory_printf("%s/.", folder);
    *archive = (struct archive){.budget_bytes = budget_bytes};
    if (input)
        stat(input, &archive->input);
    if ((mkdir(folder, 0700) == 0 || errno == EEXIST) && access(inside, R_OK | W_OK | X_OK) == 0)
        archive->folder = realpath(folder, NULL);
    return archive->folder ||
           error_set(error, "cannot save in the folder %s: %s; choose another with -o", folder,
                     strerror(errno));
}

void archive_close(struct archive *archive)
{
    free(archive->folder);
    archive->folder = NULL;
}

char *archive_path(const struct archive *archive, const char *name, const char *ending)
{
    return memory_printf("%s/%s%s", archive->folder, name, ending);
}

static const char *const endings[] = {".trace", ".txt", ".trace" DRAFT, ".txt" DRAFT};

static int open_draft(const char *path)
{
    AUTO_FREE char *draft = memory_printf("%s" DRAFT, path);
    return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Whoever makes the recording's draft has the name, unless one of its files is there already.
 * Returns the draft's descriptor; or -1, with EEXIST if the name is taken. */
static int claim(const struct archive *archive, const char *name)
{
    AUTO_FREE char *recording = archive_path(archive, name, ".trace");
    AUTO_FREE char *draft = archive_path(archive, name, ".trace" DRAFT);
    int fd = open_draft(recording);
    for (size_t i = 0; fd >= 0 && i < COUNT_OF(endings); i++) {
        struct stat status;
        AUTO_FREE char *path = archive_path(archive, name, endings[i]);
        if (strcmp(path, draft) != 0 && lstat(path, &status) == 0) {
            close(fd);
            unlink(draft);
            errno = EEXIST;
            return -1;
        }
    }
    return fd;
}

static char *name_for(int64_t time_ns, int64_t realtime_offset_ns, int number)
{
    struct phrase moment = units_date("%Y%m%dT%H%M%SZ", ZONE_UTC, time_ns, realtime_offset_ns);
    if (!*moment.text)
        snprintf(moment.text, sizeof(moment.text), "%06" PRId64 "s", time_ns / SECOND);
    return number > 1 ? memory_printf(PREFIX "%s_%d", moment.text, number)
                      : memory_printf(PREFIX "%s", moment.text);
}

static bool has_first_line(const char *path, const char *name)
{
    char line[128];
    AUTO_FREE char *wanted = memory_printf(FIRST_LINE, name);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    return file && fgets(line, sizeof(line), file) && strcmp(line, wanted) == 0;
}

struct incident {
    char *name;
    unsigned files; /* a bit for each ending */
    int64_t size, modified_ns;
};

typedef VEC(struct incident) incident_list;

static struct incident survey(const struct archive *archive, char *name)
{
    struct incident incident = {name};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct stat status;
        AUTO_FREE char *path = archive_path(archive, name, endings[i]);
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
            !(after_prefix(endings[i], ".txt") ? has_first_line : chunk_ring_has_label)(path, name))
            continue;
        if (status.st_dev == archive->input.st_dev && status.st_ino == archive->input.st_ino)
            return (struct incident){name};
        incident.files |= 1U << i;
        incident.size += status.st_size;
        incident.modified_ns = max64(incident.modified_ns, file_time_ns(status.st_mtim));
    }
    return incident;
}

static int is_candidate(const struct dirent *entry)
{
    return after_prefix(entry->d_name, PREFIX) != NULL;
}

static int by_age(const void *left, const void *right)
{
    const struct incident *a = left, *b = right;
    return a->modified_ns != b->modified_ns ? compare64(a->modified_ns, b->modified_ns)
                                            : strverscmp(a->name, b->name);
}

static bool list_incidents(const struct archive *archive, incident_list *incidents,
                           struct error *error)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(archive->folder, &entries, is_candidate, alphasort);
    if (count < 0)
        return error_set(error, "cannot read %s: %s", archive->folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        char *name = memory_printf("%.*s", (int)strcspn(file, "."), file);
        if (incidents->count && strcmp(incidents->items[incidents->count - 1].name, name) == 0)
            free(name);
        else
            vec_push(incidents, survey(archive, name));
        free(entries[i]);
    }
    vec_sort(incidents, by_age);
    return true;
}

static bool delete_incident(const struct archive *archive, const struct incident *incident,
                            struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_FREE char *path = archive_path(archive, incident->name, endings[i]);
        if (incident->files & 1U << i && unlink(path) != 0 && errno != ENOENT)
            return error_set(error, "cannot delete %s to keep within --disk: %s", path,
                             strerror(errno));
    }
    return true;
}

bool archive_make_room(const struct archive *archive, const char *name, int64_t size,
                       struct error *error)
{
    if (size > archive->budget_bytes)
        return error_set(
            error,
            "it needs %s bytes, which is more than all of --disk; raise that, or lower --ring",
            units_count(size).text);
    incident_list incidents = {0};
    bool done = list_incidents(archive, &incidents, error);
    vec_each (incident, &incidents)
        size += incident->size;
    vec_each (incident, &incidents) {
        if (done && size > archive->budget_bytes && strcmp(incident->name, name) != 0) {
            done = delete_incident(archive, incident, error);
            size -= incident->size;
        }
        free(incident->name);
    }
    vec_free(&incidents);
    return done;
}

/* `fd` is that of its draft, or -1 with errno set. */
static bool put_file(const char *path, int fd,
                     bool (*write)(void *user, FILE *out, struct error *error), void *user,
                     struct error *error)
{
    if (fd < 0)
        return destination_failed(path, error);
    AUTO_FREE char *draft = memory_printf("%s" DRAFT, path);
    AUTO_FCLOSE FILE *out = fdopen(fd, "w");
    bool done = write(user, out, error) &&
                ((fflush(out) == 0 && !ferror(out) && fsync(fd) == 0 && rename(draft, path) == 0) ||
                 destination_failed(path, error));
    if (!done)
        unlink(draft);
    return done;
}

struct contents {
    const char *name;
    const struct chunk_ring *ring;
    bool (*write)(void *user, FILE *out, struct error *error);
    void *user;
};

static bool write_recording(void *user, FILE *out, struct error *error)
{
    const struct contents *contents = user;
    return chunk_ring_write(contents->ring, contents->name, out, error);
}

static bool write_text(void *user, FILE *out, struct error *error)
{
    const struct contents *contents = user;
    fprintf(out, FIRST_LINE, contents->name);
    return contents->write(contents->user, out, error);
}

char *archive_put_recording(const struct archive *archive, int64_t time_ns,
                            int64_t realtime_offset_ns, const struct chunk_ring *ring,
                            struct error *error)
{
    for (int number = 1;; number++) {
        AUTO_FREE char *name = name_for(time_ns, realtime_offset_ns, number);
        AUTO_FREE char *path = archive_path(archive, name, ".trace");
        int fd = claim(archive, name);
        if (fd >= 0 || errno != EEXIST)
            return put_file(path, fd, write_recording, &(struct contents){name, ring}, error)
                       ? memory_printf("%s", name)
                       : NULL;
    }
}

bool archive_put_text(const struct archive *archive, const char *name,
                      bool (*write)(void *user, FILE *out, struct error *error), void *user,
                      struct error *error)
{
    AUTO_FREE char *path = archive_path(archive, name, ".txt");
    return put_file(path, open_draft(path), write_text, &(struct contents){name, NULL, write, user},
                    error);
}

#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/scratch.h"
#include "base/util.h"
#include "formats/fetcher.h"
#include "formats/unpacker.h"

#define FETCH_LEAST_BYTES ((uint64_t)2 << 20)
#define TOP_UP_READS 64
#define TOP_UP_WAIT_MS 20

bool input_open(struct input *input, const char *path, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
        .name = standard ? "standard input" : path,
        .is_standard = standard,
    };
    if (input->fd < 0)
        return error_set(error, "cannot open %s: %s; %s", input->name, strerror(errno),
                         errno == EACCES
                             ? "a recording is private to whoever made it, so use sudo or chown it"
                             : "check the path");
    vec_reserve(&input->buffer, INPUT_READ_BYTES + 1);
    return true;
}

void input_close(struct input *input)
{
    fetcher_stop(input->fetcher);
    close(input->fd);
    unpacker_destroy(input->unpacker);
    vec_free(&input->buffer);
}

static void make_room(struct input *input)
{
    bytes *buffer = &input->buffer;
    size_t left = input_left(input);
    vec_reserve(buffer, INPUT_LINE_BYTES + left + INPUT_READ_BYTES + 1);
    size_t start = input_alignment(buffer, input->offset);
    memmove(buffer->items + start, input_data(input), left);
    input->used = start;
    buffer->count = start + left;
}

void input_unpack(struct input *input)
{
    input->unpacker = unpacker_create(input_data(input), input_left(input));
    if (input->unpacker) {
        input->used = input->buffer.count;
        input->ended = false;
    }
}

/* A checksum comes only at the end, so nothing that was read before damage can be trusted. */
static bool check_unpacked(struct input *input, struct error *error)
{
    uint64_t offset = 0;
    const char *damage = unpacker_damage(input->unpacker, &offset);
    input->is_cut = unpacker_is_cut(input->unpacker);
    if (unpacker_is_too_wide(input->unpacker))
        return error_set(error,
                         "%s asks at byte %" PRIu64
                         " for a zstd window past the limit of %d MiB; pipe `zstd -dc --long=31` "
                         "into `cpuwhy -i -`",
                         input->name, offset, UNPACKER_MAX_WINDOW_MIB);
    return !damage ||
           error_set(error,
                     "%s cannot be decompressed, at byte %" PRIu64 " or before: %s; copy it again",
                     input->name, offset, damage);
}

static ssize_t read_more(struct input *input)
{
    bytes *buffer = &input->buffer;
    if (input->fetcher)
        return fetcher_take(input->fetcher, buffer, &input->used);
    make_room(input);
    uint8_t *end = buffer->items + buffer->count;
    ssize_t got = input->unpacker ? unpacker_read(input->unpacker, input->fd, end, INPUT_READ_BYTES)
                                  : read(input->fd, end, INPUT_READ_BYTES);
    buffer->count += got > 0 ? (size_t)got : 0;
    return got;
}

bool input_fill(struct input *input, size_t wanted, struct error *error)
{
    while (input_left(input) < wanted && !input->ended) {
        ssize_t got = read_more(input);
        /* Ctrl-C ends a pipe that would never end by itself. */
        if (got < 0 && errno != EINTR)
            return error_set(error,
                             "cannot read %s: %s; -i takes a recording, perf.data or a text trace",
                             input->name, strerror(errno));
        input->ended = got <= 0;
        progress_advance(input->unpacker ? 0 : max64(0, got));
        if (input->ended && input->unpacker && !check_unpacked(input, error))
            return false;
    }
    return true;
}

static bool is_ready_within(const struct input *input, int wait_ms)
{
    return (input->unpacker && unpacker_has_more(input->unpacker)) ||
           poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, wait_ms) != 0;
}

bool input_is_regular(const struct input *input)
{
    struct stat status;
    return fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool input_can_seek(const struct input *input)
{
    return !input->unpacker && input_is_regular(input) &&
           (uint64_t)lseek(input->fd, 0, SEEK_CUR) == input->offset + input_left(input);
}

bool input_is_ready(const struct input *input)
{
    return is_ready_within(input, 0);
}

bool input_top_up(struct input *input, struct error *error)
{
    for (int reads = 0;
         reads < TOP_UP_READS && !input->ended && input_left(input) < INPUT_READ_BYTES &&
         is_ready_within(input, TOP_UP_WAIT_MS);
         reads++)
        if (!input_fill(input, input_left(input) + 1, error))
            return false;
    return true;
}

bool input_discard(struct input *input, uint64_t size, struct error *error)
{
    while (size > input_left(input) && !input->ended) {
        size -= input_left(input);
        input_skip(input, input_left(input));
        if (!input_fill(input, 1, error))
            return false;
    }
    input_skip(input, size < input_left(input) ? (size_t)size : input_left(input));
    return true;
}

bool input_make_seekable(struct input *input, struct error *error)
{
    if (!input->unpacker && input_is_regular(input))
        return true;
    AUTO_FCLOSE FILE *copy = scratch_open(error);
    if (!copy)
        return false;
    while (input_left(input) && fwrite(input_data(input), input_left(input), 1, copy)) {
        input_skip(input, input_left(input));
        if (!input_fill(input, 1, error))
            return false;
    }
    if (input_left(input) || fseek(copy, 0, SEEK_SET) != 0)
        return error_set(error,
                         "cannot copy %s to a temporary file: %s; give -i the path of the plain "
                         "file, or set TMPDIR to another folder",
                         input->name, strerror(errno));
    dup3(fileno(copy), input->fd, O_CLOEXEC);
    unpacker_destroy(input->unpacker);
    *input = (struct input){input->fd, input->name, input->buffer, .used = input->buffer.count,
                            .is_standard = input->is_standard};
    return true;
}

void input_fetch_ahead(struct input *input)
{
    struct stat status;
    uint64_t offset = input->offset + input_left(input);
    if (!input->fetcher && !input->unpacker && !input->ended && fstat(input->fd, &status) == 0 &&
        S_ISREG(status.st_mode) && (uint64_t)status.st_size >= offset + FETCH_LEAST_BYTES)
        input->fetcher = fetcher_start(input->fd, offset);
}

bool input_seek(struct input *input, uint64_t offset, struct error *error)
{
    fetcher_stop(input->fetcher);
    input->fetcher = NULL;
    input->used = input->buffer.count;
    input->offset = offset;
    input->ended = false;
    return lseek(input->fd, (off_t)offset, SEEK_SET) >= 0 ||
           error_set(error, "cannot go back in %s: %s; give -i a plain file", input->name,
                     strerror(errno));
}

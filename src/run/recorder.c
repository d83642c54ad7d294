#include "run/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "run/destination.h"
#include "run/draft.h"

/* Past this many threads, a checkpoint waits until there has been an event for each. In a quiet
 * trace, checkpoints would otherwise be nearly all of the file and of the time to write it. */
#define MANY_THREADS 32768

/* A state is saved after this many events for each thread and CPU, which keeps states under
 * about a tenth of the file. Fewer than the least are read in no time anyway. */
#define SAVE_AFTER_EVENTS 192
#define SAVE_AFTER_LEAST 32768
/* The state of more might not fit in a chunk. */
#define SAVE_MOST_THREADS 262144

void recorder_init(struct recorder *recorder, const char *path, bool may_replace,
                   bool all_or_nothing, const struct source_info *info)
{
    *recorder = (struct recorder){.path = path, .may_replace = may_replace};
    if (!path)
        return;
    recorder->writer = recording_writer_create(path, info);
    if (all_or_nothing && !destination_is_stream(path))
        recorder->draft = draft_path(path);
}

void recorder_init_ring(struct recorder *recorder, struct chunk_ring *ring,
                        const struct source_info *info)
{
    *recorder =
        (struct recorder){.writer = recording_writer_create("the ring", info), .ring = ring};
    recording_writer_divert(recorder->writer, ring);
}

void recorder_undo(struct recorder *recorder, struct error *error)
{
    if (!recorder->older)
        return;
    AUTO_FREE char *cause = memory_printf("%s", error->message);
    if (renameat2(AT_FDCWD, recorder->older, AT_FDCWD, recorder->path, RENAME_EXCHANGE) == 0)
        error_set(error, "%s; that is now %s, and the old file is back", cause, recorder->older);
    else if (errno != ENOENT || rename(recorder->older, recorder->path) != 0)
        error_set(error, "%s; the old file is now %s", cause, recorder->older);
}

void recorder_close(struct recorder *recorder)
{
    recording_writer_destroy(recorder->writer);
    if (recorder->draft)
        unlink(recorder->draft);
    free(recorder->draft);
    free(recorder->older);
    *recorder = (struct recorder){0};
}

bool recorder_start(struct recorder *recorder, bool is_cache, struct error *error)
{
    if (!recorder->writer)
        return true;
    if (recorder->may_replace && !is_cache && !recorder->draft &&
        !destination_is_stream(recorder->path)) {
        char *older = draft_path(recorder->path);
        if (rename(recorder->path, older) == 0)
            recorder->older = older;
        else
            free(older);
    }
    int fd = destination_open_private(recorder->draft ? recorder->draft : recorder->path,
                                      recorder->may_replace, error);
    recording_writer_start(recorder->writer, fd);
    return fd >= 0;
}

struct saving {
    const struct recorder *recorder;
    const struct ledger *ledger;
};

static void add_saved(void *user, const struct event *event, enum event_kind subject)
{
    const struct saving *saving = user;
    struct event shown =
        redaction_apply(saving->recorder->redaction, saving->ledger, event, subject);
    recording_writer_add_saved(saving->recorder->writer, &shown);
}

/* A ring starts at a checkpoint, so its reader never has the state that this ledger has. */
static bool save_state(struct recorder *recorder, const struct ledger *ledger, struct error *error)
{
    int64_t time_ns = recording_writer_between_chunks(recorder->writer);
    size_t rows = ledger_slots(ledger) + (size_t)ledger_cpu_limit(ledger);
    if (recorder->ring || time_ns == NO_VALUE || rows > SAVE_MOST_THREADS ||
        recorder->unsaved_events < SAVE_AFTER_LEAST ||
        recorder->unsaved_events < SAVE_AFTER_EVENTS * rows)
        return true;
    recorder->unsaved_events = 0;
    ledger_save(ledger, time_ns, add_saved, &(struct saving){recorder, ledger});
    return recording_writer_end_state(recorder->writer, error);
}

bool recorder_add(struct recorder *recorder, const struct batch *batch, const struct ledger *ledger,
                  struct error *error)
{
    if (!recorder->writer)
        return true;
    recorder->unsaved_events += batch->count;
    if (!recording_writer_add(recorder->writer, batch, error) ||
        (!batch->last && !save_state(recorder, ledger, error)))
        return false;
    int64_t due_ns = recording_writer_checkpoint_due(recorder->writer);
    size_t threads = ledger_slots(ledger);
    recorder->events += batch->count;
    if (due_ns == NO_VALUE || batch->last || (threads > MANY_THREADS && recorder->events < threads))
        return true;
    recorder->events = 0;
    event_list state = {0};
    ledger_checkpoint(ledger, due_ns, &state);
    vec_each (event, &state)
        *event = redaction_apply(recorder->redaction, ledger, event, event->kind);
    bool done = recording_writer_checkpoint(recorder->writer, &state, error);
    vec_free(&state);
    return done;
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    if (!recorder->writer)
        return true;
    bool done = recording_writer_finish(recorder->writer, error);
    recorder->bytes = recording_writer_bytes(recorder->writer);
    if (done && recorder->draft && rename(recorder->draft, recorder->path) != 0)
        return destination_failed(recorder->path, error);
    if (done && recorder->older) {
        unlink(recorder->older);
        free(recorder->older);
        recorder->older = NULL;
    }
    return done;
}

bool recorder_finish_at(struct recorder *recorder, int64_t end_ns, struct error *error)
{
    struct batch last = {.watermark_ns = end_ns, .last = true};
    return recording_writer_add(recorder->writer, &last, error) && recorder_finish(recorder, error);
}

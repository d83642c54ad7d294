#include "run/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "run/destination.h"

/* Of the destination's own name. With the suffix, it must still be one that a file can have. */
#define MOST_NAME_BYTES 100

static const char *volatile unfinished;

static void on_signal(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

/* A live trace has caught them already, and lets the writing finish. */
static void catch_fatal_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(numbers[i], on_signal);
    }
}

char *draft_path(const char *target)
{
    const char *slash = strrchr(target, '/');
    int folder_bytes = slash ? (int)(slash + 1 - target) : 0;
    return memory_printf("%.*s.%d.draft", folder_bytes + MOST_NAME_BYTES, target, getpid());
}

bool draft_open(struct draft *draft, const char *destination, struct error *error)
{
    bool is_stream = destination_is_stream(destination);
    char *real = is_stream ? NULL : realpath(destination, NULL);
    *draft = (struct draft){.target = real ? real : memory_printf("%s", destination)};
    if (!is_stream) {
        unfinished = draft->path = draft_path(draft->target);
        catch_fatal_signals();
    }
    int fd = destination_open_private(is_stream ? destination : draft->path, true, error);
    if (fd < 0)
        return destination_failed(destination, error);
    draft->out = fdopen(fd, "w");
    if (!draft->out) {
        destination_failed(destination, error);
        close(fd);
    }
    return draft->out != NULL;
}

bool draft_publish(struct draft *draft, struct error *error)
{
    if (!draft->path)
        return true;
    /* Or else a crash of the machine could leave the new name on data that never reached a disk. */
    if (fflush(draft->out) != 0 || fsync(fileno(draft->out)) != 0 ||
        rename(draft->path, draft->target) != 0)
        return destination_failed(draft->target, error);
    unfinished = NULL;
    free(draft->path);
    draft->path = NULL;
    return true;
}

bool draft_close(struct draft *draft, bool is_whole, struct error *error)
{
    is_whole = is_whole && draft_publish(draft, error);
    if (draft->out && fclose(draft->out) != 0 && is_whole)
        is_whole = destination_failed(draft->target, error);
    if (draft->path)
        unlink(draft->path);
    unfinished = NULL;
    free(draft->path);
    free(draft->target);
    *draft = (struct draft){0};
    return is_whole;
}

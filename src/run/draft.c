#include "run/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "run/destination.h"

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

bool draft_open(struct draft *draft, const char *destination, struct error *error)
{
    bool is_stream = destination_is_stream(destination);
    char *real = is_stream ? NULL : realpath(destination, NULL);
    *draft = (struct draft){.target = real ? real : memory_printf("%s", destination)};
    if (!is_stream) {
        unfinished = draft->path = memory_printf("%s.%d.draft", draft->target, getpid());
        catch_fatal_signals();
    }
    int fd = destination_open_private(is_stream ? destination : draft->path, true, error);
    if (fd < 0)
        return false;
    draft->out = fdopen(fd, "w");
    if (!draft->out) {
        destination_failed(destination, error);
        close(fd);
    }
    return draft->out != NULL;
}

bool draft_close(struct draft *draft, bool is_whole, struct error *error)
{
    /* Or else a crash of the machine could leave the new name on data that never reached a disk. */
    if (is_whole && draft->path && (fflush(draft->out) != 0 || fsync(fileno(draft->out)) != 0))
        is_whole = destination_failed(draft->target, error);
    if (draft->out && fclose(draft->out) != 0 && is_whole)
        is_whole = destination_failed(draft->target, error);
    if (is_whole && draft->path && rename(draft->path, draft->target) != 0)
        is_whole = destination_failed(draft->target, error);
    if (!is_whole && draft->path)
        unlink(draft->path);
    unfinished = NULL;
    free(draft->path);
    free(draft->target);
    *draft = (struct draft){0};
    return is_whole;
}

FILE *draft_open_scratch(struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    AUTO_FREE char *path = memory_printf("%s/cpuwhy.XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+") : NULL;
    if (file)
        return file;
    error_set(error, "cannot make a scratch file in %s: %s; set TMPDIR to another folder", folder,
              strerror(errno));
    if (fd >= 0)
        close(fd);
    return NULL;
}

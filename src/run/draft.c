#include "run/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "run/destination.h"

/* That of the file that it replaces, or else of any new one. */
static mode_t mode_for(const char *path)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask;
}

/* What is replaced is the file that a link points to, not the link. */
static int open_temporary(struct draft *draft)
{
    draft->target = realpath(draft->path, NULL);
    if (!draft->target)
        draft->target = memory_printf("%s", draft->path);
    AUTO_FREE char *copy = memory_printf("%s", draft->target);
    draft->temporary = memory_printf("%s/.cpuwhy-XXXXXX", dirname(copy));
    int fd = mkostemp(draft->temporary, O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, mode_for(draft->target));
    return fd;
}

static void release(struct draft *draft)
{
    free(draft->target);
    free(draft->temporary);
}

bool draft_open(struct draft *draft, const char *path, struct error *error)
{
    *draft = (struct draft){.path = path};
    int fd = destination_is_stream(path) ? destination_open_private(path, true, error)
                                         : open_temporary(draft);
    draft->file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (draft->file)
        return true;
    destination_failed(path, error);
    release(draft);
    return false;
}

bool draft_close(struct draft *draft, bool is_whole, struct error *error)
{
    bool written = !ferror(draft->file);
    written &= fclose(draft->file) == 0;
    bool done =
        is_whole && written && (!draft->temporary || rename(draft->temporary, draft->target) == 0);
    /* A reader that has had enough, such as head, needs no message. */
    if (is_whole && !done && errno == EPIPE)
        error_set(error, "%s", "");
    else if (is_whole && !done)
        destination_failed(draft->path, error);
    if (!done && draft->temporary)
        unlink(draft->temporary);
    release(draft);
    return done;
}

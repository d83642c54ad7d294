#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

FILE *scratch_open(struct error *error)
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

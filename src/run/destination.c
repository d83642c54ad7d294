#include "run/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

bool destination_failed(const char *path, struct error *error)
{
    return error_set(error, "cannot write %s: %s; choose another place with -o", path,
                     strerror(errno));
}

static bool is_same_file(const struct stat *output, const char *input)
{
    struct stat status;
    int result = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status);
    return result == 0 && status.st_dev == output->st_dev && status.st_ino == output->st_ino;
}

bool destination_check(const char *path, const char *input, bool may_replace, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &status) != 0) {
        AUTO_FREE char *copy = memory_printf("%s", path);
        return (errno == ENOENT && *path && access(dirname(copy), W_OK | X_OK) == 0) ||
               destination_failed(path, error);
    }
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder; give -o the name of a file", path);
    if (S_ISREG(status.st_mode) && input && is_same_file(&status, input))
        return error_set(error, "%s is the input too, and would be destroyed; choose another -o",
                         path);
    if (S_ISREG(status.st_mode) && !may_replace)
        return error_set(error, "%s exists; replace it with --force, or choose another -o", path);
    return access(path, W_OK) == 0 || destination_failed(path, error);
}

bool destination_is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

int destination_open_private(const char *path, bool may_replace, struct error *error)
{
    int fd = -1;
    if (strcmp(path, "-") == 0) {
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (destination_is_stream(path)) {
        fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* A new file, not the old one emptied: that may be open elsewhere, or readable by others.
         */
        if (may_replace)
            unlink(path);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    if (fd < 0)
        destination_failed(path, error);
    return fd;
}

char *destination_cache_path(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    char *path = cache && *cache == '/' ? memory_printf("%s", cache)
                                        : memory_printf("%s/.cache", home ? home : "");
    mkdir(path, 0700);
    memory_append(&path, "/cpuwhy");
    mkdir(path, 0700);
    memory_append(&path, "/last.trace");
    return path;
}

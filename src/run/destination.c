#include "run/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/open.h"

#define MOST_LINKS 8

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

static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int64_t number = 0;
        const char *digits = after_prefix(path, folders[i]);
        const char *end = digits ? units_parse_integer(digits, INT32_MAX, &number) : NULL;
        if (end && !*end)
            return (int)number;
    }
    return -1;
}

int destination_descriptor(const char *path)
{
    int fd = strcmp(path, "-") == 0 ? STDOUT_FILENO : descriptor_named(path);
    char *name = memory_printf("%s", path);
    char target[PATH_MAX];
    for (int links = 0; fd < 0 && links < MOST_LINKS; links++) {
        int length = (int)readlink(name, target, sizeof(target));
        if (length <= 0)
            break;
        char *next = memory_printf("%s%s%.*s", *target == '/' ? "" : dirname(name),
                                   *target == '/' ? "" : "/", length, target);
        free(name);
        name = next;
        fd = descriptor_named(name);
    }
    free(name);
    return fd;
}

static bool check_descriptor(int fd, const char *path, struct error *error)
{
    int flags = fcntl(fd, F_GETFL);
    errno = EBADF;
    return (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY) || destination_failed(path, error);
}

static bool check_replacing(const char *path, enum replacing replacing, struct error *error)
{
    if (replacing == REPLACE_NOTHING)
        return error_set(error, "%s exists; replace it with --force, or choose another -o", path);
    const char *trace = replacing == REPLACE_ANYTHING ? NULL : formats_identify(path);
    return !trace ||
           error_set(error,
                     "%s is %s, and would be destroyed; read it with -i, or choose another -o",
                     path, trace);
}

bool destination_check(const char *path, const char *input, enum replacing replacing,
                       struct error *error)
{
    struct stat status;
    int fd = destination_descriptor(path);
    if (strcmp(path, "-") == 0)
        path = "standard output";
    if (fd >= 0 && !check_descriptor(fd, path, error))
        return false;
    if ((fd >= 0 ? fstat(fd, &status) : stat(path, &status)) != 0) {
        AUTO_FREE char *copy = memory_printf("%s", path);
        return (errno == ENOENT && *path && access(dirname(copy), W_OK | X_OK) == 0) ||
               destination_failed(path, error);
    }
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder; give -o the name of a file", path);
    if (S_ISREG(status.st_mode) && input && is_same_file(&status, input))
        return error_set(error, "%s is the input too, and would be destroyed; choose another -o",
                         path);
    if (fd >= 0)
        return true;
    if (S_ISREG(status.st_mode) && !check_replacing(path, replacing, error))
        return false;
    if (access(path, W_OK) != 0)
        return destination_failed(path, error);
    AUTO_FREE char *real = S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
    return !real || access(dirname(real), W_OK) == 0 ||
           error_set(error,
                     "cannot replace %s, since no file can be made in its folder; write to it with "
                     "`-o - >`, or choose another -o",
                     path);
}

bool destination_is_stream(const char *path)
{
    struct stat status;
    return destination_descriptor(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

FILE *destination_open(const char *path)
{
    int fd = destination_descriptor(path);
    return fd < 0 ? fopen(path, "we") : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
}

int destination_open_private(const char *path, bool may_replace, struct error *error)
{
    int fd = destination_descriptor(path);
    if (fd >= 0) {
        fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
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

#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

const char *scratch_place(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool has_no_room(struct error *error)
{
    return error_set(error, "cannot make a scratch file in %s: %s; set TMPDIR to another folder",
                     scratch_place(), strerror(errno));
}

FILE *scratch_open(struct error *error)
{
    AUTO_FREE char *path = memory_printf("%s/cpuwhy.XXXXXX", scratch_place());
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+") : NULL;
    if (file)
        return file;
    has_no_room(error);
    if (fd >= 0)
        close(fd);
    return NULL;
}

_Noreturn static void remove_after(const char *path, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (char byte; read(lifeline, &byte, 1) > 0;)
        continue;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    _exit(rmdir(path) != 0);
}

bool scratch_folder_create(struct scratch_folder *folder, struct error *error)
{
    AUTO_FREE char *path = memory_printf("%s/cpuwhy.XXXXXX", scratch_place());
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return has_no_room(error);
    pid_t remover = mkdtemp(path) ? fork() : -1;
    if (remover == 0) {
        close(ends[1]);
        remove_after(path, ends[0]);
    }
    if (remover > 0) {
        *folder = (struct scratch_folder){memory_printf("%s", path), remover, ends[1]};
    } else {
        has_no_room(error);
        close(ends[1]);
        rmdir(path);
    }
    close(ends[0]);
    return remover > 0;
}

void scratch_folder_remove(struct scratch_folder *folder)
{
    if (!folder->path)
        return;
    close(folder->lifeline);
    while (waitpid(folder->remover, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(folder->path);
    folder->path = NULL;
}

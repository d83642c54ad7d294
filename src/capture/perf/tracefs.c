#include "capture/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

#define FOLDER (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define FORMAT_BYTES 16384

/* In a thread of its own, whose mounts end with it. Any folder will do to mount on. Before Linux
 * 4.1, the files are in debugfs. The result is a descriptor, or minus an errno. */
static void *mount_privately(void *result)
{
    int fd = -1;
    if (unshare(CLONE_FS | CLONE_NEWNS) == 0 &&
        mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0) {
        if (mount("none", "/proc", "tracefs", 0, NULL) == 0)
            fd = open("/proc/events", FOLDER);
        else if (errno == ENODEV && mount("none", "/proc", "debugfs", 0, NULL) == 0)
            fd = open("/proc/tracing/events", FOLDER);
    }
    *(int *)result = fd >= 0 ? fd : -errno;
    return NULL;
}

int tracefs_open(struct error *error)
{
    int fd = open("/sys/kernel/tracing/events", FOLDER);
    pthread_t thread;
    if (fd < 0 && pthread_create(&thread, NULL, mount_privately, &fd) == 0)
        pthread_join(thread, NULL);
    int cause = -fd;
    /* Last, because to look there mounts tracefs for everyone. */
    if (fd < 0)
        fd = open("/sys/kernel/debug/tracing/events", FOLDER);
    if (fd < 0 && (cause == ENODEV || cause == ENOENT))
        error_set(error,
                  "this kernel has no tracepoints; boot one built with CONFIG_EVENT_TRACING=y");
    else if (fd < 0)
        error_set(error, "tracefs cannot be read or mounted; run as root, or with "
                         "/sys/kernel/tracing mounted and readable");
    return fd;
}

int tracefs_load(int events, const char *path, struct tracing_data *tracing)
{
    AUTO_FREE char *name = memory_printf("%s/format", path);
    AUTO_FREE char *system = memory_printf("%.*s", (int)strcspn(path, "/"), path);
    AUTO_FCLOSE FILE *file = fdopen(openat(events, name, O_RDONLY | O_CLOEXEC), "r");
    char text[FORMAT_BYTES];
    return file ? tracing_data_add(tracing, system, text, fread(text, 1, sizeof(text), file)) : -1;
}

#include "capture/proc/time_namespace.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/proc/proc.h"

static bool is_apart_from_children(void)
{
    struct stat ours;
    struct stat theirs;
    return stat("/proc/self/ns/time", &ours) == 0 &&
           stat("/proc/self/ns/time_for_children", &theirs) == 0 && ours.st_ino != theirs.st_ino;
}

/* The first line is "monotonic SECONDS NANOSECONDS", and Linux 5.6 has the clock's number there. */
static int64_t read_offset_ns(const char *process)
{
    char text[256];
    if (!proc_read(text, sizeof(text), "/proc/%s/timens_offsets", process))
        return 0;
    char *rest = text + strcspn(text, " ");
    int64_t seconds = strtoll(rest, &rest, 10);
    return seconds * SECOND + strtoll(rest, NULL, 10);
}

/* A process's file is about the namespace of its children. On older kernels, one that makes a
 * namespace stays outside it even after exec, in that of its parent's children. */
int64_t time_namespace_offset_ns(void)
{
    AUTO_FREE char *parent = memory_printf("%d", getppid());
    return read_offset_ns(is_apart_from_children() ? parent : "self");
}

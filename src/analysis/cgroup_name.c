#include "analysis/cgroup_name.h"

#include "base/memory.h"
#include "base/util.h"

#define ID_DIGITS 64
/* As `docker ps` and `crictl ps` show it. */
#define SHORT_ID_DIGITS 12

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* systemd's driver makes "docker-ID.scope" and "cri-containerd-ID.scope", and the other one
 * "docker/ID" or "pod.../ID". NULL unless `part` is such; the caller frees it. */
static char *container_name(const char *part, const char *parent)
{
    const char *dash = strrchr(part, '-');
    const char *id = dash ? dash + 1 : part;
    if (strspn(id, "0123456789abcdef") != ID_DIGITS)
        return NULL;
    const char *runtime = strstr(part, "conmon") ? "monitor of"
                          : after_prefix(part, "docker") || strcmp(parent, "docker") == 0 ? "docker"
                          : after_prefix(part, "libpod")                                  ? "podman"
                                                         : "container";
    return memory_printf("%s %.*s", runtime, SHORT_ID_DIGITS, id);
}

/* The innermost container wins, with any unit inside it; or else the innermost unit. What lies
 * below that follows, so that two cgroups keep two names. */
const char *cgroup_name(const char *path, struct strpool *strings)
{
    if (!path)
        return NULL;
    AUTO_FREE char *copy = memory_printf("%s", path);
    AUTO_FREE char *name = NULL;
    const char *parent = "", *below = "";
    bool in_container = false;
    for (char *rest = copy, *part = NULL; (part = strsep(&rest, "/")); parent = part) {
        char *container = container_name(part, parent);
        bool is_unit = !in_container && (ends_with(part, ".service") || ends_with(part, ".scope"));
        if (!container && !is_unit)
            continue;
        free(name);
        name = container ? container : memory_printf("%s", part);
        below = path + (part - copy) + strlen(part);
        in_container |= container != NULL;
    }
    if (!name)
        return path;
    memory_append(&name, "%s", below);
    return strpool_add_text(strings, name);
}

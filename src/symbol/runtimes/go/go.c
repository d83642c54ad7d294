/* Go's frames are native, and its image names and unwinds them. */
#include <stdio.h>

#include "symbol/runtimes/runtime.h"

static bool is_in(const struct image *image)
{
    return image->go.is_go;
}

static enum runtime_state open_go(struct runtime *runtime)
{
    const struct go_module *module = &runtime->target.image->go;
    snprintf(runtime->version, sizeof(runtime->version), "%s", module->version);
    return module->table.count ? RUNTIME_READ : RUNTIME_UNKNOWN;
}

const struct runtime_class go_runtime = {
    .name = "Go",
    .files = "",
    .size = sizeof(struct runtime),
    .is_in = is_in,
    .open = open_go,
};

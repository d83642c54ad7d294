/* Go's frames are native, and its image names and unwinds them. */
#include <stdio.h>

#include "symbol/runtimes/go/goroutines.h"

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

/* The stack of a goroutine that is still parked is not read again. */
static void keep_names(struct runtime *runtime)
{
    goroutines_keep_names(&((struct go_process *)runtime)->goroutines, runtime->target.strings);
}

static void close_go(struct runtime *runtime)
{
    goroutines_free(&((struct go_process *)runtime)->goroutines);
}

const struct runtime_class go_runtime = {
    .name = "Go",
    .files = "",
    .size = sizeof(struct go_process),
    .is_in = is_in,
    .open = open_go,
    .forget_names = keep_names,
    .close = close_go,
};

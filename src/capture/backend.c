#include "capture/backend.h"

#include "base/memory.h"
#include "base/util.h"
#include "capture/deferred_event.h"
#include "capture/prerequisite.h"

#define MIB ((size_t)1 << 20)
#define SMALL_RING_BYTES (MIB / 2)
/* All CPUs' rings together may take as much as those of so many. */
#define FULL_SIZE_CPUS 32
#define MOST_BYTES (512 * MIB)

/* A CPU that does nothing but switch writes 40 to 50 MiB a second; this allows for three times
 * that. With a stack at every switch, it writes a hundred times as much. */
#define PATIENCE_NS_PER_MIB (6250 * US)
#define MOST_PATIENCE_NS (25 * MS)
#define ALL_STACKS_PATIENCE_NS (2 * MS)

/* The best first. */
static const struct {
    const char *name;
    backend_creator *create;
    bool awaits_preparation; /* by itself, as late as it can */
} kinds[] = {{"bpf", bpf_backend_create, true},
             {"perf", perf_backend_create},
             {"user", user_backend_create}};

bool live_has_backend(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return true;
    return false;
}

struct backend *backend_create(struct feed *feed, const proc_cpu_list *online,
                               const struct live_options *options, struct error *error)
{
    AUTO_FREE char *lacks = NULL;
    if (!prerequisite_check_proc(online->count, error))
        return NULL;
    feed->readers = readers_create(online, options->readers);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (options->backend && strcmp(options->backend, kinds[i].name) != 0)
            continue;
        if (!kinds[i].awaits_preparation)
            feed_await_preparation(feed);
        struct backend *backend = kinds[i].create(feed, online, options, error);
        readers_attach(feed->readers, RINGS_OF_BACKEND,
                       backend ? backend->rings : (struct rings){0});
        if (backend && lacks && backend->processes)
            options->warn("the kernel cannot be traced here, so this sees only these threads' own "
                          "switches; `cpuwhy doctor` tells how to get more");
        if (backend || options->backend)
            return backend;
        feed_clear(feed);
        memory_append(&lacks, " [%s] %s.", kinds[i].name, error->message);
    }
    error_set(error, "no back end can trace this.%s", lacks);
    return NULL;
}

void backend_destroy(struct backend *backend)
{
    if (backend)
        backend->destroy(backend);
    free(backend);
}

size_t backend_ring_bytes(const struct live_options *options, size_t cpus, size_t usual)
{
    size_t size = usual;
    if (options->ring_bytes || options->small)
        return options->ring_bytes ? options->ring_bytes : SMALL_RING_BYTES;
    while (size > MIB && (size * cpus > usual * FULL_SIZE_CPUS || size * cpus > MOST_BYTES))
        size /= 2;
    return size;
}

int64_t backend_patience_ns(const struct live_options *options, size_t ring_bytes)
{
    return max64(MS,
                 min64(options->stacks == STACKS_ALL ? ALL_STACKS_PATIENCE_NS : MOST_PATIENCE_NS,
                       PATIENCE_NS_PER_MIB * (int64_t)ring_bytes / (int64_t)MIB));
}

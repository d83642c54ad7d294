#include "capture/runtime_news.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "symbol/procfs.h"

/* As proc_pid_stat(5) numbers them. */
#define FIELD_OF_STATE 3
#define FIELD_OF_START_CODE 26

static bool read_key(int32_t pid, struct chain_key *key)
{
    char stat[1024];
    char *at = proc_read(stat, sizeof(stat), "/proc/%d/stat", procfs_living_thread(pid))
                   ? strrchr(stat, ')')
                   : NULL;
    for (int field = FIELD_OF_STATE; at && field <= FIELD_OF_START_CODE; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return false;
    key->start_code = strtoull(at, &at, 10);
    key->end_code = strtoull(at, &at, 10);
    key->start_stack = strtoull(at, &at, 10);
    return key->start_stack;
}

static bool follow_chain(struct backend *backend, struct profiler *profiler, int32_t pid,
                         const struct chain_layout *layout)
{
    struct chain_key key;
    struct chain_hook hook;
    if (!backend->follow_chain || !read_key(pid, &key) ||
        !backend->follow_chain(backend, &key, layout, &hook))
        return false;
    profiler_take_chains(profiler, hook);
    return true;
}

bool runtime_news_tell(struct feed *feed, struct backend *backend, struct profiler *profiler,
                       int32_t pid, const struct runtime *runtime, bool is_known)
{
    bool is_read = is_known && (!runtime->class->merge ||
                                follow_chain(backend, profiler, pid, &runtime->chain));
    feed_add(feed, (struct event){.time_ns = units_now_ns(),
                                  .kind = EVENT_RUNTIME,
                                  .tid = pid,
                                  .flags = is_read,
                                  .name = runtime_label(runtime)});
    return is_read;
}

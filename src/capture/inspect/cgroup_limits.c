#include "capture/inspect/cgroup_limits.h"

#include "base/memory.h"

/* A limit is remembered for this long after it was last reached, and so is a cgroup in which
 * nothing runs. */
#define REMEMBERED_NS (10 * SECOND)
/* Reclaim keeps a cgroup's use of memory somewhat below its limit. */
#define NEARLY_FULL 0.8
/* Version 1 has no word for none, but a huge number. */
#define MOST_BYTES (INT64_C(1) << 59)

static const char *const controllers[LIMIT_KINDS] = {"cpu", "memory"};

struct group {
    int64_t read_ns, reached_ns;
    int64_t limit;     /* its own, or 0 */
    int64_t throttles; /* the periods in which its quota has run out, ever */
    double pressure; /* how hard the limit bites, beside those of its ancestors; 0 if not at all */
};

/* A process in version 1's memory controller, which the ledger does not follow. */
struct member {
    int64_t read_ns, met_ns;
    char cgroup[]; /* empty if it is not known */
};

/* Each line is as in "35 24 0:30 / /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu". A
 * controller that version 1 has is absent from the unified hierarchy. */
void cgroup_limits_init(struct cgroup_limits *limits)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/self/mountinfo", "re");
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    while (file && getline(&line, &room, file) > 0) {
        char root[1024], folder[1024], type[16], options[256];
        const char *tail = strstr(line, " - cgroup");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, folder) != 2 ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2)
            continue;
        bool is_unified = strcmp(type, "cgroup2") == 0;
        for (int kind = 0; kind < LIMIT_KINDS; kind++) {
            struct cgroup_mount *mount = &limits->mounts[kind];
            if (is_unified ? mount->folder != NULL
                           : !proc_has_item(options, controllers[kind]) ||
                                 (mount->folder && !mount->is_unified))
                continue;
            free(mount->folder);
            free(mount->root);
            *mount = (struct cgroup_mount){memory_printf("%s", folder),
                                           memory_printf("%s", strcmp(root, "/") != 0 ? root : ""),
                                           is_unified};
        }
    }
}

/* The number that follows `key` in the file; 0 if there is none, as for "max" and -1. */
static int64_t read_number(const char *folder, const char *name, const char *key)
{
    char text[1024];
    int64_t number = 0;
    const char *at =
        proc_read(text, sizeof(text), "%s/%s", folder, name) ? strstr(text, key) : NULL;
    return at && units_parse_integer(at + strlen(key), MOST_BYTES, &number) ? number : 0;
}

/* Until a quota is seen to run out, the smallest is the likeliest to. */
static void read_quota(struct group *group, const char *folder, bool is_unified, int64_t now_ns)
{
    int64_t quota_us = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", "");
    int64_t period_us = !quota_us    ? 0
                        : is_unified ? read_number(folder, "cpu.max", " ")
                                     : read_number(folder, "cpu.cfs_period_us", "");
    group->limit = (int64_t)(ratio(quota_us, period_us) * SECOND);
    int64_t throttles = group->limit ? read_number(folder, "cpu.stat", "nr_throttled ") : 0;
    if (!group->read_ns || now_ns - group->reached_ns > REMEMBERED_NS || !group->limit)
        group->pressure = ratio(1, group->limit);
    if (group->read_ns && throttles > group->throttles) {
        group->pressure += (double)(throttles - group->throttles);
        group->reached_ns = now_ns;
    }
    group->throttles = throttles;
}

static void read_memory(struct group *group, const char *folder, bool is_unified, int64_t now_ns)
{
    int64_t most = read_number(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", "");
    int64_t high = is_unified ? read_number(folder, "memory.high", "") : 0;
    group->limit = high && (!most || high < most) ? high : most;
    double share =
        group->limit
            ? ratio(
                  read_number(folder, is_unified ? "memory.current" : "memory.usage_in_bytes", ""),
                  group->limit)
            : 0;
    if (share >= NEARLY_FULL) {
        group->pressure = share;
        group->reached_ns = now_ns;
    } else if (!group->limit || now_ns - group->reached_ns > REMEMBERED_NS) {
        group->pressure = 0;
    }
}

static uint64_t key_of(enum limit_kind kind, const char *path)
{
    uint64_t key = kind;
    for (; *path; path++)
        key = map_pair(key, (uint8_t)*path);
    return key;
}

/* The root's path is empty. */
static const struct group *read_group(struct cgroup_limits *limits, enum limit_kind kind,
                                      const char *path, int64_t now_ns)
{
    const struct cgroup_mount *mount = &limits->mounts[kind];
    struct map_entry *entry = map_put(&limits->groups, key_of(kind, path));
    struct group *group = entry->pointer = entry->pointer ? entry->pointer : NEW(struct group);
    const char *rest = after_prefix(path, mount->root);
    if (group->read_ns != now_ns && rest && (!*rest || *rest == '/')) {
        AUTO_FREE char *folder = memory_printf("%s%s", mount->folder, rest);
        (kind == LIMIT_CPU ? read_quota : read_memory)(group, folder, mount->is_unified, now_ns);
    }
    group->read_ns = now_ns;
    return group;
}

static struct cgroup_limit find_limit(struct cgroup_limits *limits,
                                      const struct inspection *inspection, enum limit_kind kind,
                                      const char *cgroup)
{
    struct cgroup_limit limit = {0};
    double most = 0;
    AUTO_FREE char *path = memory_printf("%s", strcmp(cgroup, "/") != 0 ? cgroup : "");
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        const struct group *group = read_group(limits, kind, path, inspection->now_ns);
        if (group->pressure > most) {
            most = group->pressure;
            limit = (struct cgroup_limit){
                strpool_add_text(inspection->feed->strings, *path ? path : "/"), group->limit};
        }
    }
    return limit;
}

static char *read_memory_cgroup(const struct thread_view *thread)
{
    char text[16384];
    if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/cgroup", thread->pid, thread->tid))
        return NULL;
    for (char *rest = text, *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n")) {
        strsep(&line, ":");
        const char *list = strsep(&line, ":");
        if (line && proc_has_item(list, controllers[LIMIT_MEMORY]))
            return memory_printf("%s", line);
    }
    return NULL;
}

/* A process is mostly moved as it starts, so a reading serves for as long as the process had been
 * known by then. But one that is held may be so by a new limit. */
static const char *memory_cgroup_of(struct cgroup_limits *limits,
                                    const struct inspection *inspection,
                                    const struct thread_view *thread, bool is_held)
{
    int64_t now_ns = inspection->now_ns;
    struct map_entry *entry =
        map_put(&limits->members, map_pair((uint64_t)thread->pid, (uintptr_t)thread->program));
    struct member *member = entry->pointer;
    if (!member || is_held || now_ns - member->read_ns > member->read_ns - member->met_ns) {
        AUTO_FREE char *cgroup = read_memory_cgroup(thread);
        size_t size = cgroup ? strlen(cgroup) + 1 : 1;
        int64_t met_ns = member ? member->met_ns : now_ns;
        member = entry->pointer = memory_resize(member, sizeof(*member) + size, 1);
        *member = (struct member){now_ns, met_ns};
        memcpy(member->cgroup, cgroup ? cgroup : "", size);
    }
    return *member->cgroup ? strpool_add_text(inspection->feed->strings, member->cgroup) : NULL;
}

static void inspect_kind(struct cgroup_limits *limits, struct inspection *inspection,
                         enum limit_kind kind)
{
    const char *last = NULL;
    int32_t last_pid = 0;
    struct cgroup_limit limit = {0};
    int64_t since_ns = max64(inspection->window_ns, limits->read_ns - LONG_SLEEP_NS);
    vec_each (thread, &inspection->threads) {
        bool is_held =
            thread->sleep.state == TASK_UNINTERRUPTIBLE || thread->sleep.state == TASK_IOWAIT;
        if (!view_has_run_since(thread, since_ns) && !is_held)
            continue;
        /* Memory is a process's. */
        const char *cgroup = kind == LIMIT_MEMORY && thread->pid == last_pid ? last
                             : limits->mounts[kind].is_unified ? thread->cgroups[CGROUP_UNIFIED]
                             : kind == LIMIT_CPU
                                 ? thread->cgroups[CGROUP_V1_CPU]
                                 : memory_cgroup_of(limits, inspection, thread, is_held);
        if (!cgroup)
            continue;
        /* To ask takes a system call, which is more than a known cgroup takes. */
        bool may_be_dear =
            cgroup != last || (kind == LIMIT_MEMORY && !limits->mounts[kind].is_unified);
        if (thread->pid != last_pid && may_be_dear && !inspection_may_go_on(inspection))
            return;
        if (cgroup != last)
            limit = find_limit(limits, inspection, kind, cgroup);
        last = cgroup;
        last_pid = thread->pid;
        if (limit.cgroup != thread->limits[kind].cgroup ||
            limit.value != thread->limits[kind].value)
            inspection_tell(inspection, thread,
                            (struct event){.kind = EVENT_LIMIT,
                                           .flags = (uint8_t)kind,
                                           .name = limit.cgroup,
                                           .value = limit.value});
    }
}

/* Each entry is one block, which starts with the time at which it was read. */
static void forget(struct map *entries, int64_t before_ns)
{
    struct map kept = {0};
    map_each (entry, entries) {
        if (*(int64_t *)entry->pointer < before_ns)
            free(entry->pointer);
        else
            map_put(&kept, entry->key)->pointer = entry->pointer;
    }
    map_free(entries);
    *entries = kept;
}

void cgroup_limits_inspect(struct cgroup_limits *limits, struct inspection *inspection)
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        if (limits->mounts[kind].folder)
            inspect_kind(limits, inspection, kind);
    limits->read_ns = inspection->now_ns;
    forget(&limits->groups, inspection->now_ns - REMEMBERED_NS);
    forget(&limits->members, inspection->now_ns - REMEMBERED_NS);
}

void cgroup_limits_free(struct cgroup_limits *limits)
{
    forget(&limits->groups, INT64_MAX);
    forget(&limits->members, INT64_MAX);
    for (int kind = 0; kind < LIMIT_KINDS; kind++) {
        free(limits->mounts[kind].folder);
        free(limits->mounts[kind].root);
    }
}

#include "analysis/scope.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

/* The kernel keeps this much of a name. */
#define COMM_LENGTH 15

/* Where distributions mount the hierarchies. The last entry takes a path within either. */
static const struct {
    const char *folder;
    int hierarchy;
} mounts[] = {
    {"/sys/fs/cgroup/unified", CGROUP_UNIFIED},
    {"/sys/fs/cgroup/cpu,cpuacct", CGROUP_V1_CPU},
    {"/sys/fs/cgroup/cpu", CGROUP_V1_CPU},
    {"/sys/fs/cgroup", CGROUP_UNIFIED},
    {"", -1},
};

static bool parse_id(const char *text, int64_t *id)
{
    const char *end = units_parse_integer(text, INT32_MAX, id);
    return end && !*end;
}

static bool add_pid(struct scope *scope, const char *item, struct error *error)
{
    struct selector selector = {.text = item};
    selector.kind = parse_id(item, &selector.id) ? SELECT_PID : SELECT_NAME;
    if (selector.kind == SELECT_PID && selector.id == 0)
        return error_usage(
            error, "pid 0 is the idle task, which is not a process; `cpuwhy cpus` shows idle time");
    vec_push(&scope->selectors, selector);
    scope->by_id = true;
    return true;
}

static bool add_tree(struct scope *scope, const char *item, struct error *error)
{
    struct selector selector = {.kind = SELECT_TREE, .text = item};
    if (!parse_id(item, &selector.id) || selector.id == 0)
        return error_usage(
            error, "--tree takes process ids, as in 4412,4413 or \"$(pidof NAME)\", not '%s'",
            item);
    vec_push(&scope->selectors, selector);
    scope->by_id = true;
    return true;
}

static bool add_tid(struct scope *scope, const char *item, struct error *error)
{
    struct selector selector = {.text = item};
    selector.kind = parse_id(item, &selector.id) ? SELECT_TID : SELECT_THREAD_NAME;
    if (selector.kind == SELECT_TID && selector.id == 0)
        return error_usage(
            error, "tid 0 is the idle task, which is not a thread; `cpuwhy cpus` shows idle time");
    vec_push(&scope->selectors, selector);
    scope->by_thread_name |= selector.kind == SELECT_THREAD_NAME;
    scope->by_id = true;
    return true;
}

/* A path may be the one in /proc/PID/cgroup, or the folder where the hierarchy is mounted. */
static bool add_cgroup(struct scope *scope, const char *item, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        const char *path = after_prefix(item, mounts[i].folder);
        if (!path || (*path && *path != '/'))
            continue;
        size_t length = strlen(path);
        while (length && path[length - 1] == '/')
            length--;
        vec_push(&scope->selectors,
                 (struct selector){.kind = SELECT_CGROUP,
                                   .text = item,
                                   .path = strpool_add(&scope->strings, path, length),
                                   .hierarchy = mounts[i].hierarchy});
        scope->by_cgroup = true;
        return true;
    }
    return error_usage(
        error,
        "--cgroup takes a path that starts with /, as in /system.slice/cron.service, not '%s'",
        item);
}

static bool add_cpus(struct scope *scope, const char *item, struct error *error)
{
    int64_t first = 0, last = 0;
    const char *end = units_parse_range(item, EVENT_MAX_CPUS - 1, &first, &last);
    if (!end || *end)
        return error_usage(error, "--cpu takes CPU numbers and ranges, as in 0,2-5, not '%s'",
                           item);
    for (int64_t cpu = first; cpu <= last; cpu++)
        *vec_at(&scope->cpus, cpu) = true;
    return true;
}

static bool add_list(struct scope *scope, const char *list, const char *option,
                     bool (*add)(struct scope *, const char *, struct error *), struct error *error)
{
    for (const char *item = list; item;) {
        const char *end = item + strcspn(item, ",");
        if (add == add_cgroup && after_prefix(end, ",cpuacct"))
            end += 1 + strcspn(end + 1, ",");
        if (end == item)
            return error_usage(error, "%s has an empty item in '%s'; give a list such as 1,2",
                               option, list);
        if (!add(scope, strpool_add(&scope->strings, item, (size_t)(end - item)), error))
            return false;
        item = *end ? end + 1 : NULL;
    }
    return true;
}

bool scope_parse(struct scope *scope, const struct scope_text *text, struct error *error)
{
    scope->text = *text;
    return add_list(scope, text->pids, "--pid", add_pid, error) &&
           add_list(scope, text->trees, "--tree", add_tree, error) &&
           add_list(scope, text->tids, "--tid", add_tid, error) &&
           add_list(scope, text->cgroups, "--cgroup", add_cgroup, error) &&
           add_list(scope, text->cpus, "--cpu", add_cpus, error);
}

bool scope_settle(struct scope *scope, const struct source_info *info, struct error *error)
{
    if (!scope->selectors.count && !scope->text.everything) {
        struct scope_text saved = info->scope;
        const char *cpus = scope->text.cpus;
        saved.cpus = cpus ? cpus : saved.cpus;
        scope_free(scope);
        if (!scope_parse(scope, &saved, error))
            return false;
        scope->inherited = !cpus;
        scope->program = info->program && !scope->selectors.count && !saved.everything;
    }
    return !scope->by_cgroup || (info->sees & SEES_CGROUPS) ||
           error_set(error, "this trace does not say which cgroup a thread is in; use -p or -t");
}

void scope_follow_trees(const struct scope *scope, struct ledger *ledger)
{
    vec_each (selector, &scope->selectors)
        if (selector->kind == SELECT_TREE)
            ledger_follow_tree(ledger, (int32_t)selector->id);
}

bool scope_has_tree(const struct scope *scope, int32_t pid)
{
    vec_each (selector, &scope->selectors)
        if (selector->kind == SELECT_TREE && selector->id == pid)
            return true;
    return false;
}

void scope_free(struct scope *scope)
{
    strpool_free(&scope->strings);
    vec_free(&scope->selectors);
    vec_free(&scope->cpus);
    *scope = (struct scope){0};
}

static bool in_cgroup(const struct selector *selector, const struct thread *thread)
{
    for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHIES; hierarchy++) {
        const char *rest = thread->cgroups[hierarchy]
                               ? after_prefix(thread->cgroups[hierarchy], selector->path)
                               : NULL;
        if (rest && (!*rest || *rest == '/') &&
            (selector->hierarchy < 0 || selector->hierarchy == hierarchy))
            return true;
    }
    return false;
}

/* Where the source does not give a thread's process, the thread stands for it. */
static bool selects(struct selector *selector, const struct thread *thread)
{
    const struct process *process = thread->process;
    const char *name = process && process->name ? process->name : thread->name;
    switch (selector->kind) {
    case SELECT_PID:
    case SELECT_TREE:
        if (process && thread->tid == selector->id)
            selector->owner = process->pid;
        return selector->id == (process ? process->pid : thread->tid) ||
               (selector->kind == SELECT_TREE && selector->id == thread->tree_root);
    case SELECT_NAME:
        return name && strncmp(name, selector->text, COMM_LENGTH) == 0;
    case SELECT_TID:
        return selector->id == thread->tid;
    case SELECT_THREAD_NAME:
        return thread->name && strncmp(thread->name, selector->text, COMM_LENGTH) == 0;
    default:
        return in_cgroup(selector, thread);
    }
}

bool scope_has_thread(struct scope *scope, const struct thread *thread)
{
    bool by_id = !scope->by_id;
    bool by_cgroup = !scope->by_cgroup;
    scope->has_doubted_id |=
        scope->doubted_id && thread->tid == scope->doubted_id && !thread->kernel;
    vec_each (selector, &scope->selectors) {
        if (selects(selector, thread)) {
            selector->matched = true;
            *(selector->kind == SELECT_CGROUP ? &by_cgroup : &by_id) = true;
        }
    }
    return by_id && by_cgroup && (!scope->program || thread->in_program);
}

static bool cgroup_exists(const struct selector *selector)
{
    for (size_t i = 0; mounts[i].hierarchy >= 0; i++) {
        const char *sign =
            mounts[i].hierarchy == CGROUP_UNIFIED ? "cgroup.controllers" : "cpu.shares";
        AUTO_FREE char *path = memory_printf("%s%s/%s", mounts[i].folder, selector->path, sign);
        if ((selector->hierarchy < 0 || selector->hierarchy == mounts[i].hierarchy) &&
            access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static bool check_selector(const struct selector *selector, bool live, struct error *error)
{
    static const char *const nouns[] = {
        [SELECT_PID] = "process",
        [SELECT_TREE] = "process",
        [SELECT_NAME] = "process called",
        [SELECT_TID] = "thread",
        [SELECT_THREAD_NAME] = "thread called",
        [SELECT_CGROUP] = "thread in cgroup",
    };
    if (selector->matched)
        return true;
    if (live && selector->kind == SELECT_CGROUP)
        return cgroup_exists(selector) ||
               error_set(error,
                         "there is no cgroup %s in the unified hierarchy or the cpu controller's; "
                         "/proc/PID/cgroup has a process's paths",
                         selector->text);
    if (selector->owner)
        return error_set(
            error,
            "%s is a thread of process %d; use -t %s for the thread or %s %d for the process",
            selector->text, selector->owner, selector->text,
            selector->kind == SELECT_TREE ? "--tree" : "-p", selector->owner);
    return error_set(error, "%s no %s %s; %s", live ? "there is" : "this trace has",
                     nouns[selector->kind], selector->text,
                     live ? "`ps -eL` lists what runs now"
                          : "`cpuwhy threads --system-wide -i FILE` lists what it has");
}

bool scope_ambiguous_id(int64_t id, struct error *error)
{
    return error_usage(error,
                       "%" PRId64 " may be one more id, or a time; put the ids in one argument, as "
                       "in -p \"$(pidof NAME)\", or write %" PRId64 "s",
                       id, id);
}

bool scope_check_matched(const struct scope *scope, const struct ledger *ledger, bool live,
                         struct error *error)
{
    if (scope->has_doubted_id)
        return scope_ambiguous_id(scope->doubted_id, error);
    vec_each (selector, &scope->selectors)
        if (!check_selector(selector, live, error))
            return false;
    for (size_t cpu = 0; cpu < scope->cpus.count; cpu++)
        if (scope->cpus.items[cpu] &&
            (ledger_has_cpu(ledger, (int)cpu) || ledger_has_sampled_cpu(ledger, (int)cpu)))
            return true;
    return !scope->cpus.count ||
           error_set(error, "%s no CPU %s; `%s` lists the CPUs",
                     live ? "this machine has" : "this trace has", scope->text.cpus,
                     live ? "lscpu" : "cpuwhy cpus -i FILE");
}

char *scope_describe(const struct scope *scope)
{
    const char *const parts[][2] = {{"the program", scope->program ? "and its descendants" : NULL},
                                    {"process", scope->text.pids},
                                    {"process tree", scope->text.trees},
                                    {"thread", scope->text.tids},
                                    {"cgroup", scope->text.cgroups},
                                    {"CPU", scope->text.cpus}};
    char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][1])
            memory_append(&text, "%s%s %s", text ? ", " : "", parts[i][0], parts[i][1]);
    return text;
}

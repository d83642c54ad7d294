#include "run/redaction.h"

#include "base/util.h"

void redaction_free(struct redaction *redaction)
{
    map_free(&redaction->threads);
    map_free(&redaction->kernel_threads);
    strpool_free(&redaction->strings);
    map_free(&redaction->own_names);
    map_free(&redaction->shown);
    map_free(&redaction->aliases);
}

static uint64_t key_of(struct redaction *redaction, const char *name)
{
    return (uintptr_t)strpool_add_text(&redaction->strings, name);
}

static void spare_name(struct redaction *redaction, const char *name)
{
    if (name)
        map_put(&redaction->own_names, key_of(redaction, name));
}

void redaction_learn(struct redaction *redaction, const struct thread *thread, struct scope *scope,
                     const struct source_info *info)
{
    if (thread->kernel)
        map_put(&redaction->kernel_threads, thread->serial);
    if (!scope_has_thread(scope, thread))
        return;
    map_put(&redaction->threads, thread->serial);
    redaction->has_program |= thread->tid == info->program_pid;
    spare_name(redaction, thread->name);
    spare_name(redaction, thread->process ? thread->process->name : NULL);
    for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHIES; hierarchy++)
        spare_name(redaction, thread->cgroups[hierarchy]);
    for (int kind = 0; kind < LIMIT_KINDS; kind++)
        spare_name(redaction, thread->limits[kind].cgroup);
}

/* Equal names get equal aliases, so that what was one group or one file still is. */
static const char *alias_of(struct redaction *redaction, const char *name)
{
    struct map_entry *entry = map_put(&redaction->aliases, (uintptr_t)name);
    if (!entry->pointer) {
        char alias[32];
        snprintf(alias, sizeof(alias), "%sother-%zu", *name == '/' ? "/" : "",
                 redaction->aliases.count);
        entry->pointer = (void *)strpool_add_text(&redaction->strings, alias);
    }
    return entry->pointer;
}

static const char *shown_name(struct redaction *redaction, const char *name)
{
    struct map_entry *entry = map_put(&redaction->shown, (uintptr_t)name);
    if (!entry->pointer) {
        bool is_own =
            strcmp(name, "/") == 0 || map_find(&redaction->own_names, key_of(redaction, name));
        entry->pointer = (void *)(is_own ? name : alias_of(redaction, name));
    }
    return entry->pointer;
}

/* Until its exec a process has its parent's name, and runs its parent's code. */
static bool is_own(struct redaction *redaction, const struct thread *thread)
{
    if (!thread || !map_find(&redaction->threads, thread->serial))
        return false;
    const char *name =
        thread->process && thread->process->name ? thread->process->name : thread->name;
    return !name || shown_name(redaction, name) == name;
}

/* A program that the kernel starts gets its name just before its exec, so only the end tells. */
static bool is_kernel(const struct redaction *redaction, const struct thread *thread)
{
    return thread && map_find(&redaction->kernel_threads, thread->serial);
}

/* Not every source marks the kernel's threads, and the ledger knows some by their names. */
static bool is_kernel_name(const struct redaction *redaction, const struct thread *thread,
                           const char *name)
{
    return (is_kernel(redaction, thread) && thread->name == name) ||
           after_prefix(name, "ksoftirqd/") || after_prefix(name, "migration/") ||
           after_prefix(name, "kworker/");
}

static bool may_show_stack(struct redaction *redaction, const struct ledger *ledger,
                           const struct event *event, enum event_kind subject)
{
    if (subject == EVENT_TIMER) /* it is that of the thread that the timer interrupted */
        return event->kind == EVENT_TIMER &&
               is_own(redaction, ledger_open_span(ledger, event->cpu).thread);
    const struct thread *thread = ledger_find_thread(ledger, event->tid);
    return is_own(redaction, thread) ||
           (is_kernel(redaction, thread) && !stack_has_user_frames(event->stack));
}

static const char *name_to_show(struct redaction *redaction, const struct thread *thread,
                                const char *name, enum event_kind subject)
{
    switch (subject) {
    case EVENT_IRQ_ENTRY:
    case EVENT_WAIT:
    case EVENT_AFFINITY:
    case EVENT_WORK:
        return name; /* the kernel's own words */
    case EVENT_RUNTIME:
        return is_own(redaction, thread) ? name : NULL;
    case EVENT_OBJECT:
        return is_own(redaction, thread) || (thread && thread->work == name)
                   ? name
                   : alias_of(redaction, name);
    default:
        return is_kernel_name(redaction, thread, name) ? name : shown_name(redaction, name);
    }
}

struct event redaction_apply(struct redaction *redaction, const struct ledger *ledger,
                             const struct event *event, enum event_kind subject)
{
    struct event shown = *event;
    if (!redaction || !event->name)
        return shown;
    if (!event_has_stack(event->kind))
        shown.name =
            name_to_show(redaction, ledger_find_thread(ledger, event->tid), event->name, subject);
    else if (!may_show_stack(redaction, ledger, event, subject))
        shown.stack = NULL;
    return shown;
}

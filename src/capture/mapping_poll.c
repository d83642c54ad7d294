#include "capture/mapping_poll.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/deferred_event.h"
#include "capture/proc/proc.h"
#include "symbol/procfs.h"

/* A reading serves for this share of the time since the process's exec, and at most so long. */
#define AGE_SHARE 4
#define LONGEST_NS SECOND

struct polled {
    char comm[16]; /* as of the events so far */
    int64_t exec_ns, read_ns;
    uint64_t digest; /* of the mappings that the symbols have; 0 if not known */
};

static struct polled *polled_of(struct mapping_poll *poll, int32_t pid)
{
    struct map_entry *entry = map_put(&poll->processes, (uint64_t)pid);
    if (!entry->pointer)
        entry->pointer = NEW(struct polled);
    return entry->pointer;
}

static void follow_processes(struct mapping_poll *poll, struct symbols *symbols,
                             const struct event *event)
{
    bool tells_name = event->kind == EVENT_FORK || event->kind == EVENT_NAME ||
                      (event->kind == EVENT_THREAD && !(event->flags & THREAD_IS_KERNEL));
    if (event->kind == EVENT_SNAPSHOT_BEGIN) {
        mapping_poll_free(poll); /* with those whose exit was lost */
    } else if (event->kind == DEFERRED_PROCESS_EXIT) {
        free(map_get(&poll->processes, (uint64_t)event->tid));
        map_remove(&poll->processes, (uint64_t)event->tid);
    } else if (event->kind == EVENT_EXEC) {
        struct polled *process = polled_of(poll, event->tid);
        process->exec_ns = event->time_ns;
        process->read_ns = 0;
        process->digest = 0;
    } else if (tells_name && event->tid == event->value && event->name) {
        struct polled *process = polled_of(poll, event->tid);
        if (event->kind == EVENT_FORK) {
            const struct polled *parent = map_get(&poll->processes, (uint64_t)event->current);
            *process = parent ? *parent : (struct polled){0};
            symbols_fork(symbols, event->current, event->tid);
        }
        snprintf(process->comm, sizeof(process->comm), "%s", event->name);
    }
}

/* 0 if the process has gone, or is not ours to read. */
static uint64_t digest_of(int32_t pid)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/maps", procfs_living_thread(pid));
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    struct mapping mapping;
    uint64_t digest = 0;
    while (file && getline(&line, &room, file) > 0)
        if (procfs_parse_mapping(line, &mapping))
            digest =
                map_pair(map_pair(map_pair(digest, mapping.start), mapping.end), mapping.inode);
    return digest;
}

/* /proc is ahead of the events. An exec renames the process before it maps the new program. */
static bool runs_same_program(const struct polled *process, int32_t pid)
{
    struct proc_thread now;
    return proc_read_thread(pid, pid, &now) && strcmp(now.comm, process->comm) == 0;
}

static void refresh(struct mapping_poll *poll, struct symbols *symbols, int32_t pid,
                    int64_t time_ns)
{
    struct polled *process = map_get(&poll->processes, (uint64_t)pid);
    if (!process ||
        time_ns - process->read_ns <= min64(LONGEST_NS, (time_ns - process->exec_ns) / AGE_SHARE))
        return;
    process->read_ns = units_now_ns();
    uint64_t digest = digest_of(pid);
    if (!digest || digest == process->digest || !runs_same_program(process, pid))
        return;
    symbols_adopt(symbols, pid);
    process->digest = runs_same_program(process, pid) ? digest : 0;
    if (!process->digest)
        symbols_exec(symbols, pid);
}

void mapping_poll_feed(struct mapping_poll *poll, struct symbols *symbols,
                       const struct event *event)
{
    if (event->kind == DEFERRED_DEPARTURE || event->kind == DEFERRED_SLEEPER) {
        const struct departure *departure = deferred_contents(event);
        if (departure->stack.count || departure->site.address)
            refresh(poll, symbols, (int32_t)departure->site.pid, event->time_ns);
    } else if (event->kind == DEFERRED_SAMPLE || event->kind == DEFERRED_STACK) {
        const struct sample *sample = deferred_contents(event);
        refresh(poll, symbols, sample->pid, event->time_ns);
    } else {
        follow_processes(poll, symbols, event);
    }
}

void mapping_poll_free(struct mapping_poll *poll)
{
    map_each (entry, &poll->processes)
        free(entry->pointer);
    map_free(&poll->processes);
}

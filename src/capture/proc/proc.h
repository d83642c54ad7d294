/* The files of /proc and /sys that a live source reads. A task can vanish at any moment, so a
 * file that cannot be read is no error. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "event/event.h"

#define PROC_CGROUPS_BYTES 16384

struct proc_thread {
    char comm[16];
    char state; /* the letter that ps shows */
    bool kernel, has_execed;
    int32_t parent;
    int cpu;
    int64_t user_ns, system_ns;
};

struct proc_cpu {
    int cpu;
    int64_t counters_ns[PROCSTAT_COUNTERS];
};

typedef cpu_set_t cpu_mask[EVENT_MAX_CPUS / CPU_SETSIZE];
typedef VEC(int32_t) id_list;
typedef VEC(struct proc_cpu) proc_cpu_list;

/* The unit of /proc's CPU times, 1/USER_HZ. Not the kernel's tick. */
int64_t proc_tick_ns(void);

/* The first `size` - 1 bytes of a file, terminated. */
bool proc_read(char *text, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

/* Replaces `ids` with the threads of `pid`, or with all processes if that is 0. */
void proc_list(int32_t pid, id_list *ids);

bool proc_parse_thread(const char *stat, struct proc_thread *thread);
bool proc_read_thread(int32_t pid, int32_t tid, struct proc_thread *thread);

/* One line of /proc/stat. False unless it is about a single CPU. */
bool proc_parse_cpu(const char *line, struct proc_cpu *cpu);
/* Replaces `cpus` with those that are online, in order. */
bool proc_read_cpus(proc_cpu_list *cpus);

bool proc_is_online(const proc_cpu_list *online, int cpu);
/* Every one's number is below this. */
int proc_cpu_limit(const proc_cpu_list *online);

/* For a list such as "cpu,cpuacct", which a colon may end. */
bool proc_has_item(const char *list, const char *item);
/* The text of a thread's `cgroup` file. `pid` may be any thread of its process. */
bool proc_read_cgroups(int32_t pid, int32_t tid, char text[PROC_CGROUPS_BYTES]);
/* One line of that. Returns its path, or NULL for a hierarchy that we do not follow. */
const char *proc_parse_cgroup(const char *line, enum cgroup_hierarchy *hierarchy);

/* The CPUs that a thread may use. */
struct proc_affinity {
    char *list;    /* as "0-3,8", for the caller to free; NULL if the thread has gone */
    uint64_t bits; /* one for each, modulo 64 */
    int count;
};

struct proc_affinity proc_affinity(int32_t tid);

/* Copies as much as is there, and may be read; returns how much that is. */
size_t proc_read_memory(int32_t tid, uint64_t address, void *copy, size_t size);

/* The inode of a process's pid namespace, or 0. */
int64_t proc_pid_namespace(int32_t pid);

/* Whether no thread of the process is left. */
bool proc_has_ended(int32_t pid);

/* For events by thread, which take a descriptor for each thread on each CPU. */
void proc_raise_file_limit(void);

#include "capture/proc/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

int64_t proc_tick_ns(void)
{
    return SECOND / sysconf(_SC_CLK_TCK);
}

bool proc_read(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof(path), path_format, args);
    va_end(args);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

void proc_list(int32_t pid, id_list *ids)
{
    char path[32] = "/proc";
    if (pid)
        snprintf(path, sizeof(path), "/proc/%d/task", pid);
    ids->count = 0;
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        int64_t id = 0;
        if (units_parse_integer(entry->d_name, INT32_MAX, &id))
            vec_push(ids, (int32_t)id);
    }
    closedir(directory);
}

/* Reads up to `count` numbers that are separated by spaces, and returns how many there were. */
static size_t parse_numbers(const char *text, int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        numbers[i] = strtoll(text, &end, 10);
        if (end == text)
            return i;
        text = end;
    }
    return count;
}

/* Held to what an event can carry. */
static int64_t ticks_ns(int64_t ticks)
{
    int64_t tick_ns = proc_tick_ns();
    return max64(0, min64(ticks, MARK_MOST_VALUE / tick_ns)) * tick_ns;
}

bool proc_parse_thread(const char *stat, struct proc_thread *thread)
{
    /* The numbers of the fields in proc(5). The name may hold anything, brackets included. */
    enum { PPID = 4, FLAGS = 9, UTIME = 14, STIME = 15, PROCESSOR = 39 };
    int64_t field[PROCESSOR + 1];
    const char *open = strchr(stat, '(');
    const char *close = strrchr(stat, ')');
    if (!open || !close || close < open || strlen(close) < 4 ||
        parse_numbers(close + 3, field + PPID, PROCESSOR + 1 - PPID) != PROCESSOR + 1 - PPID)
        return false;

    *thread = (struct proc_thread){
        .state = close[2],
        .kernel = field[FLAGS] & PF_KTHREAD,
        .has_execed = !(field[FLAGS] & PF_FORKNOEXEC),
        .parent = (int32_t)field[PPID],
        .cpu = (int)field[PROCESSOR],
        .user_ns = ticks_ns(field[UTIME]),
        .system_ns = ticks_ns(field[STIME]),
    };
    snprintf(thread->comm, sizeof(thread->comm), "%.*s", (int)(close - open - 1), open + 1);
    /* /proc adds the workqueue that a worker happened to serve last; tracepoints do not. */
    if (thread->kernel && after_prefix(thread->comm, "kworker/") &&
        !after_prefix(thread->comm, "kworker/R-"))
        thread->comm[strcspn(thread->comm, "-+")] = '\0';
    return true;
}

bool proc_read_thread(int32_t pid, int32_t tid, struct proc_thread *thread)
{
    char text[1024];
    return proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) &&
           proc_parse_thread(text, thread);
}

bool proc_parse_cpu(const char *line, struct proc_cpu *cpu)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };
    int64_t column[COLUMNS];
    int64_t id = 0;
    const char *rest = after_prefix(line, "cpu");
    rest = rest ? units_parse_integer(rest, EVENT_MAX_CPUS - 1, &id) : NULL;
    if (!rest || parse_numbers(rest, column, COLUMNS) != COLUMNS)
        return false;

    *cpu = (struct proc_cpu){
        .cpu = (int)id,
        .counters_ns =
            {
                [COUNTER_USER] = ticks_ns(column[USER]) + ticks_ns(column[NICE]),
                [COUNTER_SYSTEM] = ticks_ns(column[SYSTEM]),
                [COUNTER_IRQ] = ticks_ns(column[IRQ]),
                [COUNTER_SOFTIRQ] = ticks_ns(column[SOFTIRQ]),
                [COUNTER_IDLE] = ticks_ns(column[IDLE]),
                [COUNTER_IOWAIT] = ticks_ns(column[IOWAIT]),
                [COUNTER_STEAL] = ticks_ns(column[STEAL]),
            },
    };
    return true;
}

bool proc_read_cpus(proc_cpu_list *cpus)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
    char line[512];
    cpus->count = 0;
    while (file && fgets(line, sizeof(line), file) && after_prefix(line, "cpu")) {
        struct proc_cpu cpu;
        if (proc_parse_cpu(line, &cpu))
            vec_push(cpus, cpu);
    }
    return cpus->count > 0;
}

bool proc_has_item(const char *list, const char *item)
{
    for (const char *at = list;; at++) {
        const char *rest = after_prefix(at, item);
        if (rest && strchr(",:", *rest))
            return true;
        at += strcspn(at, ",:");
        if (*at != ',')
            return false;
    }
}

const char *proc_parse_cgroup(const char *line, enum cgroup_hierarchy *hierarchy)
{
    const char *controllers = strchr(line, ':');
    const char *path = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!path)
        return NULL;
    *hierarchy = path == controllers + 1 ? CGROUP_UNIFIED : CGROUP_V1_CPU;
    return *hierarchy == CGROUP_UNIFIED || proc_has_item(controllers + 1, "cpu") ? path + 1 : NULL;
}

bool proc_read_cgroups(int32_t pid, int32_t tid, char text[PROC_CGROUPS_BYTES])
{
    return proc_read(text, PROC_CGROUPS_BYTES, "/proc/%d/task/%d/cgroup", pid, tid);
}

struct proc_affinity proc_affinity(int32_t tid)
{
    cpu_mask set;
    struct proc_affinity found = {0};
    if (sched_getaffinity(tid, sizeof(set), set) == 0)
        found.count = CPU_COUNT_S(sizeof(set), set);
    for (int cpu = 0, left = found.count; left; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof(set), set))
            continue;
        found.bits |= UINT64_C(1) << cpu % 64;
        left--;
        if (cpu == 0 || !CPU_ISSET_S(cpu - 1, sizeof(set), set))
            memory_append(&found.list, "%s%d", found.list ? "," : "", cpu);
        else if (!CPU_ISSET_S(cpu + 1, sizeof(set), set))
            memory_append(&found.list, "-%d", cpu);
    }
    return found;
}

/* A file server that is stuck must not be asked. */
size_t proc_read_memory(int32_t tid, uint64_t address, void *copy, size_t size)
{
    struct iovec theirs = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    return (size_t)max64(0, process_vm_readv(tid, &(struct iovec){copy, size}, 1, &theirs, 1, 0));
}

bool proc_has_ended(int32_t pid)
{
    struct proc_thread leader;
    if (!proc_read_thread(pid, pid, &leader))
        return true;
    id_list tids = {0};
    proc_list(pid, &tids);
    bool has_ended = tids.count <= 1 && strchr("ZX", leader.state);
    vec_free(&tids);
    return has_ended;
}

void proc_raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int64_t proc_pid_namespace(int32_t pid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
    return stat(path, &status) == 0 ? (int64_t)status.st_ino : 0;
}

static int compare_cpu(const void *key, const void *item)
{
    return compare64(*(const int *)key, ((const struct proc_cpu *)item)->cpu);
}

bool proc_is_online(const proc_cpu_list *online, int cpu)
{
    return online->count &&
           bsearch(&cpu, online->items, online->count, sizeof(*online->items), compare_cpu);
}

int proc_cpu_limit(const proc_cpu_list *online)
{
    return online->count ? online->items[online->count - 1].cpu + 1 : 0;
}

#include "capture/prerequisite.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/bpf/bpf_ring.h"
#include "capture/proc/proc.h"

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, data) == 0 &&
           (data[CAP_TO_INDEX(capability)].effective & 1U << capability % 32);
}

/* Until commit 97306be45fbe (5.11). libbpf lifts the limit if it may. */
static bool bpf_has_memory_limit(void)
{
    struct utsname names;
    struct rlimit limit;
    return uname(&names) == 0 && strverscmp(names.release, "5.11") < 0 &&
           getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
           (limit.rlim_cur != RLIM_INFINITY || has_capability(CAP_SYS_RESOURCE));
}

char *prerequisite_grant(const char *capabilities)
{
    const char *more = bpf_has_memory_limit() ? ",cap_sys_resource" : "";
    if (geteuid() == 0)
        return memory_printf(
            "start the container or service with %s%s, as `docker run --cap-add` does",
            capabilities, more);
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *quoted = quote_for_shell(path ? path : "cpuwhy");
    return memory_printf("run it with sudo, or once: sudo setcap %s%s+ep %s", capabilities, more,
                         quoted);
}

bool prerequisite_check_locked_memory(struct error *error)
{
    if (errno != EPERM || !bpf_has_memory_limit() || has_capability(CAP_SYS_RESOURCE))
        return true;
    AUTO_FREE char *remedy = prerequisite_grant(USEFUL_CAPABILITIES);
    return error_set(
        error, "this kernel counts BPF's memory against `ulimit -l`, which is too low; %s", remedy);
}

/* Data that is the CPUs' own comes first, and can be at 0. */
bool prerequisite_check_kernel_names(struct error *error)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024] = "", setting[16] = "";
    while (file && fgets(line, sizeof(line), file) && !strstr(line, " T "))
        continue;
    if (strtoull(line, NULL, 16))
        return true;
    proc_read(setting, sizeof(setting), "/proc/sys/kernel/kptr_restrict");
    AUTO_FREE char *grant = prerequisite_grant(USEFUL_CAPABILITIES);
    return error_set(
        error, "/proc/kallsyms gives no addresses, so the kernel's functions have no names; %s",
        !file ? "boot a kernel built with CONFIG_KALLSYMS=y, and do not hide that file"
        : setting[0] == '2' ? "that takes root, and `sysctl kernel.kptr_restrict=1`"
                            : grant);
}

bool prerequisite_check_program_names(struct error *error)
{
    return has_capability(CAP_SYS_PTRACE) ||
           error_set(error,
                     "other users' programs cannot be read, so their functions have no names; %s",
                     geteuid() ? "run it with sudo"
                               : "start the container or service with cap_sys_ptrace");
}

static bool is_filtered(void)
{
    char status[4096];
    return proc_read(status, sizeof(status), "/proc/self/status") && strstr(status, "Seccomp:\t2");
}

bool prerequisite_check_proc(size_t online_cpus, struct error *error)
{
    char self[32] = "";
    int64_t pid = 0;
    if (!online_cpus)
        return error_set(error, "cannot read /proc/stat; mount /proc");
    if (readlink("/proc/self", self, sizeof(self) - 1) > 0)
        units_parse_integer(self, INT32_MAX, &pid);
    return pid == getpid() || error_set(error, "/proc is that of another pid namespace; mount this "
                                               "one's, as `unshare --mount-proc` does");
}

bool prerequisite_check_privilege(struct error *error)
{
    if (has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return true;
    AUTO_FREE char *remedy = prerequisite_grant("cap_bpf,cap_perfmon");
    return error_set(error, "BPF needs root, or CAP_BPF and CAP_PERFMON; %s", remedy);
}

bool prerequisite_check_btf(struct error *error)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0 ||
           error_set(error, "this kernel has no /sys/kernel/btf/vmlinux; boot one built with "
                            "CONFIG_DEBUG_INFO_BTF=y");
}

bool prerequisite_check_bpf(struct error *error)
{
    int fd = bpf_ring_create_map((size_t)sysconf(_SC_PAGESIZE));
    int cause = errno;
    if (fd >= 0)
        return close(fd) == 0;
    if (cause == EINVAL)
        return error_set(error, "this kernel has no BPF ring buffers; boot Linux 5.10 or later");
    if (is_filtered())
        return error_set(
            error, "a seccomp filter denies bpf(); allow it, as Docker's does with --cap-add BPF");
    if (cause == ENOSYS)
        return error_set(error, "this kernel has no bpf() system call; boot one built with "
                                "CONFIG_BPF_SYSCALL=y and CONFIG_BPF_EVENTS=y");
    return error_set(
        error,
        "bpf() is denied; the capabilities must be the host's, and not those of a user namespace");
}

static int open_counter(const struct perf_features *features, int cpu)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = cpu < 0};
    return perf_features_open(features, attribute, cpu < 0 ? 0 : -1, cpu);
}

/* Above 2, Debian's and Ubuntu's kernels deny every event to all but CAP_SYS_ADMIN. Others take
 * such a level for 2, so the least event is tried. */
static bool denies_every_event(int64_t paranoid)
{
    int fd = open_counter(&(struct perf_features){0}, -1);
    if (fd >= 0)
        close(fd);
    return fd < 0 && paranoid > 2;
}

static bool lacks_privilege(const char *action, enum perf_scope scope, struct error *error)
{
    char paranoid[16] = "unknown";
    int64_t level = 2;
    proc_read(paranoid, sizeof(paranoid), "/proc/sys/kernel/perf_event_paranoid");
    paranoid[strcspn(paranoid, "\n")] = '\0';
    units_parse_integer(paranoid, INT32_MAX, &level);

    bool is_shut = denies_every_event(level);
    AUTO_FREE char *needs = NULL;
    if (is_shut)
        memory_append(&needs, "`sysctl kernel.perf_event_paranoid=2`");
    if (scope != PERF_OF_THREADS && !has_capability(CAP_PERFMON))
        memory_append(&needs, "%sCAP_PERFMON", needs ? " with " : "");
    if (!needs || has_capability(CAP_SYS_ADMIN))
        return error_set(
            error,
            "this user may not %s, and kernel.perf_event_paranoid is not why; look for "
            "a security module, a user namespace, or a low `ulimit -l`",
            action);
    return error_set(
        error,
        "kernel.perf_event_paranoid is %s, so this user may not %s; that takes root%s, "
        "or %s%s",
        paranoid, action, is_shut ? "'s CAP_SYS_ADMIN" : "", needs,
        scope == PERF_OF_TRACEPOINTS ? " and a readable tracefs" : "");
}

/* The kernel's own checks give EACCES, where a filter usually gives EPERM or ENOSYS. */
bool prerequisite_perf_denied(const char *action, enum perf_scope scope, struct error *error)
{
    int cause = errno;
    if ((cause == EPERM || cause == ENOSYS) && is_filtered())
        return error_set(error, "a seccomp filter denies perf_event_open(); allow it, as Docker's "
                                "does with --cap-add PERFMON");
    if (cause == ENOSYS)
        return error_set(
            error,
            "this kernel has no perf_event_open(); boot one built with CONFIG_PERF_EVENTS=y");
    if (cause == EMFILE)
        return error_set(
            error,
            "it takes a file for each %s on each CPU, and there are too many; raise `ulimit -Hn`",
            scope == PERF_OF_THREADS ? "thread" : "event");
    if (cause != EACCES && cause != EPERM)
        return error_set(error, "cannot %s: %s; `cpuwhy doctor` shows what this kernel allows",
                         action, strerror(cause));
    return lacks_privilege(action, scope, error);
}

bool prerequisite_check_perf(const struct feed *feed, enum perf_scope scope, int cpu,
                             struct error *error)
{
    static const char *const actions[] = {[PERF_OF_THREADS] = "follow a thread",
                                          [PERF_OF_CPUS] =
                                              "sample every CPU, or follow what programs load",
                                          [PERF_OF_TRACEPOINTS] = "trace a CPU"};
    int fd = open_counter(&feed->perf, cpu);
    return fd >= 0 ? close(fd) == 0 : prerequisite_perf_denied(actions[scope], scope, error);
}

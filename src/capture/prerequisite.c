#include "capture/prerequisite.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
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

char *prerequisite_grant(const char *capabilities)
{
    if (geteuid() == 0)
        return memory_printf(
            "start the container or service with %s, as `docker run --cap-add` does", capabilities);
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *quoted = quote_for_shell(path ? path : "cpuwhy");
    return memory_printf("run it with sudo, or once: sudo setcap %s+ep %s", capabilities, quoted);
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

/* The kernel's own checks give EACCES, where a filter usually gives EPERM or ENOSYS. */
bool prerequisite_perf_denied(const char *action, bool is_cpu_wide, struct error *error)
{
    int cause = errno;
    char paranoid[16] = "unknown";
    proc_read(paranoid, sizeof(paranoid), "/proc/sys/kernel/perf_event_paranoid");
    paranoid[strcspn(paranoid, "\n")] = '\0';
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
            is_cpu_wide ? "tracepoint" : "thread");
    if (cause != EACCES && cause != EPERM)
        return error_set(error, "cannot %s: %s; `cpuwhy doctor` shows what this kernel allows",
                         action, strerror(cause));
    if (is_cpu_wide)
        return error_set(error,
                         "kernel.perf_event_paranoid is %s, so this user may not %s; that takes "
                         "root, or CAP_PERFMON and a readable tracefs",
                         paranoid, action);
    return error_set(error,
                     "kernel.perf_event_paranoid is %s, so this user may not %s; set it to 2",
                     paranoid, action);
}

bool prerequisite_check_perf(const struct feed *feed, int cpu, struct error *error)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = cpu < 0};
    int fd = perf_features_open(&feed->perf, attribute, cpu < 0 ? 0 : -1, cpu);
    return fd >= 0 ? close(fd) == 0
                   : prerequisite_perf_denied(cpu < 0 ? "follow a thread" : "trace a CPU", cpu >= 0,
                                              error);
}

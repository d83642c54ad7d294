#include "capture/prerequisite.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/util.h"
#include "capture/bpf_ring.h"
#include "capture/proc.h"

/* PROC_PID_INIT_INO in the kernel. */
#define HOST_PID_NAMESPACE 0xeffffffc

static struct prerequisite met(const char *name, const char *detail)
{
    return (struct prerequisite){.name = name, .met = true, .detail = detail};
}

static struct prerequisite unmet(const char *name, const char *detail, const char *remedy)
{
    struct prerequisite result = {.name = name, .detail = detail};
    snprintf(result.remedy, sizeof(result.remedy), "%s", remedy);
    return result;
}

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

static struct prerequisite check_privilege(void)
{
    if (has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return met("privilege", "this user may trace the kernel");
    AUTO_FREE char *remedy = prerequisite_grant("cap_bpf,cap_perfmon");
    return unmet("privilege", "live tracing needs root, or CAP_BPF and CAP_PERFMON", remedy);
}

static struct prerequisite check_btf(void)
{
    if (access("/sys/kernel/btf/vmlinux", R_OK) == 0)
        return met("btf", "the kernel describes its types in /sys/kernel/btf/vmlinux");
    return unmet("btf", "this kernel has no /sys/kernel/btf/vmlinux",
                 "boot one built with CONFIG_DEBUG_INFO_BTF=y, or record with ftrace as cpuwhy(1) "
                 "shows and read that with -i");
}

static struct prerequisite check_bpf(bool privileged)
{
    int fd = bpf_ring_create_map((size_t)sysconf(_SC_PAGESIZE));
    if (fd >= 0) {
        close(fd);
        return met("bpf", "the kernel makes BPF ring buffers");
    }
    if (errno == ENOSYS)
        return unmet("bpf", "this kernel has no bpf() system call",
                     "boot one built with CONFIG_BPF_SYSCALL=y and CONFIG_BPF_EVENTS=y");
    if (errno == EINVAL)
        return unmet("bpf", "this kernel has no BPF ring buffers", "boot Linux 5.10 or later");
    if (!privileged)
        return unmet("bpf", "the kernel does not let this user call bpf()",
                     "get the privilege above");
    return unmet("bpf", "bpf() is denied in spite of the privilege",
                 "run it on the host, outside any seccomp filter or user namespace");
}

static struct prerequisite check_pid_namespace(void)
{
    int64_t inode = proc_pid_namespace("self");
    if (inode == 0 || inode == HOST_PID_NAMESPACE)
        return met("pid-namespace", "process ids here are the kernel's own");
    return unmet(
        "pid-namespace", "process ids in this pid namespace are not those that the kernel traces",
        "run it on the host, or share the host's namespace, as in `docker run --pid=host`");
}

void prerequisite_list(struct prerequisite list[PREREQUISITES])
{
    list[0] = check_privilege();
    list[1] = check_btf();
    list[2] = check_bpf(list[0].met);
    list[3] = check_pid_namespace();
}

bool prerequisite_check_all(struct error *error)
{
    struct prerequisite list[PREREQUISITES];
    prerequisite_list(list);
    for (size_t i = 0; i < PREREQUISITES; i++)
        if (!list[i].met)
            return error_set(error, "%s; %s", list[i].detail, list[i].remedy);
    return true;
}

/* Preloaded, this refuses what Linux 3.4 lacks: bpf(), and perf's later features. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGUMENTS 6

static bool is_too_new(const struct perf_event_attr *attribute)
{
    return attribute->use_clockid || attribute->context_switch || attribute->mmap2 ||
           attribute->comm_exec || attribute->exclude_callchain_kernel ||
           attribute->exclude_callchain_user || attribute->build_id ||
           attribute->sample_max_stack || attribute->sample_type >= PERF_SAMPLE_REGS_USER ||
           attribute->read_format > (PERF_FORMAT_GROUP << 1) - 1 ||
           (attribute->type == PERF_TYPE_SOFTWARE && attribute->config >= PERF_COUNT_SW_DUMMY);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those of glibc are reserved
__attribute__((visibility("default"))) long syscall(long number, ...)
{
    void *words[ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (number == SYS_bpf || (number == SYS_perf_event_open && is_too_new(words[0]))) {
        errno = number == SYS_bpf ? ENOSYS : EINVAL;
        return -1;
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

#include "capture/proc/hypervisor.h"

#ifdef __x86_64__

#include <cpuid.h>

#define CPUID_FEATURES 1
#define ECX_HYPERVISOR (1U << 31)

bool hypervisor_is_present(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(CPUID_FEATURES, &eax, &ebx, &ecx, &edx) && (ecx & ECX_HYPERVISOR);
}

#else

#include "base/util.h"
#include "capture/proc/proc.h"

static bool says(const char *path, const char *word)
{
    char text[256];
    return proc_read(text, sizeof(text), "%s", path) && strstr(text, word);
}

/* No instruction tells, so this goes by the firmware's description of the machine. */
bool hypervisor_is_present(void)
{
    const char *vendor = "/sys/class/dmi/id/sys_vendor",
               *product = "/sys/class/dmi/id/product_name";
    return says("/proc/device-tree/compatible", "dummy-virt") ||
           says("/sys/hypervisor/type", "xen") || says(vendor, "QEMU") || says(vendor, "VMware") ||
           says(product, "Virtual") || says(product, "Compute Engine") ||
           (says(vendor, "Amazon EC2") && !says(product, "metal"));
}

#endif

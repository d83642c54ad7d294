#include "capture/profiler/chain_output.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/bpf/bpf_record.h"

int chain_output_open(struct chain_hook hook, const struct perf_features *features,
                      const struct perf_ring *ring, int cpu)
{
    struct perf_event_attr attribute = {.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_BPF_OUTPUT,
                                        .sample_period = 1,
                                        .sample_type = PERF_SAMPLE_RAW,
                                        .disabled = 1};
    int fd = perf_features_open(features, attribute, -1, cpu);
    if (fd < 0 ||
        (perf_ring_enable(ring, fd) && bpf_map_update_elem(hook.outputs, &cpu, &fd, BPF_ANY) == 0 &&
         ioctl(ring->fd, PERF_EVENT_IOC_SET_BPF, hook.program) == 0))
        return fd;
    close(fd);
    return -1;
}

bool chain_output_decode(struct cursor body, int32_t *tid, struct cursor *chain)
{
    uint64_t size = cursor_fixed(&body, 4);
    if (cursor_fixed(&body, 8) != CHAIN_SIGNATURE || size < sizeof(struct record) + CHAIN_BYTES(0))
        return false;
    *tid = (int32_t)(cursor_fixed(&body, 4) & RECORD_ID_MASK);
    cursor_take(&body, 4);
    struct cursor head = body;
    cursor_take_array(&body, CHAIN_BYTES(cursor_fixed(&head, 4)), 1, chain);
    return true;
}

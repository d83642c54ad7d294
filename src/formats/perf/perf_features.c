#include "formats/perf/perf_features.h"

#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_command.h"

/* In the misc of a build id's record. */
#define MISC_BUILD_ID_SIZE (1U << 15)

void perf_features_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body)
{
    cursor_take(&body, 4); /* the pid of a guest */
    const uint8_t *data = cursor_take(&body, BUILD_ID_BYTES + 4);
    if (body.failed || !data)
        return;
    struct build_id id =
        build_id_from(data, misc & MISC_BUILD_ID_SIZE ? data[BUILD_ID_BYTES] : BUILD_ID_BYTES);
    const char *path = strpool_add(&header->source->strings, (const char *)body.at, body.left);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_USER) {
        struct map_entry *entry = map_put(&header->build_ids, (uintptr_t)path);
        if (!entry->pointer)
            entry->pointer = NEW(struct build_id);
        *(struct build_id *)entry->pointer = id;
    } else if (mode == PERF_RECORD_MISC_KERNEL &&
               (after_prefix(path, "[kernel.kallsyms]") || strstr(basename(path), "vmlinux"))) {
        header->kernel_build_id = id;
    }
}

/* The section is a run of the records that pipe mode has. */
static void add_build_ids(struct perf_header *header, struct cursor records)
{
    while (cursor_take(&records, 4) && !records.failed) {
        uint16_t misc = (uint16_t)cursor_fixed(&records, 2);
        uint64_t size = cursor_fixed(&records, 2) - 8;
        const uint8_t *body = cursor_take(&records, size);
        if (!records.failed)
            perf_features_add_build_id(
                header, misc,
                (struct cursor){body, (size_t)size, .big_endian = header->big_endian});
    }
}

static void add_text(struct perf_header *header, struct cursor *data, perf_texts *to)
{
    uint64_t size = cursor_fixed(data, 4);
    const uint8_t *text = cursor_take(data, size);
    if (text && !data->failed)
        vec_push(to, strpool_add(&header->source->strings, (const char *)text, (size_t)size));
}

static void add_command(struct perf_header *header, struct cursor data)
{
    header->command.count = 0;
    for (uint64_t count = cursor_fixed(&data, 4); count && !data.failed; count--)
        add_text(header, &data, &header->command);
    vec_each (word, &header->command)
        header->has_unordered_cpus |= strcmp(*word, "--per-thread") == 0;
}

static void add_names(struct perf_header *header, struct cursor data)
{
    uint64_t count = cursor_fixed(&data, 4);
    uint64_t attribute_bytes = cursor_fixed(&data, 4);
    for (header->names.count = 0; count && !data.failed; count--) {
        cursor_take(&data, attribute_bytes);
        uint64_t ids = cursor_fixed(&data, 4);
        add_text(header, &data, &header->names);
        cursor_take(&data, 8 * ids);
    }
}

void perf_features_add(struct perf_header *header, uint64_t feature, struct cursor data)
{
    struct source_info *info = &header->source->info;
    const char **text = feature == FEATURE_HOSTNAME    ? &info->hostname
                        : feature == FEATURE_OSRELEASE ? &info->kernel
                        : feature == FEATURE_ARCH      ? &info->arch
                                                       : NULL;
    if (text && cursor_take(&data, 4))
        *text = strpool_add(&header->source->strings, (const char *)data.at, data.left);
    if (feature == FEATURE_BUILD_ID)
        add_build_ids(header, data);
    if (feature == FEATURE_NRCPUS)
        info->cpu_count = (int64_t)cursor_fixed(&data, 4);
    if (feature == FEATURE_CMDLINE)
        add_command(header, data);
    if (feature == FEATURE_EVENT_DESC)
        add_names(header, data);
    if (feature == FEATURE_SAMPLE_TIME) {
        header->first_sample_ns = (int64_t)(cursor_fixed(&data, 8) % EVENT_MAX_TIME_NS);
        header->last_sample_ns = (int64_t)(cursor_fixed(&data, 8) % EVENT_MAX_TIME_NS);
    }
}

struct perf_home *perf_features_home(struct perf_header *header, uint64_t id)
{
    struct map_entry *entry = map_put(&header->homes, id);
    if (!entry->pointer)
        entry->pointer = NEW(struct perf_home);
    return entry->pointer;
}

void perf_features_add_id_index(struct perf_header *header, struct cursor body)
{
    for (uint64_t count = cursor_fixed(&body, 8); count; count--) {
        uint64_t id = cursor_fixed(&body, 8);
        cursor_take(&body, 8); /* the number of its ring */
        int64_t cpu = (int32_t)cursor_fixed(&body, 8);
        int32_t tid = (int32_t)cursor_fixed(&body, 8);
        if (body.failed)
            return;
        header->has_task_events |= tid != -1;
        header->has_unordered_cpus |= cpu == -1;
        if (cpu >= 0 && cpu < EVENT_MAX_CPUS && map_find(&header->layout_numbers, id)) {
            *perf_features_home(header, id) = (struct perf_home){cpu, PERF_SURE_LEAD};
            map_put(&header->ring_cpus, (uint64_t)cpu);
        }
    }
}

static void find_twins(struct perf_header *header)
{
    struct map counts = {0};
    vec_each (layout, &header->layouts)
        map_put(&counts, layout->config)->number += layout->is_tracepoint;
    vec_each (layout, &header->layouts) {
        layout->has_twin = layout->is_tracepoint && map_find(&counts, layout->config)->number > 1;
        layout->is_plain &= !layout->has_twin;
    }
    map_free(&counts);
}

void perf_features_set_tracing(struct perf_header *header, struct tracing_data *tracing)
{
    header->tracing = tracing;
    memset(header->recent_ids, 0, sizeof(header->recent_ids));
    vec_each (layout, &header->layouts) {
        layout->format = tracing_data_format(header->tracing, layout->config);
        layout->is_other = layout->format && tracing_format_is_other(layout->format);
    }
    find_twins(header);
}

/* Each try takes a process, so a file gets only one. */
void perf_features_add_tracing(struct perf_header *header, uint64_t offset, struct cursor data)
{
    if (header->tracing_offset)
        return;
    header->tracing_offset = offset;
    perf_features_set_tracing(header, tracing_data_parse(data, &header->source->strings));
}

bool perf_features_has_misnamed_format(const struct perf_header *header)
{
    for (size_t i = 0; header->names.count == header->layouts.count && i < header->names.count;
         i++) {
        const struct perf_layout *layout = &header->layouts.items[i];
        const char *colon = strchr(header->names.items[i], ':');
        const char *name = colon && layout->format ? tracing_format_name(layout->format) : NULL;
        /* A name that the user gave has some other length. */
        if (name && strcspn(colon + 1, ":/") == strlen(name) && !after_prefix(colon + 1, name))
            return true;
    }
    return false;
}

bool perf_features_traces_all(const struct perf_header *header)
{
    bool has_runtime = false;
    vec_each (name, &header->names)
        has_runtime |= strcmp(*name, "sched:sched_stat_runtime") == 0;
    return has_runtime && header->ring_cpus.count && !header->has_task_events &&
           !header->has_unordered_cpus && !perf_command_narrows(header) &&
           tracing_data_has(header->tracing, TRACEPOINT_SWITCH, 0) &&
           (tracing_data_has(header->tracing, TRACEPOINT_WAKING, 0) ||
            tracing_data_has(header->tracing, TRACEPOINT_WAKEUP, 0));
}

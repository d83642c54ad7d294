#include "formats/recording/recording_info.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

#define TEXT(key, member) \
    { \
        key, offsetof(struct source_info, member), true \
    }
#define NUMBER(member) \
    { \
#member, offsetof(struct source_info, member), false \
    }

static const struct key {
    const char *name;
    size_t offset;
    bool is_text;
} keys[] = {
    TEXT("backend", backend),
    TEXT("hostname", hostname),
    TEXT("kernel", kernel),
    TEXT("arch", arch),
    TEXT("program", program),
    TEXT("scope_pids", scope.pids),
    TEXT("scope_trees", scope.trees),
    TEXT("scope_tids", scope.tids),
    TEXT("scope_cgroups", scope.cgroups),
    TEXT("scope_cpus", scope.cpus),

    NUMBER(strict),
    NUMBER(per_task),
    NUMBER(is_guest),
    NUMBER(tick_ns),
    NUMBER(realtime_offset_ns),
    NUMBER(cost_ns),
    NUMBER(part_offset_ns),
    NUMBER(cpu_count),
    NUMBER(program_pid),
    NUMBER(program_exit_code),
    NUMBER(program_signal),
    NUMBER(program_stopped),
};

static void put_entry(bytes *out, char *entry)
{
    bytes_put(out, entry, strlen(entry) + 1);
    free(entry);
}

void recording_info_put(bytes *out, const struct source_info *info)
{
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const void *member = (const char *)info + key->offset;
        if (key->is_text && *(const char *const *)member)
            put_entry(out, memory_printf("%s=%s", key->name, *(const char *const *)member));
        else if (!key->is_text && *(const int64_t *)member != NO_VALUE)
            put_entry(out, memory_printf("%s=%" PRId64, key->name, *(const int64_t *)member));
    }
    for (unsigned bit = 0; bit < CAPABILITY_COUNT; bit++)
        if (info->sees & 1U << bit)
            put_entry(out, memory_printf("sees=%s", source_capability_name(bit)));
    for (size_t i = 0; i < info->sampled_count; i++) {
        const struct sampled_event *event = &info->sampled[i];
        put_entry(out, memory_printf("sampled=%zu %u %u %" PRId64 " %s", i, event->kind,
                                     event->traits, event->interval, event->name));
    }
    if (info->scope.everything)
        put_entry(out, memory_printf("scope_everything=1"));
    if (info->truncated)
        put_entry(out, memory_printf("truncated=1"));
}

static void read_sampled(const char *text, struct source *source)
{
    enum { INDEX, KIND, TRAITS, INTERVAL, NUMBERS };
    int64_t numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++) {
        text = units_parse_integer(text, i == INTERVAL ? MARK_MOST_VALUE : INT32_MAX, &numbers[i]);
        if (!text || *text++ != ' ')
            return;
    }
    if ((size_t)numbers[INDEX] == source->info.sampled_count)
        source_add_sampled(source, &(struct sampled_event){strpool_add_text(&source->strings, text),
                                                           numbers[INTERVAL],
                                                           (enum sampled_kind)numbers[KIND],
                                                           (unsigned)numbers[TRAITS]});
}

static void read_entry(const char *entry, struct source *source)
{
    if (after_prefix(entry, "sampled="))
        read_sampled(strchr(entry, '=') + 1, source);
    const char *capability = after_prefix(entry, "sees=");
    for (unsigned bit = 0; capability && bit < CAPABILITY_COUNT; bit++)
        if (strcmp(capability, source_capability_name(bit)) == 0)
            source->info.sees |= 1U << bit;
    source->info.truncated |= strcmp(entry, "truncated=1") == 0;
    source->info.scope.everything |= strcmp(entry, "scope_everything=1") == 0;

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const char *rest = after_prefix(entry, key->name);
        if (!rest || *rest != '=')
            continue;
        void *member = (char *)&source->info + key->offset;
        if (key->is_text)
            *(const char **)member = strpool_add_text(&source->strings, rest + 1);
        else
            *(int64_t *)member =
                max64(-EVENT_MAX_TIME_NS, min64(EVENT_MAX_TIME_NS, strtoll(rest + 1, NULL, 10)));
    }
}

void recording_info_read(const bytes *payload, struct source *source)
{
    struct cursor cursor = {.at = payload->items, .left = payload->count};
    while (cursor.left) {
        const char *entry = (const char *)cursor.at;
        if (!cursor_take(&cursor, strnlen(entry, cursor.left) + 1))
            return;
        read_entry(entry, source);
    }
}

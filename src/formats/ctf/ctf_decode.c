#include "formats/ctf/ctf_decode.h"

#include <inttypes.h>

#include "base/memory.h"
#include "tracepoint/task_state.h"

#define NO_MEMBER UINT64_MAX
/* LTTng gives priorities less the kernel's MAX_RT_PRIO. */
#define LTTNG_PRIORITY_BASE 100

/* Of lttng-statedump-impl.c. */
enum { DUMPED_EXIT = 3, DUMPED_ZOMBIE = 4, DUMPED_WAIT = 5, DUMPED_DEAD = 7 };
enum { DUMPED_KERNEL_THREAD = 1 };

struct layout {
    struct tracepoint pattern;
    uint64_t members[ROLES]; /* of the payload */
};

static uint64_t find_member(const bt_field_class *structure, const char *name)
{
    uint64_t count = structure && name ? bt_field_class_structure_get_member_count(structure) : 0;
    for (uint64_t i = 0; i < count; i++)
        if (strcmp(name,
                   bt_field_class_structure_member_get_name(
                       bt_field_class_structure_borrow_member_by_index_const(structure, i))) == 0)
            return i;
    return NO_MEMBER;
}

/* Where the kernel says pid and means a thread, LTTng says tid. */
static uint64_t find_role(const bt_field_class *payload, const char *name)
{
    AUTO_FREE char *respelt = memory_printf("%s", name ? name : "");
    char *pid = strstr(respelt, "pid");
    if (pid)
        *pid = 't';
    uint64_t member = find_member(payload, respelt);
    return member != NO_MEMBER ? member : find_member(payload, name);
}

static const char *kernel_name(const char *name)
{
    if (strchr(name, ':'))
        return strchr(name, ':') + 1;
    if (after_prefix(name, "irq_softirq_"))
        return after_prefix(name, "irq_");
    if (after_prefix(name, "timer_hrtimer_"))
        return after_prefix(name, "timer_");
    return after_prefix(name, "x86_irq_vectors_") ? after_prefix(name, "x86_irq_vectors_") : name;
}

static struct layout *learn_layout(const bt_event_class *class)
{
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    const char *given = bt_event_class_get_name(class);
    const char *name = kernel_name(given ? given : "");
    struct layout *layout = NEW(struct layout);
    tracepoint_classify(&layout->pattern, (struct text){name, strlen(name)},
                        find_member(payload, "vector") != NO_MEMBER);
    if (strcmp(name, "lttng_statedump_process_state") == 0)
        layout->pattern.kind = TRACEPOINT_DUMP;
    if (strcmp(name, "lttng_statedump_end") == 0)
        layout->pattern.kind = TRACEPOINT_DUMP_END;
    for (int role = 0; role < ROLES; role++)
        layout->members[role] = find_role(payload, tracepoint_field(&layout->pattern, role));
    return layout;
}

/* An event that is enabled in two channels is taken from the first. */
static void learn_channel(struct ctf_decoder *decoder, const bt_stream_class *channel,
                          const bt_stream_class *takers[][IRQ_SOFT + 1], struct notes *notes)
{
    for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(channel); i++) {
        const bt_event_class *class = bt_stream_class_borrow_event_class_by_index_const(channel, i);
        struct layout *layout = learn_layout(class);
        struct tracepoint *pattern = &layout->pattern;
        const bt_stream_class **taker = &takers[pattern->kind][pattern->class];
        if (*taker && *taker != channel)
            pattern->kind = TRACEPOINT_OTHER;
        if (pattern->kind != TRACEPOINT_OTHER)
            *taker = channel;
        if (pattern->kind != TRACEPOINT_OTHER && pattern->kind < TRACEPOINT_DUMP &&
            !tracepoint_is_of_timer(pattern))
            map_put(&decoder->channels, (uintptr_t)channel);
        notes->has_switches |= pattern->kind == TRACEPOINT_SWITCH;
        notes->has_exits[pattern->class] |= pattern->kind == TRACEPOINT_IRQ_EXIT;
        map_put(&decoder->layouts, (uintptr_t) class)->pointer = layout;
    }
}

static const char *environment_text(const bt_trace *trace, const char *name)
{
    const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
    return value && bt_value_is_string(value) ? bt_value_string_get(value) : "";
}

static int64_t environment_number(const bt_trace *trace, const char *name)
{
    const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
    return value && bt_value_is_signed_integer(value) ? bt_value_integer_signed_get(value) % 1000
                                                      : 0;
}

/* LTTng has a copy of the tracepoint, which learnt the encoding of Linux 4.14 late. */
static bool guess_raw_states(const struct ctf_decoder *decoder, const bt_trace *trace)
{
    int64_t tracer = RELEASE(environment_number(trace, "tracer_major"),
                             environment_number(trace, "tracer_minor"),
                             environment_number(trace, "tracer_patchlevel"));
    return decoder->is_lttng && decoder->release >= RELEASE(4, 14, 0) &&
           (tracer < RELEASE(2, 9, 15) ||
            (tracer >= RELEASE(2, 10, 0) && tracer < RELEASE(2, 10, 12)));
}

void ctf_decoder_init(struct ctf_decoder *decoder, const bt_trace *trace, struct notes *notes)
{
    decoder->is_lttng = strcmp(environment_text(trace, "tracer_name"), "perf") != 0;
    NOTE(notes->backend, decoder->is_lttng ? "lttng" : "perf");
    NOTE(notes->hostname, "%s", environment_text(trace, decoder->is_lttng ? "hostname" : "host"));
    NOTE(notes->kernel, "%s",
         environment_text(trace, decoder->is_lttng ? "kernel_release" : "release"));
    NOTE(notes->arch, "%s", environment_text(trace, "machine"));
    decoder->release = task_state_release(notes->kernel);
    decoder->has_raw_states = guess_raw_states(decoder, trace);

    const bt_stream_class *takers[TRACEPOINT_KINDS][IRQ_SOFT + 1] = {0};
    const bt_trace_class *class = bt_trace_borrow_class_const(trace);
    for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(class); i++)
        learn_channel(decoder, bt_trace_class_borrow_stream_class_by_index_const(class, i), takers,
                      notes);
}

bool ctf_stream_matters(const struct ctf_decoder *decoder, const bt_stream *stream)
{
    return map_find(&decoder->channels, (uintptr_t)bt_stream_borrow_class_const(stream));
}

static int64_t number_of(const bt_field *field, int64_t otherwise)
{
    bt_field_class_type type = field ? bt_field_get_class_type(field) : BT_FIELD_CLASS_TYPE_STRING;
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
        return bt_field_integer_signed_get_value(field);
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        return (int64_t)bt_field_integer_unsigned_get_value(field);
    return otherwise;
}

static struct text text_of(const bt_field *field, struct text otherwise)
{
    if (!field || bt_field_get_class_type(field) != BT_FIELD_CLASS_TYPE_STRING)
        return otherwise;
    const char *text = bt_field_string_get_value(field);
    return (struct text){text, strlen(text)};
}

static const bt_field *named(const bt_field *structure, const char *name)
{
    return structure ? bt_field_structure_borrow_member_field_by_name_const(structure, name) : NULL;
}

int64_t ctf_number(const bt_field *structure, const char *name, int64_t otherwise)
{
    return number_of(named(structure, name), otherwise);
}

/* -1 if it is none. */
static int32_t as_id(int64_t number)
{
    return number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

static int32_t priority_of(const struct ctf_decoder *decoder, const bt_field *field)
{
    int64_t number = number_of(field, NO_PRIORITY);
    if (number < INT16_MIN || number > INT16_MAX)
        return NO_PRIORITY;
    return (int32_t)number + (decoder->is_lttng ? LTTNG_PRIORITY_BASE : 0);
}

/* There is no print format to give letters, so the two bits that have changed their meaning are
 * named here. Words that only one encoding has correct the guess. */
static struct text state_of(struct ctf_decoder *decoder, int64_t word)
{
    bool is_recent = decoder->release >= RELEASE(4, 14, 0);
    if (word == 0x402 || word == 0x100 || word == 0x10 || word == 0x20)
        decoder->has_raw_states = is_recent && word == 0x402;
    if (word == 0x80 && decoder->has_raw_states)
        return (struct text){"X", 1};
    if (word == 0x40 && decoder->release)
        return (struct text){is_recent ? "P" : "X", 1};
    return (struct text){decoder->state, (size_t)NOTE(decoder->state, "%" PRId64, word)};
}

/* LTTng records the owner only if it was asked to, with `lttng add-context`. */
static void decode_owner(const struct ctf_decoder *decoder, const bt_event *event,
                         const bt_field *const fields[], struct tracepoint *point)
{
    const bt_field *payload = bt_event_borrow_payload_field_const(event);
    const bt_field *context = bt_event_borrow_common_context_field_const(event);
    if (decoder->is_lttng) {
        point->owner.tid = as_id(ctf_number(context, "tid", -1));
        point->owner.comm = text_of(named(context, "procname"), (struct text){0});
        point->pid = as_id(ctf_number(context, "pid", 0));
        return;
    }
    /* perf's own ids are those of its pid namespace, which may not be the kernel's. */
    point->owner.tid = as_id(number_of(fields[OWNER], -1));
    if (ctf_number(payload, "perf_tid", -1) == point->owner.tid)
        point->pid = as_id(ctf_number(payload, "perf_pid", 0));
    point->context = tracepoint_context((uint64_t)number_of(fields[FLAGS], 0));
    point->cpu = as_id(ctf_number(payload, "perf_cpu", point->cpu));
}

static bool decode_dump(const bt_field *payload, struct tracepoint *point)
{
    int64_t status = ctf_number(payload, "status", 0);
    point->task.tid = as_id(ctf_number(payload, "tid", -1));
    point->task.comm = text_of(named(payload, "name"), (struct text){0});
    point->prev.tid = as_id(ctf_number(payload, "ppid", 0));
    point->number = as_id(ctf_number(payload, "pid", 0));
    point->is_kernel = ctf_number(payload, "type", 0) == DUMPED_KERNEL_THREAD;
    point->state = status == DUMPED_WAIT ? (struct text){"S", 1} : (struct text){0};
    if (status == DUMPED_ZOMBIE || status == DUMPED_DEAD)
        point->kind = TRACEPOINT_OTHER;
    return point->task.tid >= 0 && point->prev.tid >= 0 && point->number >= 0;
}

static bool decode_switch(struct ctf_decoder *decoder, const bt_field *const fields[],
                          struct tracepoint *point)
{
    point->prev = (struct named_task){text_of(fields[PREV_COMM], (struct text){0}),
                                      as_id(number_of(fields[PREV_TID], -1)),
                                      priority_of(decoder, fields[PREV_PRIORITY])};
    point->task.priority = priority_of(decoder, fields[TASK_PRIORITY]);
    point->state = state_of(decoder, number_of(fields[STATE], -1));
    return point->prev.tid >= 0 && fields[TASK_TID];
}

bool ctf_decode(struct ctf_decoder *decoder, const bt_event *event, int64_t cpu,
                struct tracepoint *point)
{
    const struct layout *layout =
        map_get(&decoder->layouts, (uintptr_t)bt_event_borrow_class_const(event));
    const bt_field *payload = bt_event_borrow_payload_field_const(event);
    const bt_field *fields[ROLES] = {0};
    for (int role = 0; role < ROLES; role++)
        if (layout->members[role] != NO_MEMBER)
            fields[role] = bt_field_structure_borrow_member_field_by_index_const(
                payload, layout->members[role]);
    *point = layout->pattern;
    point->cpu = as_id(cpu);
    decode_owner(decoder, event, fields, point);
    if (point->kind == TRACEPOINT_OTHER || point->kind == TRACEPOINT_DUMP_END)
        return true;
    if (point->kind == TRACEPOINT_DUMP)
        return decode_dump(payload, point);
    if (tracepoint_is_of_timer(point)) {
        tracepoint_set_timer(point, (uint64_t)number_of(fields[NUMBER], 0),
                             (uint64_t)number_of(fields[TIMER_AT], 0),
                             (uint64_t)number_of(fields[TIMER_LATEST], 0));
        return true;
    }

    bool names_a_task = tracepoint_field(point, TASK_TID);
    point->task.tid = as_id(number_of(fields[TASK_TID], names_a_task ? -1 : 0));
    point->task.comm = text_of(fields[TASK_COMM], point->task.comm);
    point->number = as_id(number_of(fields[NUMBER], -1));
    if (point->kind == TRACEPOINT_FORK && decoder->is_lttng) {
        point->number = as_id(ctf_number(payload, "child_pid", -1));
        point->owner.tid = as_id(ctf_number(payload, "parent_tid", point->owner.tid));
        point->pid = as_id(ctf_number(payload, "parent_pid", point->pid));
    }
    if (point->task.tid < 0)
        return false;
    return point->kind == TRACEPOINT_SWITCH ? decode_switch(decoder, fields, point)
                                            : tracepoint_has_its_number(point);
}

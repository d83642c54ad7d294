#include "tracepoint/tracing_recognise.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/util.h"
#include "tracepoint/tracing_format.h"

#define MOST_FIELDS 8
#define COMMON_BYTES 8
/* Real-time and old kernels have more common fields. */
#define MOST_COMMON_BYTES 16
#define LAST_PID 4194304
#define LAST_CPU 16383
#define LAST_PRIORITY 139
#define LAST_SOFTIRQ 9
/* So that one damaged record does not hide what the rest prove. */
#define MISFITS_IN 16

enum type { COMM, TEXT, OWN_PID, PID, PRIORITY, STATE_WORD, CPU, SUCCESS, IRQ, HANDLED, VECTOR };

/* The ways in which kernels differ. Each tracepoint changed in a release of its own. */
enum variant { DYNAMIC_COMM = 1, HAS_SUCCESS = 2, SHORT_LONG = 4, VARIANTS = 8 };

struct known {
    const char *name;
    int place; /* in its header, from the first of its family here */
    struct {
        enum type type;
        const char *name;
    } fields[MOST_FIELDS];
};

#define WAKE_FIELDS \
    { \
        {COMM, "comm"}, {PID, "pid"}, {PRIORITY, "prio"}, {SUCCESS, "success"}, \
        { \
            CPU, "target_cpu" \
        } \
    }

/* From include/trace/events/sched.h and irq.h. */
static const struct known scheduler[] = {
    {"sched_switch",
     0,
     {{COMM, "prev_comm"},
      {OWN_PID, "prev_pid"},
      {PRIORITY, "prev_prio"},
      {STATE_WORD, "prev_state"},
      {COMM, "next_comm"},
      {PID, "next_pid"},
      {PRIORITY, "next_prio"}}},
    {"sched_waking", -3, WAKE_FIELDS},
    {"sched_wakeup", -2, WAKE_FIELDS},
    {"sched_wakeup_new", -1, WAKE_FIELDS},
    {"sched_migrate_task",
     1,
     {{COMM, "comm"}, {PID, "pid"}, {PRIORITY, "prio"}, {CPU, "orig_cpu"}, {CPU, "dest_cpu"}}},
    {"sched_process_exit", 3, {{COMM, "comm"}, {OWN_PID, "pid"}, {PRIORITY, "prio"}}},
    {"sched_process_fork",
     6,
     {{COMM, "parent_comm"}, {OWN_PID, "parent_pid"}, {COMM, "child_comm"}, {PID, "child_pid"}}},
    {"sched_process_exec", 7, {{TEXT, "filename"}, {OWN_PID, "pid"}, {PID, "old_pid"}}},
};
static const struct known handlers[][2] = {
    {{"irq_handler_entry", 0, {{IRQ, "irq"}, {TEXT, "name"}}},
     {"irq_handler_exit", 1, {{IRQ, "irq"}, {HANDLED, "ret"}}}},
    {{"softirq_entry", 0, {{VECTOR, "vec"}}}, {"softirq_exit", 1, {{VECTOR, "vec"}}}},
};

struct shape {
    const struct known *known; /* NULL if the records have none */
    struct examples *examples;
    struct field fields[MOST_FIELDS];
    uint32_t end;
    bool has_text;
};

struct search {
    struct examples *all;
    size_t count;
    bool big_endian;
    uint32_t common_bytes;
    struct shape switches;
    struct tracing_data *tracing;
};

static struct shape lay_out(const struct search *search, const struct known *known,
                            struct examples *examples, unsigned variant)
{
    struct shape shape = {known, examples, .end = search->common_bytes};
    for (int i = 0; known->fields[i].name; i++) {
        enum type type = known->fields[i].type;
        bool dynamic = type == TEXT || (type == COMM && variant & DYNAMIC_COMM);
        uint32_t size = type == COMM && !dynamic                        ? COMM_BYTES
                        : type == STATE_WORD && !(variant & SHORT_LONG) ? 8
                        : type == SUCCESS && !(variant & HAS_SUCCESS)   ? 0
                                                                        : 4;
        shape.end += size == 8 ? shape.end % 8 : 0;
        shape.fields[i] = (struct field){shape.end, size, dynamic};
        shape.end += size;
        shape.has_text |= dynamic;
    }
    return shape;
}

static int64_t value_at(const struct search *search, const struct example *record,
                        struct field field)
{
    const uint8_t *data = record->data + field.offset;
    return field.size == 8 ? (int64_t)load_fixed(data, 8, search->big_endian)
                           : (int32_t)load_fixed(data, 4, search->big_endian);
}

/* The shape must have it. */
static struct field field_of(const struct shape *shape, const char *name)
{
    int i = 0;
    while (strcmp(shape->known->fields[i].name, name) != 0)
        i++;
    return shape->fields[i];
}

static int64_t value_of(const struct search *search, const struct shape *shape,
                        const struct example *record, const char *name)
{
    return value_at(search, record, field_of(shape, name));
}

static bool field_fits(const struct search *search, const struct shape *shape, int index,
                       const struct example *record)
{
    struct field field = shape->fields[index];
    int64_t value = value_at(search, record, field);
    enum waker_context context = tracepoint_context(record->data[2]);
    if (field.dynamic) {
        size_t start = value & 0xffff, size = value >> 16 & 0xffff;
        return start >= shape->end && size && start + size <= record->size &&
               (start + size > EXAMPLE_BYTES || !record->data[start + size - 1]);
    }
    switch (shape->known->fields[index].type) {
    case OWN_PID:
        return value == value_at(search, record, (struct field){4, 4});
    case PID:
        return value >= 0 && value <= LAST_PID;
    case PRIORITY:
        return value >= -1 && value <= LAST_PRIORITY;
    case STATE_WORD:
        return value >= 0 && value < 1 << STATE_BITS;
    case CPU:
        return value >= 0 && value <= LAST_CPU;
    case SUCCESS:
        return !field.size || value == 1;
    case IRQ:
        return value >= 0; /* a threaded handler's are in no interrupt */
    case HANDLED:
        return value >= 0 && value <= 3;
    case VECTOR:
        return value >= 0 && value <= LAST_SOFTIRQ && context == WAKER_SOFTIRQ;
    default:
        return record->data[field.offset] && memchr(record->data + field.offset, 0, field.size);
    }
}

/* perf pads a record to 4 short of a multiple of 8, and a struct with a long may end in 4 more. */
static bool record_fits(const struct search *search, const struct shape *shape,
                        const struct example *record)
{
    if (record->size < shape->end || (!shape->has_text && record->size > shape->end + 8))
        return false;
    for (int i = 0; shape->known->fields[i].name; i++)
        if (!field_fits(search, shape, i, record))
            return false;
    return true;
}

/* The longest of the variants that its records fit, since a shorter one may be a part of that. */
static struct shape find_shape(const struct search *search, const struct known *known, uint64_t id)
{
    struct shape best = {0};
    struct examples *examples = search->all;
    while (examples < search->all + search->count && examples->id != id)
        examples++;
    for (unsigned variant = 0; examples < search->all + search->count && variant < VARIANTS;
         variant++) {
        struct shape shape = lay_out(search, known, examples, variant);
        size_t misfits = 0;
        vec_each (record, &examples->records)
            misfits += !record_fits(search, &shape, record);
        if (examples->records.count && misfits <= examples->records.count / MISFITS_IN &&
            shape.end > best.end)
            best = shape;
    }
    return best;
}

/* A trace of only some tasks has no chain, but there the idle task's name proves its id. */
static bool has_next_pids(const struct search *search, const struct shape *shape)
{
    struct map running = {0};
    int links = 0, breaks = 0, idle = 0, misnamed = 0;
    vec_each (record, &shape->examples->records) {
        const struct map_entry *entry = map_find(&running, (uint64_t)record->cpu);
        int64_t next = value_of(search, shape, record, "next_pid");
        if (entry)
            ++*(entry->number == value_of(search, shape, record, "prev_pid") ? &links : &breaks);
        map_put(&running, (uint64_t)record->cpu)->number = next;
        const char *comm = (const char *)record->data + field_of(shape, "next_comm").offset;
        idle += !next;
        misnamed += !next != !!after_prefix(comm, "swapper");
    }
    map_free(&running);
    return links > breaks || (idle && !misnamed);
}

static bool find_switches(struct search *search)
{
    for (size_t i = 0; i < search->count; i++) {
        for (search->common_bytes = COMMON_BYTES; search->common_bytes <= MOST_COMMON_BYTES;
             search->common_bytes += 4) {
            search->switches = find_shape(search, scheduler, search->all[i].id);
            if (search->switches.known && has_next_pids(search, &search->switches))
                return true;
        }
    }
    return false;
}

/* With its padding, the record of an exit or of a task being freed looks like a wake-up. But only
 * a task that was woken, or moved, goes on to run. */
static bool goes_on_to_run(const struct search *search, const struct shape *shape)
{
    vec_each (record, &shape->examples->records) {
        int64_t pid = value_of(search, shape, record, "pid");
        if (pid == value_at(search, record, (struct field){4, 4}))
            continue;
        vec_each (later, &search->switches.examples->records)
            if (later->time_ns >= record->time_ns &&
                value_of(search, &search->switches, later, "next_pid") == pid)
                return true;
    }
    return false;
}

/* If the ids run in the direction of `step`. Returns how many records bear that out. */
static size_t find_family(const struct search *search, int step, struct shape *family)
{
    size_t support = 0;
    for (size_t i = 1; i < COUNT_OF(scheduler); i++) {
        int place = scheduler[i].place;
        family[i] = find_shape(search, &scheduler[i],
                               search->switches.examples->id + (uint64_t)(step * place));
        if (family[i].known && place < -1 && !goes_on_to_run(search, &family[i]))
            family[i].known = NULL;
        support += family[i].known ? family[i].examples->records.count : 0;
    }
    return support;
}

/* Whether nearly each exit has the number of the last entry on its CPU. */
static bool take_turns(const struct search *search, const struct shape *entries,
                       const struct shape *exits)
{
    size_t misfits = 0;
    vec_each (leaving, &exits->examples->records) {
        const struct example *last = NULL;
        vec_each (entry, &entries->examples->records)
            last = entry->cpu == leaving->cpu && entry->time_ns <= leaving->time_ns ? entry : last;
        misfits += !last || value_at(search, last, entries->fields[0]) !=
                                value_at(search, leaving, exits->fields[0]);
    }
    return misfits <= exits->examples->records.count / MISFITS_IN;
}

/* As tracefs would have it. */
static void add_format(const struct search *search, const struct shape *shape)
{
    static const char line[] = "\tfield:%s %s%s;\toffset:%u;\tsize:%u;\tsigned:1;\n";
    shape->examples->name = shape->known ? shape->known->name : NULL;
    AUTO_FREE char *text =
        memory_printf("name: %s\nID: %u\nformat:\n", shape->known ? shape->known->name : "other",
                      (unsigned)shape->examples->id);
    memory_append(&text, line, "unsigned short", "common_type", "", 0, 2);
    memory_append(&text, line, "unsigned char", "common_flags", "", 2, 1);
    memory_append(&text, "\n"); /* the parser wants a field after this, too */
    memory_append(&text, line, "int", "common_pid", "", 4, 4);
    for (int i = 0; shape->known && shape->known->fields[i].name; i++) {
        struct field field = shape->fields[i];
        bool is_array = field.size == COMM_BYTES;
        const char *type = field.dynamic ? "__data_loc char[]" : is_array ? "char" : "int";
        if (field.size)
            memory_append(&text, line, type, shape->known->fields[i].name, is_array ? "[16]" : "",
                          field.offset, field.size);
    }
    memory_append(&text, "\nprint fmt: \"\"\n");
    tracing_data_add(search->tracing, "recognised", text, strlen(text));
}

static void add_handlers(const struct search *search, int step)
{
    for (size_t i = 0; i < search->count; i++) {
        for (size_t kind = 0; kind < COUNT_OF(handlers); kind++) {
            uint64_t id = search->all[i].id;
            struct shape entries = find_shape(search, &handlers[kind][0], id);
            struct shape exits = find_shape(search, &handlers[kind][1], id + (uint64_t)step);
            if (entries.known && exits.known && !entries.examples->name && !exits.examples->name &&
                take_turns(search, &entries, &exits)) {
                add_format(search, &entries);
                add_format(search, &exits);
            }
        }
    }
}

struct tracing_data *tracing_recognise(struct examples *all, size_t count, bool big_endian,
                                       struct strpool *strings)
{
    struct search search = {all, count, big_endian};
    if (!find_switches(&search))
        return NULL;
    search.tracing = tracing_data_create_for(strings, big_endian, sizeof(long));
    add_format(&search, &search.switches);
    /* With no letters for the states, they are read by their numbers. */
    memset(search.tracing->state_letters, 0, STATE_BITS);

    struct shape up[COUNT_OF(scheduler)], down[COUNT_OF(scheduler)];
    int step =
        compare64((int64_t)find_family(&search, 1, up), (int64_t)find_family(&search, -1, down));
    const struct shape *family = step > 0 ? up : down;
    for (size_t i = 1; step && i < COUNT_OF(scheduler); i++)
        if (family[i].known)
            add_format(&search, &family[i]);
    if (step)
        add_handlers(&search, step);
    for (size_t i = 0; i < count; i++)
        if (!all[i].name)
            add_format(&search, &(struct shape){.examples = &all[i]});
    return search.tracing;
}

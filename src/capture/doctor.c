#include "capture/doctor.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/prerequisite.h"
#include "symbol/runtimes/runtime.h"

/* Takes over `detail`. */
static void add(struct doctor *doctor, const char *name, const char *status, char *detail,
                const char *remedy)
{
    struct check check = {name, status, strpool_add_text(&doctor->strings, detail),
                          remedy && *remedy ? strpool_add_text(&doctor->strings, remedy) : NULL};
    vec_push(&doctor->checks, check);
    free(detail);
}

/* The cause and the remedy of `error`. */
static void add_lack(struct doctor *doctor, const char *name, const char *status,
                     const struct error *error)
{
    size_t length = strcspn(error->message, ";");
    add(doctor, name, status, memory_printf("%.*s", (int)length, error->message),
        error->message + length + strspn(error->message + length, "; "));
}

/* It really starts, if only on ourselves. */
static void check_backend(struct doctor *doctor, const char *name, const char *what)
{
    struct live_options options = {
        .backend = name, .is_for_some = true, .stacks = STACKS_AUTO, .program = getpid()};
    struct error error;
    struct feed feed = {0};
    proc_cpu_list online = {0};
    feed_init(&feed, &doctor->strings);
    proc_read_cpus(&online);
    struct backend *backend = backend_create(&feed, &online, &options, &error);
    if (backend) {
        add(doctor, name, "ok", memory_printf("this back end sees %s", what), NULL);
        doctor->backend = doctor->backend ? doctor->backend : name;
        doctor->can_trace |= !backend->processes;
    } else {
        add_lack(doctor, name, "no", &error);
    }
    backend_destroy(backend);
    feed_free(&feed);
    vec_free(&online);
}

static void add_limit(struct doctor *doctor, const char *name, const char *detail,
                      const struct error *lack)
{
    if (lack)
        add_lack(doctor, name, "note", lack);
    else
        add(doctor, name, "ok", memory_printf("%s", detail), NULL);
}

/* What the bpf back end can start without. */
static void check_extras(struct doctor *doctor)
{
    struct error error;
    add_limit(doctor, "profile", "every CPU can be sampled, and what programs load is followed",
              prerequisite_check_perf(&(struct feed){0}, PERF_OF_CPUS, sched_getcpu(), &error)
                  ? NULL
                  : &error);
    add_limit(doctor, "kernel-names", "the kernel's functions have names",
              prerequisite_check_kernel_names(&error) ? NULL : &error);
    add_limit(doctor, "program-names", "every user's programs can be read for their names",
              prerequisite_check_program_names(&error) ? NULL : &error);
}

static void check_pid_namespace(struct doctor *doctor)
{
    struct pids pids = {0};
    pids_init(&pids);
    add(doctor, "pid-namespace", pids.inode ? "note" : "ok",
        pids.inode ? memory_printf("ids are those of this pid namespace, and a task outside it has "
                                   "the host's plus %s",
                                   units_count(TID_OUTSIDE).text)
                   : memory_printf("process ids here are the kernel's own"),
        NULL);
}

static void check_priority(struct doctor *doctor)
{
    int before = getpriority(PRIO_PROCESS, 0);
    if (setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE) == 0) {
        setpriority(PRIO_PROCESS, 0, before);
        add(doctor, "priority", "ok",
            memory_printf(
                "the reader may run at nice %d, and so keeps up with an overloaded machine",
                LIVE_READER_NICE),
            NULL);
    } else {
        AUTO_FREE char *remedy = prerequisite_grant(USEFUL_CAPABILITIES);
        add(doctor, "priority", "note",
            memory_printf("the reader may not raise its priority, and so can lose events on an "
                          "overloaded machine"),
            remedy);
    }
}

static void check_tick(struct doctor *doctor)
{
    int64_t tick_ns = units_tick_ns();
    add(doctor, "tick", "ok",
        memory_printf("the kernel ticks every %s (HZ=%.0f); unless it is built to measure them, "
                      "top's CPU lines are sampled at that rate",
                      units_duration(tick_ns).text, ratio(SECOND, tick_ns)),
        NULL);
}

struct census {
    char *names[2]; /* of those that cannot be read, and of the others */
    struct map seen;
};

static bool count_runtime(void *context, int32_t pid, const struct runtime *runtime, bool is_known)
{
    struct census *census = context;
    char **names = &census->names[is_known];
    const char *label = runtime_label(runtime);
    if (!map_put(&census->seen, map_pair((uintptr_t)label, is_known))->number++)
        memory_append(names, "%s%s", *names ? ", " : "", label);
    return is_known;
}

static void check_runtimes(struct doctor *doctor)
{
    struct census census = {0};
    struct symbols *symbols = symbols_create(
        &(struct symbol_options){
            .live = true, .no_lines = true, .on_runtime = count_runtime, .context = &census},
        &doctor->strings);
    id_list pids = {0};
    proc_list(0, &pids);
    vec_each (pid, &pids) {
        symbols_find_runtime(symbols, *pid);
        symbols_exit(symbols, *pid);
    }
    char *detail =
        memory_printf("Python, Java, Node.js and Go programs are shown by their own functions; ");
    memory_append(&detail, "running now: %s", census.names[true] ? census.names[true] : "none");
    if (census.names[false])
        memory_append(&detail, "; with only native frames: %s", census.names[false]);
    add(doctor, "runtimes", census.names[false] ? "note" : "ok", detail, NULL);
    symbols_destroy(symbols);
    vec_free(&pids);
    map_free(&census.seen);
    free(census.names[false]);
    free(census.names[true]);
}

void doctor_run(struct doctor *doctor)
{
    check_backend(doctor, "bpf", "the whole machine, with quotas, files and lock addresses");
    check_backend(doctor, "perf", "the whole machine, but no quotas, files or lock addresses");
    check_backend(doctor, "user", "the switches and user-space samples of your own programs");
    check_extras(doctor);
    check_runtimes(doctor);
    check_pid_namespace(doctor);
    check_priority(doctor);
    check_tick(doctor);
}

void doctor_free(struct doctor *doctor)
{
    vec_free(&doctor->checks);
    strpool_free(&doctor->strings);
}

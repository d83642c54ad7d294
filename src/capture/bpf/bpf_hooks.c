#include "capture/bpf/bpf_hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "base/vec.h"
#include "capture/bpf/bpf_targets.h"
#include "capture/calls.h"
#include "capture/prerequisite.h"

#ifdef __clang_analyzer__
/* It assumes that no function of a system header frees, and would see a leak in the skeleton. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s); // NOLINT(*-redundant-declaration)
#endif
#include "sched.skel.h"

#define EPOCH_NS (250 * MS)
/* Of stacks in an epoch, with --stacks auto: for the machine, and for one CPU of a large one. */
#define MOST_SAMPLES 2000
#define FEWEST_SAMPLES 64
/* A site gets about this many of them, on each CPU. A rarer one gets all of its own. */
#define SAMPLES_PER_SITE 24
#define DETAILED_SAMPLES_PER_SITE 512

/* Of interpreters that were each started anew; forked copies share one. */
#define MOST_LAYOUTS 2048

struct bpf_hooks {
    struct sched_bpf *skeleton;
    VEC(struct bpf_link *) links;
    struct gate *gates;
    struct shortcut_block *shortcuts;
    int cpus;
    bool follows_chains; /* of some process */
};

static bool refused(const char *step, struct error *error)
{
    return prerequisite_check_locked_memory(error) &&
           error_set(error, "the kernel refused to %s: %s; CPUWHY_DEBUG=1 shows its reasons", step,
                     strerror(errno));
}

static void choose_programs(struct sched_bpf *skeleton, const struct settings *settings)
{
    __auto_type programs = &skeleton->progs;
    struct bpf_program *of_waits[] = {programs->on_waking, programs->on_wakeup_new,
                                      programs->on_migrate};
    struct bpf_program *of_interrupts[] = {programs->on_irq_entry, programs->on_irq_exit,
                                           programs->on_soft_entry, programs->on_soft_exit};
    for (size_t i = 0; i < COUNT_OF(of_waits); i++)
        bpf_program__set_autoload(of_waits[i], !settings->skips_wakeups);
    bpf_program__set_autoload(programs->on_timer, !settings->skips_timers);
    for (size_t i = 0; i < COUNT_OF(of_interrupts); i++)
        bpf_program__set_autoload(of_interrupts[i], !settings->skips_interrupts);
    bpf_program__set_autoload(programs->list_sleepers,
                              !settings->skips_clocks || settings->pid_namespace);
    bpf_program__set_autoload(programs->on_work, settings->stacks != STACKS_NONE);
    struct bpf_program *of_chains[] = {programs->locate_chain, programs->copy_chain};
    for (size_t i = 0; i < COUNT_OF(of_chains); i++) {
        bpf_program__set_autoload(of_chains[i],
                                  settings->follows_chains && settings->stacks != STACKS_NONE);
        bpf_program__set_autoattach(of_chains[i], false);
    }
    bpf_program__set_autoload(programs->on_sample,
                              settings->follows_chains && settings->has_samples);
}

static size_t array_bytes(const struct bpf_map *array)
{
    return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

static void *share(const struct bpf_map *array)
{
    void *pages =
        mmap(NULL, array_bytes(array), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(array), 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* The plain way is for an unusual kernel. One whose JIT is off refuses the cast. For one that lacks
 * a type, libbpf keeps out of the modules' BTF only if it is given a second copy of the kernel's,
 * for which --small has no room. */
static bool load_programs(struct bpf_hooks *hooks, const struct settings *settings,
                          size_t shortcuts, bool is_plain, struct error *error)
{
    struct bpf_object_open_opts options;
    memset(&options, 0, sizeof(options));
    options.sz = sizeof(options);
    options.btf_custom_path = is_plain ? BPF_KERNEL_BTF : NULL;
    sched_bpf__destroy(hooks->skeleton);
    hooks->skeleton = sched_bpf__open_opts(&options);
    if (!hooks->skeleton)
        return refused("load the BPF programs", error);
    hooks->skeleton->rodata->settings = *settings;
    choose_programs(hooks->skeleton, settings);
    bool *casts = &hooks->skeleton->rodata->kernel_can_cast;
    *casts = !is_plain;
    if (!bpf_targets_resolve(hooks->skeleton->obj, casts, error))
        return false;

    __auto_type maps = &hooks->skeleton->maps;
    bpf_map__set_max_entries(maps->rings, (__u32)hooks->cpus);
    bpf_map__set_max_entries(maps->gates, (__u32)hooks->cpus);
    bpf_map__set_max_entries(maps->layouts, settings->follows_chains ? MOST_LAYOUTS : 1);
    if (settings->shortcut_blocks)
        bpf_map__set_max_entries(maps->shortcuts, (__u32)shortcuts * settings->shortcut_blocks);
    if (sched_bpf__load(hooks->skeleton) == 0)
        return true;
    return errno == ENOMEM && settings->shortcut_blocks
               ? error_set(error, "there is no memory for the BPF maps; try a smaller --buffer")
               : refused("load the BPF programs", error);
}

static bool load(struct bpf_hooks *hooks, struct settings settings, size_t shortcuts,
                 struct error *error)
{
    if (!getenv("CPUWHY_DEBUG"))
        libbpf_set_print(NULL);
    hooks->cpus = libbpf_num_possible_cpus();
    if (hooks->cpus <= 0)
        return error_set(error,
                         "cannot count the CPUs in /sys/devices/system/cpu/possible; mount sysfs");

    settings.samples_per_epoch =
        (__u32)max64(FEWEST_SAMPLES, MOST_SAMPLES / sysconf(_SC_NPROCESSORS_ONLN)) *
        (settings.is_detailed ? DETAILED_FACTOR : 1);
    settings.samples_per_site = settings.is_detailed ? DETAILED_SAMPLES_PER_SITE : SAMPLES_PER_SITE;
    calls_describe_arguments(settings.call_arguments);
    if (!load_programs(hooks, &settings, shortcuts, false, error) &&
        !load_programs(hooks, &settings, shortcuts, true, error))
        return false;

    __auto_type maps = &hooks->skeleton->maps;
    hooks->gates = share(maps->gates);
    hooks->shortcuts = hooks->gates ? share(maps->shortcuts) : NULL;
    if (!hooks->shortcuts)
        return refused("share a BPF map", error);
    for (int cpu = 0; cpu < hooks->cpus; cpu++)
        hooks->gates[cpu].closed_ns = 1;
    return true;
}

/* False, with errno ENOENT, if this kernel has no such tracepoint. */
static bool attach_raw(struct bpf_hooks *hooks, const struct bpf_program *program, const char *name)
{
    struct bpf_link *link = bpf_program__attach_raw_tracepoint(program, name);
    if (link)
        vec_push(&hooks->links, link);
    return link != NULL;
}

bool bpf_hooks_attach(struct bpf_hooks *hooks, struct error *error)
{
    struct sched_bpf *skeleton = hooks->skeleton;
    bool with_vectors = !skeleton->rodata->settings.skips_interrupts;
    if (sched_bpf__attach(skeleton) != 0)
        return refused("attach the BPF programs", error);
    if (!attach_raw(hooks, skeleton->progs.on_regroup, "cgroup_attach_task") && errno != ENOENT)
        return refused("trace cgroup moves", error);

#define VECTOR_HOOK(name) {skeleton->progs.name##_entry, #name "_entry", #name "_exit"},
    const struct {
        const struct bpf_program *program;
        const char *entry, *exit;
    } vectors[] = {FOR_EACH_VECTOR(VECTOR_HOOK)};
    for (size_t i = 0; with_vectors && i < COUNT_OF(vectors); i++) {
        bool present = attach_raw(hooks, vectors[i].program, vectors[i].entry);
        if (present ? !attach_raw(hooks, skeleton->progs.on_vector_exit, vectors[i].exit)
                    : errno != ENOENT)
            return refused("trace an interrupt vector", error);
    }
    return true;
}

struct bpf_hooks *bpf_hooks_create(struct settings settings, size_t shortcuts, struct error *error)
{
    struct bpf_hooks *hooks = NEW(struct bpf_hooks);
    if (load(hooks, settings, shortcuts, error))
        return hooks;
    bpf_hooks_destroy(hooks);
    return NULL;
}

void bpf_hooks_detach(struct bpf_hooks *hooks)
{
    vec_each (link, &hooks->links)
        bpf_link__destroy(*link);
    vec_free(&hooks->links);
    if (hooks->skeleton)
        sched_bpf__detach(hooks->skeleton);
}

void bpf_hooks_destroy(struct bpf_hooks *hooks)
{
    if (!hooks)
        return;
    bpf_hooks_detach(hooks);
    if (hooks->gates)
        munmap(hooks->gates, array_bytes(hooks->skeleton->maps.gates));
    if (hooks->shortcuts)
        munmap(hooks->shortcuts, array_bytes(hooks->skeleton->maps.shortcuts));
    sched_bpf__destroy(hooks->skeleton);
    free(hooks);
}

int bpf_hooks_possible_cpus(const struct bpf_hooks *hooks)
{
    return hooks->cpus;
}

const struct shortcut_block *bpf_hooks_shortcuts(const struct bpf_hooks *hooks)
{
    return hooks->shortcuts;
}

struct gate *bpf_hooks_gate(const struct bpf_hooks *hooks, int cpu)
{
    return &hooks->gates[cpu];
}

void bpf_hooks_allow(struct bpf_hooks *hooks, uint64_t records)
{
    for (int cpu = 0; cpu < hooks->cpus; cpu++)
        hooks->gates[cpu].allowance = records;
}

bool bpf_hooks_set_ring(struct bpf_hooks *hooks, int cpu, int ring_fd, struct error *error)
{
    if (bpf_map_update_elem(bpf_map__fd(hooks->skeleton->maps.rings), &cpu, &ring_fd, BPF_ANY) != 0)
        return refused("install a ring", error);
    return true;
}

bool bpf_hooks_open_gate(struct bpf_hooks *hooks, int cpu)
{
    struct bpf_test_run_opts options;
    memset(&options, 0, sizeof(options)); /* libbpf insists on zeroed padding */
    options.sz = sizeof(options);
    options.flags = BPF_F_TEST_RUN_ON_CPU;
    options.cpu = (__u32)cpu;
    return bpf_prog_test_run_opts(bpf_program__fd(hooks->skeleton->progs.open_gate), &options) == 0;
}

void bpf_hooks_tick(struct bpf_hooks *hooks, int64_t now_ns)
{
    __u32 *epoch = (__u32 *)&hooks->skeleton->data->epoch;
    if (__atomic_load_n(epoch, __ATOMIC_RELAXED) != (__u32)(now_ns / EPOCH_NS))
        __atomic_store_n(epoch, (__u32)(now_ns / EPOCH_NS), __ATOMIC_RELAXED);
}

/* In this order, so that the way back is there first. */
static bool link_chain_programs(const struct sched_bpf *skeleton)
{
    const struct bpf_program *programs[CHAIN_PROGRAMS] = {
        skeleton->progs.on_switch, skeleton->progs.locate_chain, skeleton->progs.copy_chain};
    for (int i = 0; skeleton->rodata->settings.stacks != STACKS_NONE && i < CHAIN_PROGRAMS; i++) {
        int fd = bpf_program__fd(programs[i]);
        if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.chain_programs), &i, &fd, BPF_ANY) != 0)
            return false;
    }
    return true;
}

bool bpf_hooks_follow_chain(struct bpf_hooks *hooks, const struct chain_key *key,
                            const struct chain_layout *layout, struct chain_hook *hook)
{
    struct sched_bpf *skeleton = hooks->skeleton;
    if (!skeleton->rodata->settings.follows_chains ||
        bpf_map_update_elem(bpf_map__fd(skeleton->maps.layouts), key, layout, BPF_ANY) != 0)
        return false;
    hooks->follows_chains = hooks->follows_chains || link_chain_programs(skeleton);
    if (!hooks->follows_chains)
        return false;
    skeleton->bss->chain_marks[chain_mark_of(key->start_stack)] = true;
    *hook = (struct chain_hook){bpf_program__fd(skeleton->progs.on_sample),
                                bpf_map__fd(skeleton->maps.chain_outputs)};
    return true;
}

int bpf_hooks_list_sleepers(const struct bpf_hooks *hooks)
{
    struct bpf_link *link = hooks->skeleton->links.list_sleepers;
    return link ? bpf_iter_create(bpf_link__fd(link)) : -1;
}

int64_t bpf_hooks_skipped(const struct bpf_hooks *hooks)
{
    int64_t skipped = 0;
    struct bpf_program *program = NULL;
    bpf_object__for_each_program (program, hooks->skeleton->obj) {
        struct bpf_prog_info info;
        __u32 size = sizeof(info);
        memset(&info, 0, size);
        if (program != hooks->skeleton->progs.on_timer && /* which writes no record */
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            skipped += (int64_t)info.recursion_misses;
    }
    return skipped;
}

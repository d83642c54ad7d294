#include "capture/checkup.h"

#include <sys/resource.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/bpf_hooks.h"
#include "capture/live.h"
#include "capture/prerequisite.h"

/* Takes over `detail`. */
static void add(struct checkup *checkup, const char *name, const char *status, char *detail,
                const char *remedy)
{
    struct check check = {name, status, strpool_add_text(&checkup->strings, detail),
                          remedy && *remedy ? strpool_add_text(&checkup->strings, remedy) : NULL};
    vec_push(&checkup->checks, check);
    free(detail);
}

static void check_hooks(struct checkup *checkup)
{
    struct error error;
    struct bpf_hooks *hooks = bpf_hooks_create((struct settings){STACKS_AUTO}, &error);
    checkup->can_trace = hooks != NULL;
    if (!hooks) {
        add(checkup, "hooks", "no",
            memory_printf("%.*s", (int)strcspn(error.message, ";"), error.message),
            "CPUWHY_DEBUG=1 cpuwhy doctor");
        return;
    }
    int vectors = bpf_hooks_vectors(hooks);
    bpf_hooks_destroy(hooks);
    add(checkup, "hooks", "ok",
        memory_printf(
            "the scheduler, interrupt and softirq tracepoints attach, and those of %d x86 vector%s",
            vectors, units_plural(vectors)),
        NULL);
}

static void check_priority(struct checkup *checkup)
{
    int before = getpriority(PRIO_PROCESS, 0);
    if (setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE) == 0) {
        setpriority(PRIO_PROCESS, 0, before);
        add(checkup, "priority", "ok",
            memory_printf(
                "the reader may run at nice %d, and so keeps up with an overloaded machine",
                LIVE_READER_NICE),
            NULL);
    } else {
        AUTO_FREE char *remedy = prerequisite_grant("cap_bpf,cap_perfmon,cap_sys_nice");
        add(checkup, "priority", "note",
            memory_printf("the reader may not raise its priority, and so can lose events on an "
                          "overloaded machine"),
            remedy);
    }
}

static void check_tick(struct checkup *checkup)
{
    int64_t tick_ns = units_tick_ns();
    add(checkup, "tick", "ok",
        memory_printf("the kernel ticks every %s (HZ=%.0f); unless it is built to measure them, "
                      "top's CPU lines are sampled at that rate",
                      units_duration(tick_ns).text, ratio(SECOND, tick_ns)),
        NULL);
}

void checkup_run(struct checkup *checkup)
{
    struct prerequisite list[PREREQUISITES];
    bool all_met = true;
    prerequisite_list(list);
    for (size_t i = 0; i < PREREQUISITES; i++) {
        add(checkup, list[i].name, list[i].met ? "ok" : "no", memory_printf("%s", list[i].detail),
            list[i].remedy);
        all_met &= list[i].met;
    }
    if (all_met)
        check_hooks(checkup);
    check_priority(checkup);
    check_tick(checkup);
}

void checkup_free(struct checkup *checkup)
{
    vec_free(&checkup->checks);
    strpool_free(&checkup->strings);
}

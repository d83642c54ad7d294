/* single-cpu-saturated and uneven-threads. */
#include <inttypes.h>

#include "diagnosis/causes/causes.h"
#include "diagnosis/causes/serial.h"
#include "diagnosis/wording/wording.h"

static double machine_share(const struct diagnosis_input *input)
{
    return 1 - input_idle_cpus(input, NULL) / (double)input->cpu_count;
}

static void suggest_profile(struct finding *finding, const struct diagnosis_input *input,
                            const struct thread_activity *thread)
{
    finding_suggest(finding, input, "%s -t %" PRId64,
                    thread->samples.count >= LEAST_SAMPLES ? "profile -g" : "threads",
                    thread->who.tid);
}

/* As a loop waits for its pool, or a stage for the next. Parked threads wait for work, not for a
 * result. */
static bool say_who_waits(struct finding *finding, const struct diagnosis_input *input,
                          const struct thread_activity *full)
{
    vec_each (thread, &input->activity->threads) {
        const struct visit *visit = graph_main_visit(thread);
        if (!visit || graph_waker(input->graph, visit) != full ||
            ratio(visit->woken_ns, input->wall_ns) < HALF || visit->count < LEAST_REPEATS)
            continue;
        const struct wait_site *site = graph_site(input->graph, visit->place);
        if (site_is_home(site) ? site->reason != REASON_POLL || thread->who.pid != full->who.pid
                               : site->reason == REASON_LOCK)
            continue;
        memory_append(&finding->summary, " %s waits for it %s of the time.",
                      phrase_thread(&thread->who).text,
                      units_percent(ratio(visit->woken_ns, input->wall_ns)).text);
        facts_number(&finding->evidence, "waiter_tid", thread->who.tid);
        finding_add_thread(finding, "victim", &thread->who, NO_VALUE);
        return true;
    }
    return false;
}

void word_full_thread(struct finding *finding, const struct diagnosis_input *input,
                      const struct loss_group *group)
{
    const struct thread_activity *full = group->root.thread;
    int cpu = activity_main_cpu(full);
    struct phrase name = phrase_thread(&full->who);
    double share = ratio(full->on_cpu_ns, full->wall_ns);
    int64_t others = -1, here_ns = 0;
    vec_each (thread, &input->activity->threads)
        others += (thread->role->program == full->role->program ||
                   thread->process_name == full->process_name) &&
                  capacity_is_full(input->graph, thread);
    vec_each (placement, &full->placements)
        here_ns += placement->cpu == cpu ? placement->on_cpu_ns : 0;

    facts_number(&finding->subject, "cpu", cpu);
    finding_about_thread(finding, &full->who);
    finding_add_cpu(finding, cpu);
    if (ratio(here_ns, full->on_cpu_ns) >= NEARLY_ALL)
        memory_append(&finding->title, "%s fills CPU %d", name.text, cpu);
    else
        memory_append(&finding->title, "%s fills a CPU, and moves between them", name.text);
    memory_append(&finding->summary, "%s was on a CPU %s of the time", name.text,
                  units_percent(share).text);
    if (share < NEARLY_ALL)
        memory_append(&finding->summary, " and waiting for one %s",
                      units_percent(ratio(activity_starved_ns(full), full->wall_ns)).text);
    memory_append(
        &finding->summary,
        ", and one thread can use no more than one CPU. The machine as a whole was %s busy, "
        "because that figure, like top's summary line, is the average of its %zu CPUs.",
        units_percent(machine_share(input)).text, input->cpu_count);
    if (others)
        memory_append(&finding->summary, " %" PRId64 " other thread%s filled a CPU too.", others,
                      units_plural(others));
    if (full->role->is_background)
        memory_append(&finding->summary,
                      " Its program serves others meanwhile, and nothing waits for this thread.");
    memory_append(&finding->advice, "%s",
                  say_who_waits(finding, input, full)
                      ? "Share this work among more threads, as by a larger pool, or do less of it."
                      : "If work waits on this thread, the idle CPUs will not help it: profile the "
                        "thread, or split its work.");
    say_pool_setting(finding, input, full);
    facts_real(&finding->evidence, "thread_share", share);
    facts_real(&finding->evidence, "machine_share", machine_share(input));
    facts_number(&finding->evidence, "cpus", (int64_t)input->cpu_count);
    facts_number(&finding->evidence, "threads", others + 1);
    say_what_it_runs(finding, input, full);
    suggest_profile(finding, input, full);
}

void word_uneven(struct finding *finding, const struct diagnosis_input *input,
                 const struct loss_group *group)
{
    const struct thread_activity *full = group->root.thread;
    int64_t peers = 0, on_cpu_ns = 0;
    vec_each (other, &input->activity->threads) {
        if (other->role->program != full->role->program || !other->in_scope ||
            !capacity_is_peer(input->graph, full, other))
            continue;
        if (peers++ < LEAST_REPEATS)
            finding_add_thread(finding, "victim", &other->who, NO_VALUE);
        on_cpu_ns += other->on_cpu_ns;
    }
    struct phrase name = phrase_thread(&full->who);
    double share = ratio(full->on_cpu_ns, full->on_cpu_ns + on_cpu_ns);
    int64_t mean_ns = on_cpu_ns / max64(1, peers);
    finding_about_thread(finding, &full->who);
    memory_append(&finding->title, "%s does %s of the work of %" PRId64 " like threads", name.text,
                  units_percent(share).text, peers + 1);
    memory_append(&finding->summary,
                  "%s was on a CPU %s of the time, and the other%s %s%s. The machine had %.1f CPUs "
                  "idle meanwhile.",
                  name.text, units_percent(ratio(full->on_cpu_ns, full->wall_ns)).text,
                  units_plural(peers), units_percent(ratio(mean_ns, input->wall_ns)).text,
                  peers > 1 ? " on average" : "", input_idle_cpus(input, NULL));
    memory_append(&finding->advice, "Divide the work into smaller pieces, or let a thread that is "
                                    "free take from the others' share.");
    facts_number(&finding->evidence, "threads", peers + 1);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "on_cpu_ns", full->on_cpu_ns);
    facts_number(&finding->evidence, "peer_on_cpu_ns", mean_ns);
    say_what_it_runs(finding, input, full);
    finding_suggest(finding, input, "threads --limit %" PRId64, peers + 4);
}

static void say_steps(struct finding *finding, const struct diagnosis_input *input,
                      const struct serial *serial)
{
    const struct thread_activity *longest = serial->longest;
    if (2 * serial->longest_ns > serial->alone_ns) {
        memory_append(&finding->summary, " Most of that is one step: %s, alone for %s.",
                      phrase_thread(&longest->who).text, units_duration(serial->longest_ns).text);
        memory_append(&finding->advice, "More CPUs will not shorten that step. Split it, or start "
                                        "it sooner, so that other work overlaps it.");
        say_what_it_runs(finding, input, longest);
        suggest_profile(finding, input, longest);
        return;
    }
    memory_append(&finding->summary, " That is %s jobs, one after another",
                  units_count(serial->threads).text);
    if (longest->process_name)
        memory_append(&finding->summary, "; %s has %s of that time", longest->process_name,
                      units_percent(ratio(serial->name_ns, serial->alone_ns)).text);
    memory_append(&finding->summary, ".");
    memory_append(&finding->advice,
                  "If they need not wait for each other, run several at once, as make -j does.");
    if (longest->affinity && !strpbrk(longest->affinity, "-,"))
        memory_append(&finding->advice, " Widen their affinity too: it allows only CPU %s.",
                      longest->affinity);
    finding_suggest(finding, input, "threads --by comm --limit 20");
}

void word_serial(struct finding *finding, const struct diagnosis_input *input,
                 const struct loss_group *group)
{
    struct serial serial = serial_measure(input, group->root.thread->role->program);
    int cpu = activity_main_cpu(serial.longest);
    const struct cpu_row *row = input_cpu(input, cpu);
    facts_number(&finding->subject, "cpu", cpu);
    finding_about_thread(finding, &serial.longest->who);
    finding_add_cpu(finding, cpu);
    memory_append(&finding->title, "The work is serial for %s of the time",
                  units_percent(ratio(serial.alone_ns, input->wall_ns)).text);
    memory_append(&finding->summary,
                  "For %s just one job was running, and it can use only one of the %zu CPUs.",
                  units_duration(serial.alone_ns).text, input->cpu_count);
    say_steps(finding, input, &serial);
    facts_number(&finding->evidence, "serial_ns", serial.alone_ns);
    facts_number(&finding->evidence, "threads", serial.threads);
    facts_number(&finding->evidence, "cpus", (int64_t)input->cpu_count);
    facts_real(&finding->evidence, "thread_share",
               ratio(serial.longest->on_cpu_ns, serial.longest->wall_ns));
    facts_real(&finding->evidence, "cpu_share", row ? ratio(row->busy_ns, row->wall_ns) : 0);
    facts_real(&finding->evidence, "machine_share", machine_share(input));
}

/* interrupt-theft, switch-storm, spin-wait, runtime-pause and process-churn. */
#include <inttypes.h>

#include "diagnosis/causes/causes.h"
#include "diagnosis/wording/wording.h"
#include "report/irqs.h"

static void advise_on(struct finding *finding, const struct irq *irq, bool at_tick_rate)
{
    if (irq->class == IRQ_SOFT)
        memory_append(&finding->advice,
                      "Softirqs run on the CPU that took the interrupt behind them. Move that "
                      "interrupt, or the thread, to another CPU.");
    else if (irq_is_call(irq))
        memory_append(&finding->advice,
                      "Another CPU sends these, as it does for membarrier() and for TLB flushes. "
                      "Look for the sender among the threads that are busy on the other CPUs.");
    else if (irq->class == IRQ_DEVICE)
        memory_append(&finding->advice,
                      "Move the interrupt to another CPU through /proc/irq/%" PRId64
                      "/smp_affinity_list, or move the thread.",
                      irq->number);
    else if (after_prefix(irq->name, "local_timer") && at_tick_rate)
        memory_append(&finding->advice, "This is no more than the tick, so each one is slow: look "
                                        "for a heavy timer callback, or for emulation.");
    else if (after_prefix(irq->name, "local_timer"))
        memory_append(
            &finding->advice,
            "Look for short timers or a fast profiler on this CPU; /proc/timer_list names them.");
    else
        memory_append(&finding->advice,
                      "Move the thread to another CPU, or find what raises these interrupts.");
}

void word_interrupt(struct finding *finding, const struct diagnosis_input *input,
                    const struct loss_group *group)
{
    const struct thread_activity *thread = group->root.thread;
    const struct irq_hits *hits = group->root.detail;
    const struct victim *victim = group->victims.items;
    vec_each (each, &group->victims)
        victim = each->thread == thread ? each : victim;
    struct phrase name = phrase_thread(&thread->who);
    double share = ratio(victim->ns, thread->on_cpu_ns),
           whole = ratio(victim->ns + victim->hidden_ns, thread->on_cpu_ns);
    int64_t per_second = (int64_t)(ratio(hits->count, thread->on_cpu_ns) * SECOND),
            victims = group_thread_count(group);
    bool is_mostly_hidden = victim->hidden_ns > victim->ns;

    facts_number(&finding->subject, "cpu", hits->cpu);
    finding_about_thread(finding, &thread->who);
    finding_add_cpu(finding, hits->cpu);
    memory_append(&finding->title, "Interrupts take %s%s of %s's time",
                  is_mostly_hidden ? "about " : "",
                  units_percent(is_mostly_hidden ? whole : share).text, name.text);
    memory_append(&finding->summary,
                  "%s was on a CPU for %s, and spent at least %s of that in interrupt handlers. "
                  "The %s %s took %s, coming %s times a second on CPU %d.",
                  name.text, units_duration(thread->on_cpu_ns).text,
                  units_duration(victim->ns).text, irqs_kind_name(hits->irq), hits->irq->name,
                  units_duration(hits->total_ns).text, units_count(per_second).text, hits->cpu);
    if (ratio(victim->hidden_ns, victim->ns) >= A_LITTLE)
        memory_append(&finding->summary,
                      " Entering and leaving them is not in that time. At an estimated %s each%s, "
                      "and less back to back, the whole cost is about %s, or %s.",
                      units_duration(running_entry_cost_ns(input)).text,
                      running_is_in_guest(input) ? " in a virtual machine" : "",
                      units_duration(victim->ns + victim->hidden_ns).text,
                      units_percent(whole).text);
    if (victims > 1)
        memory_append(&finding->summary, " It also hit %" PRId64 " other thread%s.", victims - 1,
                      units_plural(victims - 1));
    const struct cpu_row *cpu = input_cpu(input, hits->cpu);
    if (cpu && cpu->procstat_irq_ns != NO_VALUE &&
        cpu->procstat_irq_ns < (or_zero(cpu->hardirq_ns) + or_zero(cpu->softirq_ns)) / 2)
        memory_append(&finding->summary,
                      " top shows %s for interrupts on this CPU, and bills the rest to the thread.",
                      units_percent(ratio(cpu->procstat_irq_ns, cpu->procstat_total_ns)).text);
    advise_on(finding, hits->irq,
              ratio(SECOND, input->context->info->tick_ns) * 1.5 > (double)per_second);

    facts_text(&finding->evidence, "irq", hits->irq->name);
    facts_number(&finding->evidence, "irq_number", hits->irq->number);
    facts_number(&finding->evidence, "irq_ns", hits->total_ns);
    facts_number(&finding->evidence, "per_second", per_second);
    facts_number(&finding->evidence, "on_cpu_ns", thread->on_cpu_ns);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "estimated_ns", victim->ns + victim->hidden_ns);
    facts_real(&finding->evidence, "estimated_share", whole);
    facts_number(&finding->evidence, "victims", victims);
    finding_suggest(finding, input, "irqs -t %" PRId64, thread->who.tid);
}

void word_switches(struct finding *finding, const struct diagnosis_input *input,
                   const struct loss_group *group)
{
    const struct thread_activity *worst = group->root.thread;
    AUTO_FREE bool *chosen = memory_zeroed(input->cpu_count, sizeof(bool));
    int64_t brief_ns = 0, slices = 0, preemptions = 0, threads = 0;
    vec_each (victim, &group->victims) {
        threads += victim->ns > victim->behind_ns;
        vec_each (placement, &victim->thread->placements) {
            const struct cpu_row *row = input_cpu(input, placement->cpu);
            if (row && ratio(placement->brief_ns, victim->thread->on_cpu_ns) >= A_LITTLE)
                chosen[row - input->cpus] = true;
            brief_ns += placement->brief_ns;
            slices += placement->brief_slices;
            preemptions += placement->brief_preemptions;
        }
    }
    AUTO_FREE char *cpus = phrase_cpus(input, chosen, false);
    int64_t per_second = (int64_t)(ratio(slices, input->wall_ns) * SECOND),
            mean_ns = brief_ns / max64(1, slices);
    double runnable = ratio(preemptions, slices);

    facts_number(&finding->subject, "cpu", activity_main_cpu(worst));
    finding_about_thread(finding, &worst->who);
    finding_add_cpu(finding, activity_main_cpu(worst));
    memory_append(&finding->title, "Switching between threads fills %s", cpus);
    memory_append(&finding->summary,
                  "%.1f CPUs' worth of time went to slices of %s on average, %s of them a second, "
                  "which is little more than a switch and a system call cost. %s had most of them. "
                  "In %s the thread left while still runnable.",
                  ratio(brief_ns, input->wall_ns), units_duration(mean_ns).text,
                  units_count(per_second).text, phrase_thread(&worst->who).text,
                  units_percent(runnable).text);
    say_what_it_runs(finding, input, worst);
    memory_append(
        &finding->advice, "%s",
        runnable >= MOST
            ? "Look for a loop around sched_yield(), and let it sleep until there is work."
            : "Pass more work with each wake-up, or do both halves in one thread.");
    facts_number(&finding->evidence, "per_second", per_second);
    facts_number(&finding->evidence, "mean_slice_ns", mean_ns);
    facts_real(&finding->evidence, "runnable_share", runnable);
    facts_number(&finding->evidence, "threads", threads);
    finding_suggest(finding, input, "cpudist --why -t %" PRId64, worst->who.tid);
}

/* The largest of the role's stacks that mean this, or that mean nothing. */
static const struct stack *main_stack(const struct thread_activity *thread, enum meaning meaning)
{
    struct samples samples = samples_of(thread, true);
    struct map memo = {0};
    const struct map_entry *best = NULL;
    map_each (entry, &samples.weights)
        if (known_sample(samples_stack(entry), &memo) == meaning &&
            (!best || entry->number > best->number ||
             (entry->number == best->number &&
              stack_compare(samples_stack(entry), samples_stack(best)) < 0)))
            best = entry;
    const struct stack *stack = best ? samples_stack(best) : NULL;
    map_free(&memo);
    samples_free(&samples);
    return stack;
}

static int64_t direct_ns(const struct loss_group *group, const struct thread_activity *thread)
{
    vec_each (victim, &group->victims)
        if (victim->thread == thread)
            return victim->ns - victim->behind_ns;
    return 0;
}

void word_spin(struct finding *finding, const struct diagnosis_input *input,
               const struct loss_group *group)
{
    const struct thread_activity *spinner = group->root.thread, *worker = NULL;
    const struct program *program = spinner->role->program;
    const struct stack *stack = main_stack(spinner, MEANS_SPIN);
    const struct stack *poll = stack ? NULL : main_stack(spinner, MEANS_POLL);
    double share = ratio(group->ns - group->behind_ns, program->on_cpu_ns),
           own = ratio(direct_ns(group, spinner), spinner->on_cpu_ns);
    vec_each (role, &program->roles)
        vec_each (thread, &(*role)->threads)
            if (!poll && ratio((*thread)->on_cpu_ns, (*thread)->wall_ns) >= HALF &&
                ratio(direct_ns(group, *thread), (*thread)->on_cpu_ns) < own / 3 &&
                (!worker || (*thread)->on_cpu_ns > worker->on_cpu_ns))
                worker = *thread;

    finding_about_thread(finding, &spinner->who);
    memory_append(&finding->title, "%s of the CPU time of %s is spinning",
                  units_percent(share).text, phrase_program(program).text);
    memory_append(&finding->summary,
                  "Its threads spent %s waiting on a CPU, which top shows as work. %s spun for %s "
                  "of its time",
                  units_duration(group->ns - group->behind_ns).text,
                  phrase_thread(&spinner->who).text, units_percent(own).text);
    if (stack)
        memory_append(&finding->summary, ", in %s", frame_label(stack_leaf(stack), input->strings));
    memory_append(
        &finding->summary,
        poll ? ". It keeps asking for input, without waiting for any, and gets next to none."
             : ".");
    if (worker) {
        memory_append(&finding->summary,
                      " The work is uneven: %s hardly spun, so the others wait for it.",
                      phrase_thread(&worker->who).text);
        finding_add_thread(finding, "culprit", &worker->who, NO_VALUE);
        say_what_it_runs(finding, input, worker);
    }
    memory_append(
        &finding->advice, "%s",
        poll ? "Let it sleep until there is input: use a blocking call, or poll with a time limit."
        : worker
            ? "Divide the work evenly, or in smaller pieces. To sleep instead of spinning would "
              "only free the CPU."
        : program->starved_ns > program->on_cpu_ns / 4
            ? "A thread that spins may be keeping the one that it waits for off the CPU. Run fewer "
              "threads, or let them sleep."
            : "Hold what they wait for less, or let them sleep; more CPUs will not help.");
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "spin_ns", group->ns - group->behind_ns);
    facts_number(&finding->evidence, "worker_tid", worker ? worker->who.tid : NO_VALUE);
    say_where(finding, input, poll ? poll : stack);
    finding_suggest(finding, input, "profile -g -t %" PRId64, spinner->who.tid);
}

/* The program's function that has most of the samples in the allocator. Returns its main stack, or
 * NULL if there are too few. */
static const struct stack *say_allocator(struct finding *finding, const struct program *program)
{
    struct samples samples = {0};
    vec_each (role, &program->roles) {
        struct samples all = samples_of((*role)->threads.items[0], true);
        map_each (entry, &all.weights)
            if (known_is_allocating(samples_stack(entry)) &&
                known_users_frame(samples_stack(entry)))
                samples_take(&samples, &all, entry);
        samples_free(&all);
    }
    struct hotspot spot = hotspots_of_callers(&samples).spots[0];
    const struct stack *stack = samples.count >= LEAST_REPEATS ? spot.stack : NULL;
    if (stack) {
        memory_append(&finding->summary, " Of %s samples in the allocator, %s were for ",
                      units_count(samples.count).text, units_percent(spot.share).text);
        say_frame(&finding->summary, known_users_frame(stack));
        memory_append(&finding->summary, ".");
        facts_text(&finding->evidence, "allocator", spot.symbol);
    }
    samples_free(&samples);
    return stack;
}

/* Where compiled code allocates by itself, few samples are in the allocator. But a function is the
 * one that finds the heap full about as often as its share of all that is allocated. */
static const struct stack *say_who_ran_out(struct finding *finding,
                                           const struct diagnosis_input *input,
                                           const struct loss_group *group)
{
    vec_each (via, &group->vias) {
        const struct stack *stack = site_stack(input, via->site);
        const struct frame *frame = known_is_allocating(stack) ? known_users_frame(stack) : NULL;
        if (!frame)
            continue;
        memory_append(&finding->summary, " The heap mostly ran out in ");
        say_frame(&finding->summary, frame);
        memory_append(&finding->summary, ".");
        facts_text(&finding->evidence, "allocator", frame->symbol);
        return stack;
    }
    return NULL;
}

void word_pause(struct finding *finding, const struct diagnosis_input *input,
                const struct loss_group *group)
{
    const struct program *program = group->root.thread->role->program;
    const struct thread_activity *mutator = NULL;
    int64_t stopped_ns = 0, collecting_ns = 0;
    vec_each (via, &group->vias)
        stopped_ns += via->ns;
    vec_each (victim, &group->victims)
        collecting_ns += victim->ns - victim->behind_ns - victim->asleep_ns;
    vec_each (role, &program->roles)
        if (!(*role)->is_collector && (!mutator || (*role)->on_cpu_ns > mutator->role->on_cpu_ns))
            mutator = (*role)->threads.items[0];
    mutator = mutator ? mutator : group->root.thread;
    double share = ratio(collecting_ns, program->on_cpu_ns);

    finding_about_thread(finding, &mutator->who);
    memory_append(&finding->title, "Garbage collection holds back %s",
                  phrase_program(program).text);
    memory_append(&finding->summary,
                  "Collecting took %s of a CPU, which is %s of the program's CPU time; its own "
                  "work got %s of a CPU.",
                  units_percent(ratio(collecting_ns, input->wall_ns)).text,
                  units_percent(share).text,
                  units_percent(ratio(program->on_cpu_ns - collecting_ns, input->wall_ns)).text);
    if (ratio(stopped_ns, input->wall_ns) >= A_LITTLE)
        memory_append(&finding->summary,
                      " On average %.1f of its threads stood still for the run time.",
                      ratio(stopped_ns, input->wall_ns));
    memory_append(&finding->advice,
                  "Allocate and keep less, or let the heap grow further between collections.");
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "collecting_ns", collecting_ns);
    facts_number(&finding->evidence, "stopped_ns", stopped_ns);
    const struct stack *allocating = say_allocator(finding, program);
    allocating = allocating ? allocating : say_who_ran_out(finding, input, group);
    say_where(finding, input,
              allocating ? allocating
              : ratio(stopped_ns, input->wall_ns) >= A_LITTLE
                  ? site_stack(input, group->vias.items[0].site)
                  : main_stack(group->root.thread, MEANS_PAUSE));
    finding_suggest(finding, input, "threads --by role");
}

/* The commonest name among a role's threads. */
static const char *commonest(const struct role *role, int64_t *names)
{
    struct map counts = {0};
    const char *name = NULL;
    int64_t most = 0;
    vec_each (thread, &role->threads) {
        int64_t *count = &map_put(&counts, (uintptr_t)(*thread)->who.comm)->number;
        *count += activity_thread_count(*thread);
        name = *count > most ? (*thread)->who.comm : name;
        most = max64(most, *count);
    }
    *names = (int64_t)counts.count;
    map_free(&counts);
    return name ? name : "thread";
}

void word_churn(struct finding *finding, const struct diagnosis_input *input,
                const struct loss_group *group)
{
    const struct program *program = group->root.thread->role->program;
    const struct role *jobs = group->root.thread->role;
    vec_each (role, &program->roles)
        jobs =
            (*role)->are_jobs && (!jobs->are_jobs || (*role)->count > jobs->count) ? *role : jobs;
    const struct thread_activity *job = jobs->threads.items[0];
    bool are_processes = job->process.serial != program->first->process.serial;
    const struct thread_activity *starter =
        are_processes ? graph_thread_by_id(input->graph, job->process.starter) : NULL;
    starter = starter && !starter->role->are_jobs ? starter : program->first;
    const char *noun = are_processes ? "processes" : "threads";
    int64_t names = 0, per_second = (int64_t)(ratio(jobs->count, input->wall_ns) * SECOND),
            lost_ns = group->ns - group->behind_ns;
    const char *name = commonest(jobs, &names);

    finding_about_thread(finding, &starter->who);
    finding_add_thread(finding, "culprit", &starter->who, NO_VALUE);
    memory_append(&finding->title, "%s starts %s %s a second", phrase_process(starter).text,
                  units_count(per_second).text, noun);
    memory_append(&finding->summary,
                  "It started %s, %s %s, which ran for %s each. Starting and ending them took "
                  "about %s, %s of the program's CPU time.",
                  units_count(jobs->count).text, names > 1 ? "most often" : "all called", name,
                  units_duration(jobs->on_cpu_ns / jobs->count).text, units_duration(lost_ns).text,
                  units_percent(ratio(lost_ns, program->on_cpu_ns)).text);
    if (ratio(group->behind_ns, input->wall_ns) >= A_LITTLE)
        memory_append(&finding->summary, " On average %.1f threads waited behind that.",
                      ratio(group->behind_ns, input->wall_ns));
    memory_append(&finding->advice,
                  "Keep the %s, and give each more to do: reuse connections, use a pool, or handle "
                  "many items in one run.",
                  noun);
    facts_number(&finding->evidence, "per_second", per_second);
    facts_number(&finding->evidence, "started", jobs->count);
    facts_text(&finding->evidence, "child", name);
    facts_number(&finding->evidence, "parent_pid", starter->who.pid);
    facts_number(&finding->evidence, "start_exit_ns", lost_ns);
    facts_number(&finding->evidence, "on_cpu_ns", jobs->on_cpu_ns);
    finding_suggest(finding, input, "threads --by comm --limit 20");
}

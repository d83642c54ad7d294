#include "diagnosis/wording/phrases.h"

#include <inttypes.h>

#include "analysis/waits/wait_classifier.h"
#include "report/waits.h"

#define FUNCTIONS_SHOWN 5

struct phrase phrase_thread(const struct identity *thread)
{
    struct phrase name;
    snprintf(name.text, sizeof(name.text), "%.32s[%" PRId64 "]",
             thread->comm ? thread->comm : "thread", thread->tid);
    return name;
}

struct phrase phrase_process(const struct thread_activity *thread)
{
    return phrase_thread(thread->process.pid ? &(struct identity){thread->who.pid, thread->who.pid,
                                                                  thread->process_name}
                                             : &thread->who);
}

struct phrase phrase_program(const struct program *program)
{
    return phrase_process(program->first);
}

#define LONGEST_CPU_LIST 32

char *phrase_cpus(const struct diagnosis_input *input, const bool *chosen, bool bare)
{
    AUTO_FREE char *list = NULL;
    size_t count = 0;
    for (size_t first = 0, last = 0; first < input->cpu_count; first = ++last) {
        if (!chosen[first])
            continue;
        while (last + 1 < input->cpu_count && chosen[last + 1] &&
               input->cpus[last + 1].cpu == input->cpus[last].cpu + 1)
            last++;
        memory_append(&list, "%s%" PRId64, list ? "," : "", input->cpus[first].cpu);
        if (last > first)
            memory_append(&list, "-%" PRId64, input->cpus[last].cpu);
        count += last - first + 1;
    }
    if (!bare && list && strlen(list) > LONGEST_CPU_LIST)
        return memory_printf("%s of the %s CPUs", units_count((int64_t)count).text,
                             units_count((int64_t)input->cpu_count).text);
    return memory_printf("%s%s", bare ? "" : count == 1 ? "CPU " : "CPUs ", list ? list : "");
}

const char *phrase_keep(const struct diagnosis_input *input, char *text)
{
    const char *kept = text ? strpool_add_text(input->strings, text) : NULL;
    free(text);
    return kept;
}

void say_victims(char **text, const struct loss_group *group)
{
    int64_t count = group_thread_count(group);
    memory_append(text, "%s", phrase_thread(&group->victims.items[0].thread->who).text);
    if (count > 1)
        memory_append(text, " and %s more", units_count(count - 1).text);
}

void say_priority(char **text, int64_t priority)
{
    if (priority < 0)
        memory_append(text, "a deadline");
    else if (priority < FIRST_FAIR_PRIORITY)
        memory_append(text, "real-time priority %" PRId64, FIRST_FAIR_PRIORITY - 1 - priority);
    else
        memory_append(text, "nice %" PRId64, priority - DEFAULT_PRIORITY);
}

void say_state(char **text, const struct place *place)
{
    const char *reason = place_reason_name(place);
    if (!place_is_site(place))
        memory_append(text, "%s", place->key.term == TERM_QUEUED ? "waiting for a CPU" : reason);
    else if (place->reason == REASON_TIMER)
        memory_append(text, "asleep on a timer");
    else if (place->call && strcmp(place->call, "stopped") == 0)
        memory_append(text, "stopped by a signal or a debugger");
    else if (place->call && strstr(place->call, reason))
        memory_append(text, "blocked in %s", place->call);
    else
        memory_append(text, "blocked in %s (%s)", place->call ? place->call : "the kernel", reason);
}

static void say_line(char **text, const struct frame *frame)
{
    if (frame->file && frame->line)
        memory_append(text, " (%s:%" PRIu32 ")", basename(frame->file), frame->line);
}

void say_frame(char **text, const struct frame *frame)
{
    memory_append(text, "%s", frame->symbol);
    say_line(text, frame);
}

static const struct frame *first_shown(const struct stack *stack)
{
    const struct frame *first = known_users_frame(stack);
    return first ? first : stack_own_frame(stack);
}

bool say_callers(char **text, const struct stack *stack, size_t most)
{
    const struct frame *first = first_shown(stack), *last = NULL;
    size_t shown = 0;
    stack_each (frame, first ? stack : NULL) {
        /* An interpreter's frames repeat. */
        if (!(known_is_source(first)   ? known_is_source(frame)
              : frame_is_source(first) ? frame_is_source(frame)
                                       : frame_is_own(frame)) ||
            (last ? frame->symbol == last->symbol : frame != first) || shown == most)
            continue;
        if (shown++)
            memory_append(text, " < %s", frame->symbol);
        else
            say_frame(text, frame);
        last = frame;
    }
    return first;
}

void say_in(char **text, const struct stack *stack, size_t most)
{
    AUTO_FREE char *callers = NULL;
    if (say_callers(&callers, stack, most))
        memory_append(text, ", in %s", callers);
}

const struct stack *site_stack(const struct diagnosis_input *input, const struct wait_site *site)
{
    const struct site_sum *sum = waits_sum(input->waits, site->place);
    stack_shares shares = {0};
    if (sum)
        stack_sum_share_out(&sum->stacks, NULL, &shares);
    const struct stack *stack =
        shares.count && shares.items[0].stack ? shares.items[0].stack : site->example.stack;
    vec_free(&shares);
    /* An idle thread that has the site in common with others may have most of its time. */
    return site->meaning == MEANS_LOCK && known_wait(stack, false) != MEANS_LOCK
               ? site->example.stack
               : stack;
}

int64_t site_percentile_ns(const struct diagnosis_input *input, const struct wait_site *site,
                           int percent)
{
    const struct site_sum *sum = waits_sum(input->waits, site->place);
    return sum ? histogram_percentile(&sum->lengths, percent) : NO_VALUE;
}

void say_where(struct finding *finding, const struct diagnosis_input *input,
               const struct stack *stack)
{
    char *labels = NULL;
    AUTO_FREE char *callers = NULL;
    const struct frame *first = first_shown(stack);
    stack_each (frame, stack)
        memory_append(&labels, "%s%s", labels ? ";" : "", frame_label(frame, input->strings));
    facts_text(&finding->evidence, "function", first ? first->symbol : NULL);
    facts_text(&finding->evidence, "line", first ? frame_source_line(first, input->strings) : NULL);
    facts_text(&finding->evidence, "stack", phrase_keep(input, labels));
    if (say_callers(&callers, stack, FUNCTIONS_SHOWN))
        memory_append(&finding->summary, "\nWhere: %s", callers);
}

void suggest_waits(struct finding *finding, const struct diagnosis_input *input,
                   const struct thread_activity *thread)
{
    const struct program *program = thread->role->program;
    bool has_processes = false;
    vec_each (other, &thread->role->threads)
        has_processes |= (*other)->who.pid != thread->who.pid;
    if (!thread->process.pid || has_processes ||
        thread->process.serial != program->first->process.serial)
        finding_suggest(finding, input, "waits");
    else
        finding_suggest(finding, input, "waits -p %" PRId64, thread->who.pid);
}

/* The frame whose line says most: the user's own, if the sample fell in a library. */
static const struct frame *hot_frame(const struct hotspot *spot)
{
    stack_each (frame, spot->stack)
        if (frame->symbol == (spot->caller ? spot->caller : spot->symbol))
            return frame;
    return NULL;
}

struct hotspots say_hotspots(char **text, const struct diagnosis_input *input,
                             const struct samples *samples)
{
    struct hotspots hot = samples->count >= LEAST_SAMPLES ? hotspots_of(samples, input->strings)
                                                          : (struct hotspots){0};
    for (struct hotspot *spot = hot.spots; spot < hot.spots + HOTSPOTS; spot++) {
        if (spot->share < A_LITTLE ||
            2 * spot->share * (double)samples->count < LEAST_SAMPLES - 1) {
            spot->symbol = NULL;
            continue;
        }
        bool is_first = spot == hot.spots;
        memory_append(text, "%s%s %sin %s", is_first ? "" : ", ", units_percent(spot->share).text,
                      is_first ? "were " : "", spot->symbol);
        if (spot->caller)
            memory_append(text, " under %s", spot->caller);
        if (hot_frame(spot))
            say_line(text, hot_frame(spot));
    }
    double heap_share = hot.spots[0].symbol ? samples_heap_share(samples) : 0;
    if (heap_share >= A_PART)
        memory_append(text, "; allocation and garbage collection take %s of all",
                      units_percent(heap_share).text);
    return hot;
}

struct samples samples_of(const struct thread_activity *thread, bool whole_role)
{
    struct samples samples = {0};
    vec_each (other, &thread->role->threads)
        if (whole_role || *other == thread)
            samples_merge(&samples, &(*other)->samples);
    return samples;
}

void say_pool_setting(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *thread)
{
    const struct visit *visit = graph_main_sleep(thread);
    const struct wait_site *site = visit ? graph_site(input->graph, visit->place) : NULL;
    const char *setting = site ? known_pool_setting(site->example.stack) : NULL;
    map_each (entry, &thread->samples.weights)
        setting = setting ? setting : known_pool_setting(samples_stack(entry));
    if (setting)
        memory_append(&finding->advice, " This is the run time's own pool, whose size %s sets.",
                      setting);
}

struct hotspots say_samples(struct finding *finding, const struct diagnosis_input *input,
                            const struct samples *samples, const char *whose)
{
    AUTO_FREE char *spots = NULL;
    struct hotspots hot = say_hotspots(&spots, input, samples);
    if (spots) {
        memory_append(&finding->summary, " Of %s samples of %s, %s.",
                      units_count(samples->count).text, whose, spots);
        facts_text(&finding->evidence, "hot_function", hot.spots[0].symbol);
        facts_text(&finding->evidence, "hot_caller", hot.spots[0].caller);
        facts_text(&finding->evidence, "hot_line",
                   hot_frame(hot.spots) ? frame_source_line(hot_frame(hot.spots), input->strings)
                                        : NULL);
        facts_real(&finding->evidence, "hot_share", hot.spots[0].share);
        facts_number(&finding->evidence, "hot_samples", samples->count);
    }
    return hot;
}

void say_what_it_runs(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *thread)
{
    bool whole_role = thread->samples.count < LEAST_SAMPLES && thread->role->count > 1;
    struct samples samples = samples_of(thread, whole_role);
    AUTO_FREE char *whose =
        memory_printf("%s%s", phrase_thread(&thread->who).text, whole_role ? " and its like" : "");
    struct hotspots hot = say_samples(finding, input, &samples, whose);
    bool is_named = hot.spots[0].symbol;
    if (samples.count >= LEAST_SAMPLES &&
        !(input->context->info->sampled->traits & (TRAIT_NO_KERNEL | TRAIT_NO_USER))) {
        memory_append(&finding->summary, " %s%s time on a CPU is %s user and %s system.",
                      is_named ? "Its" : phrase_thread(&thread->who).text, is_named ? "" : "'s",
                      units_percent(1 - hot.system_share).text,
                      units_percent(hot.system_share).text);
        facts_real(&finding->evidence, "system_share", hot.system_share);
    }
    samples_free(&samples);
}

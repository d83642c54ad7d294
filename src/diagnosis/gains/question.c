#include "diagnosis/gains/question.h"

#include "analysis/roles.h"
#include "base/nearest.h"
#include "diagnosis/wording/wording.h"

void proposal_init(struct proposal *proposal, const struct diagnosis_input *input)
{
    *proposal = (struct proposal){input, .finding = NO_VALUE};
    scenario_init(&proposal->scenario, input->graph);
}

void proposal_free(struct proposal *proposal)
{
    scenario_free(&proposal->scenario);
    vec_free(&proposal->fixed);
    free(proposal->text);
}

void proposal_fix(struct proposal *proposal, const struct finding *finding)
{
    vec_each (fixed, &proposal->fixed)
        if (*fixed == finding)
            return;
    vec_push(&proposal->fixed, finding);
    enum refusal refusal = fix_apply(&proposal->scenario, proposal->input, finding->group);
    proposal->refusal = proposal->refusal ? proposal->refusal : refusal;
    proposal->finding = proposal->text ? NO_VALUE : (int64_t)finding->order + 1;
    say_fix(&proposal->text, proposal->input, finding, true);
}

/* Its id, its name with or without the number at the end, or both as reports print them. */
static bool is_called(const struct thread_activity *thread, const char *name)
{
    const char *comm = thread->who.comm ? thread->who.comm : "";
    int64_t tid = 0;
    const char *rest = units_parse_integer(name, INT32_MAX, &tid);
    return (rest && !*rest && tid == thread->who.tid) || strcmp(comm, name) == 0 ||
           (strlen(name) == roles_stem_length(comm) && after_prefix(comm, name)) ||
           strcmp(phrase_thread(&thread->who).text, name) == 0;
}

bool proposal_speed_up_thread(struct proposal *proposal, struct faster faster)
{
    const struct thread_activity *first = NULL;
    int64_t count = 0;
    vec_each (thread, &proposal->input->activity->threads) {
        if (!thread->in_scope || !is_called(thread, faster.name))
            continue;
        scenario_thread(&proposal->scenario, thread)->is_target = true;
        scenario_thread(&proposal->scenario, thread)->run /= faster.factor;
        first = first ? first : thread;
        count +=
            thread == first || ratio(thread->on_cpu_ns, first->on_cpu_ns) >= A_LITTLE * A_LITTLE
                ? activity_thread_count(thread)
                : 0;
    }
    if (first)
        say_faster_thread(&proposal->text, first, count, faster.factor);
    proposal->scenario.counts_siblings |= first != NULL;
    return first;
}

static bool calls(const struct graph *graph, const struct thread_activity *thread, const char *name)
{
    map_each (entry, &thread->samples.weights)
        if (stack_has_function(samples_stack(entry), name))
            return true;
    vec_each (visit, &thread->visits)
        if (stack_has_function(graph_site(graph, visit->place)->example.stack, name))
            return true;
    return false;
}

bool proposal_speed_up_function(struct proposal *proposal, struct faster faster)
{
    bool is_known = false;
    vec_each (thread, &proposal->input->activity->threads) {
        if (!thread->in_scope || !calls(proposal->input->graph, thread, faster.name))
            continue;
        is_known = true;
        vec_each (peer, &thread->role->threads)
            scenario_thread(&proposal->scenario, *peer)->is_target = true;
    }
    if (!is_known)
        return false;
    scenario_speed_up_function(&proposal->scenario, faster.name, faster.factor);
    proposal->scenario.counts_siblings = true;
    say_faster_function(&proposal->text, faster.name, faster.factor);
    return true;
}

const struct program *question_main_program(const struct diagnosis_input *input)
{
    const struct program *main = NULL;
    vec_each (each, &input->graph->programs)
        if ((*each)->in_scope &&
            (input_is_narrowed(input) || !activity_is_servant((*each)->first)) &&
            (!main || (*each)->on_cpu_ns > main->on_cpu_ns))
            main = *each;
    return main;
}

void proposal_aim_at_scope(struct proposal *proposal)
{
    const struct program *main = question_main_program(proposal->input);
    vec_each (thread, &proposal->input->activity->threads)
        scenario_thread(&proposal->scenario, thread)->is_target |=
            main && thread->in_scope &&
            program_family(thread->role->program) == program_family(main) &&
            ratio(thread->role->on_cpu_ns, main->on_cpu_ns) >= A_LITTLE;
    proposal->scenario.counts_siblings = true;
}

static bool is_pinned(const struct diagnosis_input *input, const struct thread_activity *thread)
{
    for (size_t i = 0; i < input->cpu_count; i++)
        if (!cpu_list_has(thread->affinity, (int)input->cpus[i].cpu))
            return true;
    return false;
}

void proposal_set_cpus(struct proposal *proposal, int64_t cpus)
{
    bool was_pinned = false;
    vec_each (thread, &proposal->input->activity->threads) {
        struct thread_change *change = scenario_thread(&proposal->scenario, thread);
        bool is_own = thread->in_scope && !thread->kernel;
        /* A machine that shrinks takes the others' CPUs too. */
        change->is_unpinned |= is_own || cpus < (int64_t)proposal->input->cpu_count;
        was_pinned =
            was_pinned || (is_own && thread->on_cpu_ns && is_pinned(proposal->input, thread));
    }
    proposal->scenario.cpus = cpus;
    proposal->scenario.is_about_cpus = true;
    say_cpu_count(&proposal->text, cpus, was_pinned && input_is_narrowed(proposal->input));
}

static bool ask_without(struct proposal *proposal, const char *name, const struct table *findings,
                        struct error *error)
{
    int64_t number = 0;
    const char *rest = units_parse_integer(name, INT32_MAX, &number);
    bool is_known = false;
    AUTO_FREE char *all = NULL;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = table_row(findings, i);
        memory_append(&all, "%s%zu (%s)", i ? ", " : "", i + 1, finding->id);
        if (rest && !*rest ? number == (int64_t)i + 1 : strcmp(finding->id, name) == 0) {
            proposal_fix(proposal, finding);
            is_known = true;
        }
    }
    return is_known ||
           (all ? error_set(error, "this trace has no finding '%s'; it has %s", name, all)
                : error_set(error,
                            "this trace has no finding '%s', nor any other; try --faster or --cpus",
                            name));
}

static void offer_functions(struct nearest *nearest, const struct stack *stack)
{
    stack_each (frame, stack)
        if (frame->symbol && frame->kind != FRAME_KERNEL)
            nearest_offer(nearest, frame->symbol);
}

static bool fail_on_name(const struct diagnosis_input *input, const char *name, struct error *error)
{
    struct nearest threads = {name}, functions = {name};
    vec_each (thread, &input->activity->threads) {
        if (!thread->in_scope)
            continue;
        if (thread->who.comm)
            nearest_offer(&threads, thread->who.comm);
        map_each (entry, &thread->samples.weights)
            offer_functions(&functions, samples_stack(entry));
        vec_each (visit, &thread->visits)
            offer_functions(&functions, graph_site(input->graph, visit->place)->example.stack);
    }
    AUTO_FREE char *thread_names = nearest_list(&threads),
                   *function_names = nearest_list(&functions);
    return error_set(error,
                     "no thread or sampled function in the scope is called '%s'; the nearest "
                     "threads are %s, and %s%s",
                     name, thread_names ? thread_names : "none",
                     function_names ? "functions "
                                    : "no stack there names a function in user space",
                     function_names ? function_names : "");
}

bool proposal_ask(struct proposal *proposal, const struct question *question,
                  const struct table *findings, struct error *error)
{
    /* A fix may spread work over all the CPUs that there are to be. */
    proposal->scenario.cpus = question->cpus;
    vec_each (name, &question->without)
        if (!ask_without(proposal, *name, findings, error))
            return false;
    vec_each (faster, &question->faster)
        if (!proposal_speed_up_thread(proposal, *faster) &&
            !proposal_speed_up_function(proposal, *faster))
            return fail_on_name(proposal->input, faster->name, error);
    if (question->cpus)
        proposal_set_cpus(proposal, question->cpus);
    if (question->faster.count || question->cpus)
        proposal->finding = NO_VALUE;
    if (!question->without.count && !question->faster.count)
        proposal_aim_at_scope(proposal);
    return true;
}

#include "diagnosis/gains/whatif.h"

#include <math.h>

#include "analysis/roles.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/wording/wording.h"

/* Of threads, and of functions, that are tried unasked. */
#define MOST_TRIED 3
#define TRIED_FACTOR 2

#define ROW struct estimate_row
const struct column whatif_columns[] = {
    COLUMN(change, NULL, COLUMN_TEXT, "what is different"),
    COLUMN(finding, NULL, COLUMN_NUMBER,
           "the number in `explain` of the one that it fixes, or null"),
    COLUMN(speedup, NULL, COLUMN_REAL, "the work done in a second, after over before; or null"),
    COLUMN(low, NULL, COLUMN_REAL, "the least that it may be"),
    COLUMN(high, NULL, COLUMN_REAL, "and the most"),
    COLUMN(latency, NULL, COLUMN_REAL,
           "for threads that wait for work, the time for a piece of it, before over after"),
    COLUMN(next_limit, NULL, COLUMN_TEXT, "what bounds the program then, as a limit's kind"),
    COLUMN(replay_error, NULL, COLUMN_REAL, "how far the replay without it is from the trace"),
    COLUMN(reason, NULL, COLUMN_TEXT, "why there is no estimate, or null"),
    COLUMN(summary, NULL, COLUMN_TEXT, "in words"),
    {0},
};

struct whatif {
    struct report report;
    const struct question *question;
    struct report *diagnosis;
    VEC(struct estimate_row) rows;
    bool has_failed;
    struct error error;
};

/* The replay keeps each wait for a lock, with its wake-up and its calls. But where faster code has
 * gained in spite of a lock, it ran under that lock, and may now be too brief for others to meet.
 */
static void allow_for_fewer_waits(struct gain *gain, struct proposal *proposal)
{
    const struct graph *graph = proposal->input->graph;
    struct scenario *scenario = &proposal->scenario;
    if (gain->refusal || !scenario->functions.count || gain->estimate.next_limit != BOUND_LOCK ||
        gain->estimate.low < LEAST_GAIN)
        return;
    vec_each (thread, &graph->activity->threads)
        vec_each (visit, &thread->visits)
            if (scenario_thread(scenario, thread)->is_target &&
                graph_site(graph, visit->place)->reason == REASON_LOCK)
                scenario_remove_site(scenario, graph_site(graph, visit->place));
    double most = 1;
    vec_each (function, &scenario->functions)
        most = fmax(most, 1 / function->share);
    struct gain freed = gain_of_scenario(proposal->input, scenario);
    if (!freed.refusal)
        gain->estimate.high = fmax(gain->estimate.high, fmin(freed.estimate.high, most));
}

/* It frees the proposal. */
static void answer(struct whatif *whatif, struct proposal *proposal)
{
    const struct diagnosis_input *input = proposal->input;
    struct gain gain = proposal->refusal ? (struct gain){proposal->refusal}
                                         : gain_of_scenario(input, &proposal->scenario);
    allow_for_fewer_waits(&gain, proposal);
    const struct estimate *estimate = &gain.estimate;
    struct estimate_row row = {phrase_keep(input, memory_printf("%s", proposal->text)),
                               .summary = phrase_keep(input, wording_gain(proposal->text, &gain)),
                               .reason = phrase_keep(input, wording_refusal(&gain)),
                               NAN,
                               NAN,
                               NAN,
                               NAN,
                               estimate->has_run ? estimate->replay_error : NAN,
                               proposal->finding,
                               whatif->rows.count};
    if (!gain.refusal) {
        row.next_limit = wording_bound(estimate->next_limit);
        row.speedup = estimate->speedup;
        row.low = estimate->low;
        row.high = estimate->high;
        row.latency = estimate->latency;
    }
    vec_push(&whatif->rows, row);
    proposal_free(proposal);
}

static void try_findings(struct whatif *whatif, const struct diagnosis_input *input)
{
    const struct table *findings = &whatif->diagnosis->tables[DIAGNOSIS_FINDINGS];
    struct proposal all, one;
    size_t faults = 0;
    proposal_init(&all, input);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = table_row(findings, i);
        if (!finding->group)
            continue;
        proposal_init(&one, input);
        proposal_fix(&one, finding);
        if (!one.refusal && finding->severity >= SEVERITY_WARNING) {
            proposal_fix(&all, finding);
            faults++;
        }
        answer(whatif, &one);
    }
    if (faults > 1)
        answer(whatif, &all);
    else
        proposal_free(&all);
}

/* Adds the name, unless it is there or there are enough. */
static bool is_new(const char **tried, const char *name)
{
    for (size_t i = 0; name && i < MOST_TRIED && tried[i] != name; i++) {
        if (!tried[i]) {
            tried[i] = name;
            return true;
        }
    }
    return false;
}

static void try_code(struct whatif *whatif, const struct diagnosis_input *input,
                     const struct program *main)
{
    const char *threads[MOST_TRIED] = {0}, *functions[MOST_TRIED] = {0};
    struct proposal proposal;
    vec_each (thread, &input->activity->threads) {
        const struct role *role = thread->role;
        if (!thread->in_scope || thread != role->threads.items[0] ||
            (role->program != main && !input_is_narrowed(input)) ||
            ratio(role->on_cpu_ns, main->on_cpu_ns) < A_LITTLE || !thread->who.comm)
            continue;
        const char *stem = strpool_add(input->strings, thread->who.comm,
                                       role->count > 1 ? roles_stem_length(thread->who.comm)
                                                       : strlen(thread->who.comm));
        struct samples samples = samples_of(thread, true);
        struct hotspot hot = hotspots_of(&samples, input->strings).spots[0];
        const char *name = samples.count >= LEAST_SAMPLES && hot.share >= A_LITTLE
                               ? known_users_function(hot.stack, NULL)
                               : NULL;
        /* A thread that is all in one function would give the same answer. */
        if (!name || hot.share < NEARLY_ALL) {
            proposal_init(&proposal, input);
            proposal_speed_up_thread(&proposal, (struct faster){stem, TRIED_FACTOR});
            /* Two roles may have one name, which then means the threads of both. */
            if (is_new(threads, strpool_add(input->strings, proposal.text, strlen(proposal.text))))
                answer(whatif, &proposal);
            else
                proposal_free(&proposal);
        }
        if (is_new(functions, name)) {
            proposal_init(&proposal, input);
            /* Only threads of the role that are outside the scope may have run it. */
            if (proposal_speed_up_function(&proposal, (struct faster){name, TRIED_FACTOR}))
                answer(whatif, &proposal);
            else
                proposal_free(&proposal);
        }
        samples_free(&samples);
    }
    proposal_init(&proposal, input);
    proposal_set_cpus(&proposal, TRIED_FACTOR * (int64_t)input->cpu_count);
    proposal_aim_at_scope(&proposal);
    answer(whatif, &proposal);
}

static int compare_rows(const void *left, const void *right)
{
    const struct estimate_row *a = left, *b = right;
    int order = compare_reals(gain_rank(b->speedup), gain_rank(a->speedup));
    order = order ? order : compare_reals(gain_rank(b->latency), gain_rank(a->latency));
    return order ? order : compare64((int64_t)a->order, (int64_t)b->order);
}

static void observe(void *user, const struct diagnosis_input *input)
{
    struct whatif *whatif = user;
    const struct question *question = whatif->question;
    const struct program *main = question_main_program(input);
    if (!(input->context->info->sees & SEES_WAKEUPS)) {
        AUTO_FREE char *reason = wording_refusal(&(struct gain){REFUSAL_NO_WAKEUPS});
        whatif->has_failed = !error_set(&whatif->error, "%s", reason);
    } else if (question->without.count || question->faster.count || question->cpus) {
        struct proposal proposal;
        proposal_init(&proposal, input);
        whatif->has_failed = !proposal_ask(
            &proposal, question, &whatif->diagnosis->tables[DIAGNOSIS_FINDINGS], &whatif->error);
        if (whatif->has_failed)
            proposal_free(&proposal);
        else
            answer(whatif, &proposal);
    } else {
        try_findings(whatif, input);
        if (main && main->on_cpu_ns)
            try_code(whatif, input, main);
        vec_sort(&whatif->rows, compare_rows);
    }
}

static void finish(struct report *report, const struct period *period)
{
    struct whatif *whatif = (struct whatif *)report;
    whatif->diagnosis->finish(whatif->diagnosis, period);
    double error = NAN;
    vec_each (row, &whatif->rows)
        error = fmax(error, row->replay_error);
    facts_real(&report->members, "replay_error", error);
    report->tables[0] = TABLE("estimates", whatif_columns, &whatif->rows);
}

static void release(struct report *report)
{
    report_destroy(((struct whatif *)report)->diagnosis);
    vec_free(&((struct whatif *)report)->rows);
}

struct report *whatif_report_create(const struct analysis_context *context,
                                    const struct question *question)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct whatif *whatif = report_create(sizeof(*whatif), &prototype, context);
    whatif->question = question;
    whatif->diagnosis = diagnosis_with_gains_create(context);
    diagnosis_observe(whatif->diagnosis, observe, whatif);
    return &whatif->report;
}

bool whatif_check(const struct report *report, struct error *error)
{
    const struct whatif *whatif = (const struct whatif *)report;
    if (whatif->has_failed)
        *error = whatif->error;
    return !whatif->has_failed;
}

#include "diagnosis/comparison/comparison.h"

#include "diagnosis/comparison/headline.h"
#include "diagnosis/diagnosis.h"

struct side_report {
    struct report report;
    struct comparison *comparison;
    enum side side;
    struct report *times, *diagnosis;
};

static void observe(void *user, const struct diagnosis_input *input)
{
    struct side_report *own = user;
    struct comparison_side *side = &own->comparison->sides[own->side];
    run_gather(&side->run, input, &own->comparison->names, own->side);
    kept_waits_fill(&side->waits, input, &own->comparison->names);
}

static void compare_waits(struct comparison *comparison)
{
    const struct comparison_side *a = &comparison->sides[BEFORE], *b = &comparison->sides[AFTER];
    if (!a->run.has_events || !b->run.has_events)
        return;
    if ((a->diagnosis.sees ^ b->diagnosis.sees) & (SEES_WAKEUPS | SEES_REASONS) ||
        a->run.is_scoped != b->run.is_scoped)
        vec_push(&comparison->diff.notes,
                 "Waits are not compared: the two do not see the same of them.");
    else
        wait_changes_find(&comparison->waits, (const kept_wait_list *[]){&a->waits, &b->waits},
                          (int64_t[]){a->run.work.length_ns, b->run.work.length_ns},
                          comparison->is_same_work, &comparison->names);
}

static void compare_diagnoses(struct comparison *comparison)
{
    const struct kept_diagnosis *const sides[] = {&comparison->sides[BEFORE].diagnosis,
                                                  &comparison->sides[AFTER].diagnosis};
    if (finding_changes_find(&comparison->findings, sides, &comparison->names))
        vec_push(&comparison->diff.notes,
                 "Findings that only one of the two could show are left out; `cpuwhy explain` has "
                 "them.");
    limit_changes_find(&comparison->limits, sides, &comparison->names);
}

static void describe(struct report *report, struct comparison *comparison,
                     const struct speedup *speedup)
{
    static const char *const keys[SIDES] = {"before", "after"};
    facts_real(&report->members, "speedup", speedup->factor.value);
    facts_real(&report->members, "speedup_low", speedup->factor.low);
    facts_real(&report->members, "speedup_high", speedup->factor.high);
    facts_text(&report->members, "measure", headline_measure(speedup));
    facts_text(&report->members, "summary", comparison->headline);
    for (enum side side = 0; side < SIDES; side++) {
        const struct run *run = &comparison->sides[side].run;
        facts *about = &comparison->diff.sides[side];
        facts_text(about, "command", run->command);
        facts_number(about, "duration_ns", run->end ? run->work.length_ns : NO_VALUE);
        facts_number(about, "exit_code", run->exit_code);
        facts_number(about, "signal", run->signal);
        facts_object(&report->members, keys[side], about);
    }
}

static void compare(struct report *report, struct comparison *comparison)
{
    static const struct column warning[] = {{.key = "warning", .type = COLUMN_TEXT}, {0}};
    static const struct column note[] = {{.key = "note", .type = COLUMN_TEXT}, {0}};
    const struct comparison_side *a = &comparison->sides[BEFORE], *b = &comparison->sides[AFTER];
    const struct run *const runs[] = {&a->run, &b->run};
    struct speedup speedup = speedup_find(runs, &comparison->names);
    struct diff *diff = &comparison->diff;
    comparison->headline = headline_say(&speedup, runs);
    comparison->is_same_work = speedup.basis == SPEEDUP_BY_TIME;
    diff_find(diff, &a->times, &b->times, comparison->is_same_work);
    compare_diagnoses(comparison);
    compare_waits(comparison);
    describe(report, comparison, &speedup);

    struct table *tables = report->tables;
    tables[COMPARISON_CHANGES] = TABLE("changes", diff_columns, &diff->changes);
    tables[COMPARISON_FINDINGS] = TABLE("findings", finding_change_columns, &comparison->findings);
    tables[COMPARISON_LIMITS] = TABLE("limits", limit_change_columns, &comparison->limits);
    tables[COMPARISON_WAITS] = TABLE("waits", wait_change_columns, &comparison->waits);
    tables[COMPARISON_WARNINGS] = TABLE("warnings", warning, &diff->warnings);
    tables[COMPARISON_NOTES] = TABLE("notes", note, &diff->notes);
}

static void finish(struct report *report, const struct period *period)
{
    struct side_report *own = (struct side_report *)report;
    struct comparison *comparison = own->comparison;
    own->times->finish(own->times, period);
    own->diagnosis->finish(own->diagnosis, period);
    kept_diagnosis_fill(&comparison->sides[own->side].diagnosis, own->diagnosis,
                        &comparison->names);
    if (own->side == AFTER)
        compare(report, comparison);
}

static void release(struct report *report)
{
    report_destroy(((struct side_report *)report)->times);
    report_destroy(((struct side_report *)report)->diagnosis);
}

struct report *comparison_report_create(const struct analysis_context *context, const char *event,
                                        struct comparison *comparison, enum side side)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct side_report *own = report_create(sizeof(*own), &prototype, context);
    own->comparison = comparison;
    own->side = side;
    comparison->sides[side].times.strings = &comparison->names.strings;
    own->times = diff_side_report_create(context, event, &comparison->sides[side].times);
    own->diagnosis = diagnosis_with_gains_create(context);
    diagnosis_observe(own->diagnosis, observe, own);
    return &own->report;
}

const struct comparison *comparison_of(const struct report *report)
{
    return ((const struct side_report *)report)->comparison;
}

void comparison_free(struct comparison *comparison)
{
    for (enum side each = 0; each < SIDES; each++) {
        struct comparison_side *side = &comparison->sides[each];
        diff_side_free(&side->times);
        thread_work_free(&side->run.work.threads);
        kept_diagnosis_free(&side->diagnosis);
        kept_waits_free(&side->waits);
    }
    free(comparison->headline);
    diff_free(&comparison->diff);
    vec_free(&comparison->findings);
    vec_free(&comparison->limits);
    vec_free(&comparison->waits);
    map_free(&comparison->names.sides);
    strpool_free(&comparison->names.strings);
}

#include "report/audit/audit.h"

#include "report/audit/breakdown.h"
#include "report/audit/judgement.h"
#include "report/audit/shortfall.h"
#include "report/audit/wording.h"

/* With more of its samples than this in time that the ledger has wrong, a file has the switches of
 * only some tasks. */
#define MOST_UNVOUCHED 0.1

#define ROW struct audit_event

const struct column audit_columns[] = {
    COLUMN(name, "EVENT", COLUMN_TEXT, "the sampled event"),
    COLUMN(expected, "DUE", COLUMN_NUMBER, "samples due; the sum of the next six"),
    COLUMN(received, "RECEIVED", COLUMN_NUMBER, "samples that came"),
    COLUMN(throttled, "THROTTLED", COLUMN_NUMBER, "due while the kernel had stopped the event"),
    COLUMN(lost, "LOST", COLUMN_NUMBER, "its share of a full ring's losses, and the hardware's"),
    COLUMN(excluded, NULL, COLUMN_NUMBER, "at an excluded privilege level; null if unknown"),
    COLUMN(multiplexed, NULL, COLUMN_NUMBER, "due while it had no counter; null if unknown"),
    COLUMN(unexplained, "UNEXPLAINED", COLUMN_NUMBER, "the rest; negative for a surplus"),
    COLUMN(idle, NULL, COLUMN_NUMBER, "the idle task's, among those due and those received"),
    COLUMN(throttle_records, NULL, COLUMN_NUMBER, "how often it was throttled"),
    COLUMN(throttled_ns, NULL, COLUMN_NUMBER, "for how long, on a CPU"),
    COLUMN(expected_least, NULL, COLUMN_NUMBER, "where the samples due are unknown: at least"),
    COLUMN(expected_most, NULL, COLUMN_NUMBER, "and at most"),
    COLUMN(frequency, NULL, COLUMN_NUMBER, "the samples a second that were asked for"),
    COLUMN(period, NULL, COLUMN_NUMBER, "or else the events for each sample"),
    COLUMN(evidence, NULL, COLUMN_TEXT,
           "for the samples due: counter, cpu-time, switches, ledger or none"),
    COLUMN(verdict, "VERDICT", COLUMN_TEXT, "sound, biased or undetermined"),
    COLUMN(summary, NULL, COLUMN_TEXT, "why"),
    COLUMN(advice, NULL, COLUMN_TEXT, "what to do, or null"),
    COLUMN(command, NULL, COLUMN_TEXT, "the recording again, at a rate that would work; or null"),
    NESTED(threads, breakdown_thread_columns, "by thread, the largest shortfall first"),
    NESTED(cpus, breakdown_cpu_columns, "by CPU, where the samples have one"),
    NESTED(intervals, breakdown_interval_columns, "over time, in at most 16 parts"),
    {0},
};

const char *audit_verdict(enum soundness soundness)
{
    return soundness == SOUND ? "sound" : soundness == BIASED ? "biased" : "undetermined";
}

static const char *const basis_names[] = {[BASIS_NONE] = "none",
                                          [BASIS_LEDGER] = "ledger",
                                          [BASIS_SWITCHES] = "switches",
                                          [BASIS_GIVEN] = "cpu-time"};

static void on_span(struct sink *sink, const struct span *span)
{
    expected_take_span(&((struct audit *)sink)->evidence.expected, span);
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    evidence_take(&((struct audit *)sink)->evidence, mark);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    evidence_end_thread(&((struct audit *)sink)->evidence, thread);
}

static bool has_ledger(const struct audit *audit)
{
    int64_t received = 0, unvouched = 0;
    for (size_t i = 0; i < audit->report.context.info->sampled_count; i++) {
        received += audit->evidence.events[i].received - audit->evidence.events[i].idle;
        unvouched += audit->evidence.events[i].unvouched;
    }
    return audit->evidence.is_ours ||
           (audit->evidence.expected.busy_ns && ratio(unvouched, received) <= MOST_UNVOUCHED);
}

static void find_basis(struct audit *audit)
{
    enum basis own = audit->evidence.switches.count ? BASIS_SWITCHES
                     : has_ledger(audit)            ? BASIS_LEDGER
                                                    : BASIS_NONE;
    audit->has_lane_time = own != BASIS_NONE;
    audit->time_figure = own == BASIS_LEDGER ? FIGURE_LEDGER_NS : FIGURE_SWITCHED_NS;
    if (audit->basis == BASIS_GIVEN)
        return;
    audit->basis = own;
    audit->on_cpu_ns =
        own == BASIS_NONE
            ? NO_VALUE
            : time_rounded(lane_figure(&audit->evidence.lanes.all, audit->time_figure));
}

/* A group's member was due nothing, and is as sound as the leader that comes before it. */
static void follow_leader(struct audit *audit, struct audit_event *member)
{
    const struct audit_event *before = &audit->events.items[audit->events.count - 1];
    member->period = NO_VALUE;
    member->soundness = before->soundness;
    member->summary = "It was read at each sample of its group's leader, whose verdict it shares.";
    member->advice = member->command = NULL;
}

static void add_event(struct audit *audit, size_t index)
{
    const struct sampled_event *sampled = &audit->report.context.info->sampled[index];
    struct audit_event event = {
        .name = sampled->name,
        .frequency = sampled->traits & TRAIT_FREQUENCY ? sampled->interval : NO_VALUE,
        .period =
            sampled->traits & TRAIT_FREQUENCY || !sampled->interval ? NO_VALUE : sampled->interval,
        .sampled = sampled,
        .index = index,
    };
    shortfall_count(audit, &event);
    breakdown_add(audit, &event);
    judgement_pass(audit, &event);
    wording_add(audit, &event);
    if (sampled->traits & TRAIT_MEMBER && index)
        follow_leader(audit, &event);
    event.evidence = event.is_counted ? "counter" : basis_names[audit->basis];
    event.verdict = audit_verdict(event.soundness);
    audit->soundness = event.soundness > audit->soundness ? event.soundness : audit->soundness;
    vec_push(&audit->events, event);
}

static void finish(struct report *report, const struct period *period)
{
    struct audit *audit = (struct audit *)report;
    const struct source_info *info = report->context.info;
    const struct evidence *evidence = &audit->evidence;
    evidence_finish(&audit->evidence, period);
    audit->length_ns = period->end_ns - period->start_ns;
    find_basis(audit);
    audit->soundness = info->sampled_count ? SOUND : UNDETERMINED;
    for (size_t i = 0; i < info->sampled_count; i++)
        add_event(audit, i);

    facts_text(&audit->basis_facts, "basis", basis_names[audit->basis]);
    facts_number(&audit->basis_facts, "on_cpu_ns", audit->on_cpu_ns);
    facts_number(&audit->basis_facts, "span_ns", evidence->end_ns - evidence->start_ns);
    facts_text(&report->members, "verdict", audit_verdict(audit->soundness));
    facts_object(&report->members, "evidence", &audit->basis_facts);
    report->facts_key = "counts";
    facts_number(&report->facts, "samples", evidence->samples);
    facts_number(&report->facts, "throttles", period_throttles(info, period));
    facts_number(&report->facts, "lost", evidence->lost);
    report->tables[0] = TABLE("events", audit_columns, &audit->events);
}

static void release(struct report *report)
{
    struct audit *audit = (struct audit *)report;
    vec_each (event, &audit->events)
        breakdown_free(event);
    vec_free(&audit->events);
    vec_free(&audit->basis_facts);
    strpool_free(&audit->strings);
    evidence_free(&audit->evidence);
}

struct report *audit_report_create(const struct analysis_context *context, int64_t cpu_time_ns)
{
    struct report prototype = {.finish = finish, .release = release};
    if (context->info->sampled_count)
        prototype.sink =
            (struct sink){.cpu_span = on_span, .mark = on_mark, .thread_done = on_done};
    struct audit *audit = report_create(sizeof(*audit), &prototype, context);
    evidence_init(&audit->evidence, &audit->report.context);
    audit->basis = cpu_time_ns ? BASIS_GIVEN : BASIS_NONE;
    audit->on_cpu_ns = cpu_time_ns;
    return &audit->report;
}

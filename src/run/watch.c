#include "run/watch.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/relay.h"
#include "base/units.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"
#include "run/signals.h"
#include "watch/load_trigger.h"
#include "watch/wait_trigger.h"

#define PATROL_NS (500 * MS)

struct watch {
    const struct watch_options *options;
    struct watch_result *result;
    bool is_live;
    struct source *source;
    struct analysis_context context; /* of the first interval */
    struct source_info info;         /* as the recordings have it */
    struct chunk_ring ring;
    struct recorder recorder;
    struct saver saver;

    struct alarm_sink alarms;
    struct wait_trigger *wait_trigger;
    struct load_trigger *load_trigger;
    struct report *diagnosis; /* of this interval, if a trigger or the metrics need one */
    VEC(bool) findings_told;  /* by trigger: its finding has stood since it was saved */
    int64_t now_ns, stepped_ns;
    bool is_checked, has_ended;

    bool is_pending; /* an alarm waits for what follows it */
    struct saving pending;
    int64_t due_ns;
    int64_t cool_ns; /* when the cool-down ends */
    int64_t passed_over;
    int64_t cramped_ns; /* the ring's start, when it last dropped what it was to keep */
};

static const struct trigger by_signal = {TRIGGER_SIGNAL, "SIGUSR1"};

static bool raise_alarm(void *user, const struct alarm *alarm)
{
    struct watch *watch = user;
    bool is_asked_for = alarm->trigger == &by_signal;
    if (watch->is_pending) {
        watch->pending.others++;
        if (is_asked_for)
            watch->due_ns = max64(watch->due_ns, alarm->end_ns + watch->options->after_ns);
        return true;
    }
    if (alarm->end_ns < watch->cool_ns && !is_asked_for) {
        watch->passed_over += !alarm->is_repeat;
        watch->result->passed_over += !alarm->is_repeat;
        return false;
    }
    watch->is_pending = true;
    watch->pending = (struct saving){*alarm, .passed_over = watch->passed_over};
    watch->passed_over = 0;
    watch->due_ns = alarm->end_ns + watch->options->after_ns;
    if (!is_asked_for)
        watch->cool_ns = alarm->end_ns + watch->options->cooldown_ns;
    return true;
}

/* A file can wait for its saves, and so none of them is ever turned down. */
static void save(struct watch *watch)
{
    struct saving *saving = &watch->pending;
    saving->start_ns = max64(chunk_ring_start_ns(&watch->ring), watch->context.start_ns);
    saving->end_ns = watch->now_ns;
    saving->realtime_offset_ns = watch->info.realtime_offset_ns;
    saving->is_cramped |= watch->cramped_ns > saving->alarm.end_ns - watch->options->keep_ns;
    saver_start(&watch->saver, &watch->recorder, saving);
    watch->is_pending = false;
    if (!watch->is_live)
        saver_wait(&watch->saver);
}

/* Short of room, it saves early rather than drop the moment of the alarm. */
static void trim_ring(struct watch *watch)
{
    const struct watch_options *options = watch->options;
    struct chunk_ring *ring = &watch->ring;
    for (int64_t next_ns = 0; (next_ns = chunk_ring_next_start_ns(ring)) != NO_VALUE;) {
        const struct alarm *alarm = watch->is_pending ? &watch->pending.alarm : NULL;
        if (next_ns > (alarm ? alarm->end_ns : watch->now_ns) - options->keep_ns) {
            if ((int64_t)ring->size <= options->ring_bytes)
                return;
            if (alarm && next_ns > alarm->start_ns) {
                watch->pending.is_cramped = true;
                save(watch);
            }
            watch->cramped_ns = next_ns;
        }
        chunk_ring_drop(ring);
    }
}

static void take_request(struct watch *watch)
{
    if (!signals_take_request())
        return;
    int64_t time_ns = watch->is_live && !watch->has_ended ? units_now_ns() : watch->now_ns;
    struct alarm alarm = alarm_create(&by_signal, time_ns, time_ns);
    alarm_tell(&alarm, "a recording was asked for");
    raise_alarm(watch, &alarm);
}

static void look(struct watch *watch, struct ledger *ledger)
{
    bool is_step = watch->now_ns % LOAD_TRIGGER_STEP_NS == 0 && watch->now_ns > watch->stepped_ns;
    if (is_step || watch->has_ended)
        ledger_advance(ledger, watch->now_ns);
    if (is_step) {
        watch->stepped_ns = watch->now_ns;
        load_trigger_step(watch->load_trigger, watch->now_ns);
    }
    if ((is_step && watch->now_ns % PATROL_NS == 0) || watch->has_ended)
        wait_trigger_check(watch->wait_trigger, watch->has_ended);
    take_request(watch);
}

/* The cost is that of the whole watch, which is not that of one recording. */
static void follow_info(struct watch *watch)
{
    watch->info = watch->source->info;
    watch->info.cost_ns = NO_VALUE;
    if (watch->context.scope)
        watch->info.scope = watch->context.scope->text;
}

static bool on_fed(void *user, struct source *source, struct ledger *ledger,
                   const struct batch *batch, struct error *error)
{
    struct watch *watch = user;
    watch->source = source;
    watch->now_ns = batch->watermark_ns;
    watch->has_ended = batch->last;
    follow_info(watch);
    if (!recorder_add(&watch->recorder, batch, ledger, error))
        return false;
    if (!watch->wait_trigger)
        return true;
    if (!watch->is_checked) {
        if (!triggers_check(&watch->options->triggers, &source->info, watch->context.scope, error))
            return false;
        watch->options->started(watch->options->saver.user);
        watch->is_checked = true;
        if (watch->is_live)
            triggers_warn(&watch->options->triggers, &source->info, watch->options->saver.warn);
    }
    if (!watch->is_live && watch->has_ended)
        triggers_warn(&watch->options->triggers, &source->info, watch->options->saver.warn);
    look(watch, ledger);
    if (watch->is_pending && watch->now_ns >= watch->due_ns)
        save(watch);
    trim_ring(watch);
    saver_poll(&watch->saver);
    return true;
}

static void on_keep_names(void *user, struct strpool *strings)
{
    recording_writer_keep_names(((struct watch *)user)->recorder.writer, strings);
}

static struct report *on_create(void *user, const struct analysis_context *context)
{
    struct watch *watch = user;
    const struct triggers *triggers = &watch->options->triggers;
    if (!watch->wait_trigger) {
        watch->context = *context;
        watch->wait_trigger = wait_trigger_create(triggers, &watch->alarms, context);
        watch->load_trigger = load_trigger_create(triggers, &watch->alarms, context);
    }
    wait_trigger_attach(watch->wait_trigger);
    load_trigger_attach(watch->load_trigger);
    metrics_file_begin(watch->options->metrics, context);
    bool diagnoses = triggers_have(triggers, TRIGGER_FINDING) ||
                     metrics_file_wants_diagnosis(watch->options->metrics);
    watch->diagnosis = triggers_need_stalls(triggers) ? diagnosis_with_stalls_create(context)
                       : diagnoses                    ? diagnosis_report_create(context)
                                                      : NULL;
    return watch->diagnosis ? watch->diagnosis : report_create_empty(context);
}

static struct alarm alarm_of_finding(const struct trigger *trigger, const struct finding *finding,
                                     const struct period *period)
{
    struct alarm alarm = alarm_create(trigger, period->start_ns, period->end_ns);
    struct identity who = {NO_VALUE, NO_VALUE};
    vec_each (fact, &finding->subject) {
        if (strcmp(fact->key, "cpu") == 0)
            alarm.cpu = fact->number;
        else if (strcmp(fact->key, "tid") == 0)
            who.tid = fact->number;
        else if (strcmp(fact->key, "pid") == 0)
            who.pid = fact->number;
        else if (strcmp(fact->key, "comm") == 0)
            who.comm = fact->text;
    }
    alarm_name_thread(&alarm, &who);
    alarm.value_ns = finding->impact_ns;
    alarm_tell(&alarm, "%s", finding->title);
    return alarm;
}

static void judge_findings(struct watch *watch, const struct table *findings,
                           const struct period *period)
{
    const struct triggers *triggers = &watch->options->triggers;
    vec_each (trigger, &triggers->list) {
        const struct finding *found = NULL;
        for (size_t i = findings->count; i--;)
            if (strcmp(((const struct finding *)table_row(findings, i))->id, trigger->text) == 0)
                found = table_row(findings, i);
        bool *told = vec_at(&watch->findings_told, trigger - triggers->list.items);
        if (found && !*told) {
            struct alarm alarm = alarm_of_finding(trigger, found, period);
            *told = raise_alarm(watch, &alarm);
        }
        *told &= found != NULL;
    }
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    struct watch *watch = user;
    watch->result->watched_ns = period->end_ns - period->window_ns;
    watch->result->lost_events += period->tally.lost_events;
    if (watch->diagnosis)
        judge_findings(watch, &report->tables[DIAGNOSIS_FINDINGS], period);
    if (watch->has_ended && watch->is_pending)
        save(watch);
    return metrics_file_end(watch->options->metrics, watch->diagnosis, period, error);
}

bool watch_run(const struct watch_options *options, const struct session_options *session,
               struct watch_result *result, struct error *error)
{
    struct watch watch = {
        .options = options,
        .result = result,
        .is_live = !session->input,
        .ring = {options->keep_ns, options->ring_bytes},
        .alarms = {raise_alarm, &watch, session->input ? 0 : getpid()},
        .cramped_ns = NO_VALUE,
    };
    struct session_hooks hooks = {.create = on_create,
                                  .emit = on_emit,
                                  .warn = options->saver.warn,
                                  .user = &watch,
                                  .fed = on_fed,
                                  .keep_names = on_keep_names,
                                  .step_ns = LOAD_TRIGGER_STEP_NS};
    struct session_result unwanted;
    *result = (struct watch_result){0};
    signals_catch_requests();
    relay_forbid();
    recorder_init_ring(&watch.recorder, &watch.ring, &watch.info);
    bool done = saver_open(&watch.saver, &options->saver, error) &&
                session_run(session, &hooks, &unwanted, error);
    saver_wait(&watch.saver);
    result->saved = watch.saver.saved;
    result->failed = watch.saver.failed;

    saver_close(&watch.saver);
    wait_trigger_destroy(watch.wait_trigger);
    load_trigger_destroy(watch.load_trigger);
    recorder_close(&watch.recorder);
    chunk_ring_free(&watch.ring);
    vec_free(&watch.findings_told);
    return done;
}

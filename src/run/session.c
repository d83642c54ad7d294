#include "run/session.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/quote.h"
#include "base/units.h"
#include "formats/open.h"
#include "run/child.h"
#include "run/clip.h"
#include "run/recorder.h"
#include "run/signals.h"
#include "run/slicer.h"
#include "run/trace_check.h"
#include "run/uncut.h"
#include "run/watchlist.h"

/* A parent hears of an exit a moment before the thread's last switch. */
#define EXIT_LAG_NS (5 * MS)

/* An endless session frees names after this long, or once it has learnt this many. */
#define FORGET_NS (10 * SECOND)
#define FORGET_NAMES 5000

struct session {
    const struct session_options *options;
    const struct session_hooks *hooks;
    struct child child;
    struct source *source;
    struct scope scope;
    struct sink matcher; /* shows every thread to the scope, whatever the report looks at */
    struct pipeline pipeline;
    struct watchlist watchlist;
    struct trace_check check;
    struct recorder recorder;
    struct uncut uncut; /* has a ledger only if the recorder needs it */
    struct clip clip;
    struct report *report;
    char *program_name;
    size_t kept_names; /* when names were last freed */
    int64_t forgot_ns;
    int cpu_count;
};

/* The kernel's files all have size 0. */
bool session_reads_plain_file(const struct session_options *options)
{
    const char *input = options->input;
    struct stat status;
    return input && strcmp(input, "-") != 0 && stat(input, &status) == 0 &&
           (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size > 0));
}

static bool is_live(const struct session *session)
{
    return !session->options->input;
}

static bool has_scope_ended(struct session *session)
{
    return session->options->ends_with_scope && session->pipeline.in_window &&
           !session->options->program && watchlist_has_ended(&session->watchlist);
}

static void match_thread(struct sink *sink, const struct thread *thread)
{
    struct session *session = (struct session *)((char *)sink - offsetof(struct session, matcher));
    scope_has_thread(&session->scope, thread);
}

/* A recording that only comes with the result must not cost the result. */
static bool tolerate(struct session *session, const struct error *error)
{
    if (!session->options->recording_is_extra)
        return false;
    AUTO_FREE char *message =
        memory_printf("the trace is not saved (--no-save turns that off): %.*s",
                      (int)strcspn(error->message, ";"), error->message);
    session->hooks->warn(message);
    recorder_close(&session->recorder);
    ledger_destroy(session->uncut.pipeline.ledger);
    session->uncut.pipeline.ledger = NULL;
    return true;
}

static void attach_companion(struct session *session)
{
    if (session->hooks->companion)
        ledger_attach(session->pipeline.ledger, session->hooks->companion);
}

static void warn_of_missing_plus(const struct session *session)
{
    const struct pipeline *pipeline = &session->pipeline;
    AUTO_FREE char *plus = range_suggest_plus(&pipeline->schedule.range, pipeline->window_ns);
    if (!plus || !session->hooks->emit)
        return;
    AUTO_FREE char *message =
        memory_printf("--time begins long before this trace, which starts at %.6f; %s",
                      ratio(pipeline->window_ns, SECOND), plus);
    session->hooks->warn(message);
}

static bool on_window(void *user, struct error *error)
{
    struct session *session = user;
    const struct ledger *ledger = session->pipeline.ledger;
    session->pipeline.reads_ahead =
        session_reads_plain_file(session->options) && !session->source->info.strict;
    if (!trace_check_check_profile(&session->check, error) ||
        !scope_settle(&session->scope, &session->source->info, error))
        return false;
    warn_of_missing_plus(session);
    scope_follow_trees(&session->scope, session->pipeline.ledger);
    if (is_live(session)) {
        for (size_t slot = 0; slot < ledger_slots(ledger); slot++)
            if (ledger_thread(ledger, slot))
                scope_has_thread(&session->scope, ledger_thread(ledger, slot));
        if (!session->options->scope_may_have_ended &&
            !scope_check_matched(&session->scope, ledger, true, error))
            return false;
    }
    attach_companion(session);
    if (session->hooks->started)
        session->hooks->started(session->hooks->user);
    return child_release(&session->child, error) &&
           (recorder_start(&session->recorder, session->options->recording_is_extra, error) ||
            tolerate(session, error));
}

/* Between two intervals, no report holds a name. */
static void forget_names(struct session *session, int64_t now_ns)
{
    struct strpool *strings = &session->source->strings;
    if (now_ns < max64(session->forgot_ns, session->pipeline.window_ns) + FORGET_NS &&
        strings->strings.count < session->kept_names + FORGET_NAMES)
        return;
    ledger_keep_names(session->pipeline.ledger, strings);
    if (session->uncut.pipeline.ledger)
        ledger_keep_names(session->uncut.pipeline.ledger, strings);
    if (session->recorder.writer)
        recording_writer_keep_names(session->recorder.writer, strings);
    if (session->hooks->keep_names)
        session->hooks->keep_names(session->hooks->user, strings);
    live_forget(session->source);
    session->kept_names = strings->strings.count;
    session->forgot_ns = now_ns;
}

static const char *command_of(struct session *session)
{
    const char *command = session->source->info.program;
    if (!command || !session->options->is_passed_on)
        return command;
    if (!session->program_name)
        session->program_name = quote_first_word(command);
    return session->program_name;
}

static void on_begin(void *user, int64_t start_ns)
{
    struct session *session = user;
    if (session->options->is_endless && is_live(session))
        forget_names(session, start_ns);
    if (session->options->records_clip)
        clip_begin(&session->clip, start_ns);
    attach_companion(session);
    struct analysis_context context = {
        .cpu_count = session->cpu_count,
        .ledger = session->pipeline.ledger,
        .info = &session->source->info,
        .scope = &session->scope,
        .start_ns = start_ns,
        .command = command_of(session),
        .is_passed_on = session->options->is_passed_on,
    };
    if (!is_live(session))
        ledger_attach(context.ledger, &session->matcher);
    session->report = session->hooks->create(session->hooks->user, &context);
}

static void on_fed(void *user, const struct event *event)
{
    clip_add(&((struct session *)user)->clip, event);
}

static bool on_end(void *user, const struct period *period, bool last, struct error *error)
{
    struct session *session = user;
    struct report *report = session->report;
    const char *input = session->options->input;
    bool done = !last || is_live(session) || session->scope.inherited ||
                scope_check_matched(&session->scope, session->pipeline.ledger, false, error);
    if (done && session->hooks->emit) {
        trace_check_warn(&session->check, &session->scope, period, last, session->hooks->warn);
        report->context.recording =
            session_reads_plain_file(session->options) ? input : session->recorder.path;
        report->finish(report, period);
        done = session->hooks->emit(session->hooks->user, report, period, error);
    }
    report_destroy(report);
    session->report = NULL;
    return done;
}

/* A recording may be asked anything later, and stacks come with their sites. */
static unsigned spared_of(const struct session_options *options)
{
    if (options->record_path)
        return 0;
    if (options->stacks != STACKS_NONE)
        return options->spared & (SPARE_TIMERS | SPARE_THREAD_COUNTERS);
    return options->wanted == WANTS_PROFILE_FIRST ? SPARE_WAITS : options->spared;
}

static bool open_live(struct session *session, struct error *error)
{
    const struct session_options *options = session->options;
    if (options->program &&
        !child_fork(&session->child, options->program, options->quiet_program, error))
        return false;
    signals_catch(false);
    bool is_for_program = options->program && !options->scope.everything;
    struct live_options live = {
        .duration_ns = options->schedule.duration_ns,
        .interval_ns = options->schedule.interval_ns,
        .ring_bytes = options->ring_bytes,
        .readers = (size_t)options->readers,
        .spool_bytes = options->spool_bytes,
        .stacks = options->stacks,
        .frame_pointers = options->frame_pointers,
        .is_endless = options->is_endless,
        .is_detailed = options->is_detailed,
        .program = session->child.pid,
        .sampling = options->sampling,
        .spared = spared_of(options),
        .warn = session->hooks->warn,
        .backend = options->backend,
        .small = options->small,
        .is_for_some = !session->scope.by_cgroup && (session->scope.by_id || is_for_program),
    };
    session->watchlist =
        (struct watchlist){&session->pipeline, &session->scope, session->child.pid};
    watchlist_offer(&session->watchlist, &live);
    session->source = live_open(&live, error);
    if (!session->source)
        return false;
    session->source->info.scope = options->scope;

    child_describe(&session->child, session->source);
    return true;
}

/* A saved state lacks what a companion would have heard, and the descendants of a process that the
 * recorder did not follow. */
static int64_t wanted_start_ns(const void *user, const struct source_info *info, int64_t window_ns)
{
    const struct session *session = user;
    const char *trees = session->options->scope.trees;
    if (session->hooks->companion ||
        (trees && (!info->scope.trees || strcmp(trees, info->scope.trees) != 0)))
        return window_ns;
    struct range_option range = session->options->schedule.range;
    struct error unwanted; /* the pipeline comes to the same */
    return range_settle(&range, window_ns, info->realtime_offset_ns, &unwanted)
               ? range_start_ns(&range, window_ns)
               : window_ns;
}

static bool open_source(struct session *session, struct error *error)
{
    const char *input = session->options->input;
    if (!input)
        return open_live(session, error);
    if (!session_reads_plain_file(session->options))
        signals_catch(true);
    const struct session_options *options = session->options;
    struct symbol_options symbols = options->symbols;
    symbols.lines = options->sampling.lines;
    symbols.leaves_only = !options->sampling.callers;
    bool wants_names = options->stacks != STACKS_NONE || options->sampling.mode == SAMPLING_PROFILE;
    session->source = formats_open(input, wants_names ? &symbols : NULL, options->wanted, error);
    if (session->source)
        session->source->wanted_start = (struct wanted_start){wanted_start_ns, session};
    return session->source != NULL;
}

static void say_descendants(const struct session *session)
{
    const struct child *child = &session->child;
    AUTO_FREE char *message = NULL;
    if (child->stopped_descendants)
        memory_append(&message, "ended the program, and %zu process%s that it had started",
                      child->stopped_descendants, child->stopped_descendants == 1 ? "" : "es");
    if (child->processes.count)
        memory_append(&message, "%sthe program has left %zu process%s running, such as pid %d",
                      message ? "; " : "", child->processes.count,
                      child->processes.count == 1 ? "" : "es", child->processes.items[0]);
    if (message)
        session->hooks->warn(message);
}

/* The signal that ended the trace has most likely reached the program too. Let it finish. */
static void end_program(struct session *session)
{
    if (session->child.pid)
        descendants_from_ledger(&session->child.processes, session->pipeline.ledger);
    if (signals_stops() && !child_wait(&session->child, CHILD_GRACE_NS) &&
        signals_came_from_terminal() && signals_stops() == 1) {
        session->hooks->warn("waiting for the program to end; Ctrl-C again ends it");
        child_wait(&session->child, INT64_MAX);
    }
    child_stop(&session->child);
    say_descendants(session);
}

static void steer(struct session *session)
{
    struct pipeline *pipeline = &session->pipeline;
    if (!session->hooks->steer || !is_live(session) || !pipeline->in_range)
        return;
    int64_t edge_ns = pipeline->start_ns;
    int64_t interval_ns = session->hooks->steer(session->hooks->user, &edge_ns);
    if (interval_ns) {
        pipeline->schedule.interval_ns = interval_ns;
        pipeline->edge_ns = max64(edge_ns, units_now_ns());
        live_move_edge(session->source, pipeline->edge_ns, interval_ns);
    }
}

/* A heading above streamed rows is written before the ledger has met every CPU. */
static void count_cpus(struct session *session, const struct batch *batch)
{
    for (size_t i = 0; !session->pipeline.in_range && i < batch->count; i++)
        if (batch->events[i].kind == EVENT_SWITCH || batch->events[i].kind == EVENT_RUNNING ||
            batch->events[i].kind == EVENT_SAVED)
            session->cpu_count = (int)max64(session->cpu_count, batch->events[i].cpu + 1);
}

static bool record(struct session *session, const struct batch *read, struct error *error)
{
    struct batch batch = *read;
    if (session->options->records_clip)
        batch = clip_take(&session->clip, read, &session->source->info, &session->scope);
    struct pipeline *uncut = &session->uncut.pipeline;
    if (uncut->ledger && !pipeline_feed(uncut, &batch, error))
        return false;
    const struct ledger *ledger = uncut->ledger ? uncut->ledger : session->pipeline.ledger;
    return recorder_add(&session->recorder, &batch, ledger, error) || tolerate(session, error);
}

/* The analysis may be far behind the present, at `seen_ns`. A second signal drops the rest. */
static void stop_if_over(struct session *session, int64_t seen_ns)
{
    struct source *source = session->source;
    if (child_has_ended(&session->child) || signals_stops())
        source->stop(source, units_now_ns() + EXIT_LAG_NS);
    if (signals_stops() > 1 || has_scope_ended(session))
        source->stop(source, seen_ns + EXIT_LAG_NS);
}

static bool pump(struct session *session, struct error *error)
{
    struct source *source = session->source;
    const struct session_hooks *hooks = session->hooks;
    struct slicer slicer = {hooks->step_ns};
    struct batch batch = {0};
    while (!batch.last && !session->pipeline.done) {
        steer(session);
        if (source->stop)
            stop_if_over(session, batch.watermark_ns);
        if (!slicer_read(&slicer, source, &batch, error))
            return false;
        batch.last |= !source->stop && signals_stops();
        progress_show();
        count_cpus(session, &batch);
        if (!trace_check_check_span(&session->check, &batch, slicer.rest.watermark_ns, error) ||
            !pipeline_feed(&session->pipeline, &batch, error) ||
            !trace_check_check_span(&session->check, &batch, slicer.rest.watermark_ns, error))
            return false;
        if (hooks->fed && !hooks->fed(hooks->user, source, session->pipeline.ledger, &batch, error))
            return false;
        if (!record(session, &batch, error))
            return false;
    }
    signals_end_reading();
    end_program(session);
    child_describe(&session->child, source);
    /* A range that is not in the trace, or a scope that matches nothing, must leave no file. */
    if (session->options->records_clip &&
        !pipeline_finish(&session->pipeline, batch.watermark_ns, error))
        return false;
    if (!recorder_finish(&session->recorder, error) && !tolerate(session, error))
        return false;
    return pipeline_finish(&session->pipeline, batch.watermark_ns, error);
}

bool session_run(const struct session_options *options, const struct session_hooks *hooks,
                 struct session_result *result, struct error *error)
{
    struct session session = {.options = options,
                              .hooks = hooks,
                              .scope = {.doubted_id = options->doubted_id},
                              .matcher = {.thread_done = match_thread}};
    bool done = scope_parse(&session.scope, &options->scope, error) && open_source(&session, error);
    if (done) {
        session.pipeline = (struct pipeline){
            .info = &session.source->info,
            .ledger = ledger_create(&session.source->info),
            .schedule = options->schedule,
            .hooks = {on_window, on_begin, on_end, &session, options->records_clip ? on_fed : NULL},
        };
        session.check =
            (struct trace_check){options, &session.source->info, session.pipeline.ledger, NO_VALUE};
        if (is_live(&session))
            session.pipeline.schedule.duration_ns = 0; /* the source ends by itself */
        recorder_init(&session.recorder, options->record_path, options->may_replace,
                      session_reads_plain_file(options),
                      options->records_clip ? &session.clip.info : &session.source->info);
        session.clip = (struct clip){&session.pipeline, options->redaction};
        session.recorder.redaction = options->redaction;
        if (options->record_path && options->schedule.interval_ns)
            uncut_init(&session.uncut, &session.source->info, &session.scope);
        done = pump(&session, error);
    }
    if (!done)
        recorder_undo(&session.recorder, error);
    result->recorded_bytes = session.recorder.bytes;
    recorder_close(&session.recorder);
    vec_free(&session.clip.events);
    report_destroy(session.report);
    ledger_destroy(session.uncut.pipeline.ledger);
    ledger_destroy(session.pipeline.ledger);
    scope_free(&session.scope);
    source_close(session.source);
    /* That tracing failed is no reason to lose the program's work. */
    if (session.child.released)
        child_wait(&session.child,
                   options->schedule.duration_ns ? options->schedule.duration_ns : INT64_MAX);
    child_stop(&session.child);
    result->program_status = child_exit_status(&session.child);
    vec_free(&session.child.processes);
    free(session.program_name);
    return done;
}

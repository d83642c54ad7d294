#include "run/excerpt.h"

static void put(void *user, const struct event *event, enum event_kind subject)
{
    struct excerpt *excerpt = user;
    vec_push(&excerpt->events,
             redaction_apply(excerpt->redaction, excerpt->pipeline->ledger, event, subject));
}

void excerpt_add(struct excerpt *excerpt, const struct event *event)
{
    if (event->kind != EVENT_SAVED && event->kind != EVENT_SAVED_STACK)
        put(excerpt, event, event->kind);
}

/* The checkpoint is for a reader that does not know the state's layout. */
void excerpt_begin(struct excerpt *excerpt, int64_t start_ns)
{
    event_list checkpoint = {0};
    ledger_checkpoint(excerpt->pipeline->ledger, start_ns, &checkpoint);
    vec_each (event, &checkpoint)
        excerpt_add(excerpt, event);
    vec_free(&checkpoint);
    ledger_save(excerpt->pipeline->ledger, start_ns, put, excerpt);
    excerpt_add(excerpt, &(struct event){.time_ns = start_ns, .kind = EVENT_WINDOW});
}

static void describe(struct excerpt *excerpt, const struct source_info *whole,
                     const struct scope *scope)
{
    const struct pipeline *pipeline = excerpt->pipeline;
    struct source_info *info = &excerpt->info;
    *info = *whole;
    info->scope = scope->text;
    if (pipeline->start_ns > pipeline->window_ns || pipeline->stop_ns != INT64_MAX) {
        info->part_offset_ns =
            or_zero(whole->part_offset_ns) + pipeline->start_ns - pipeline->window_ns;
        info->cost_ns = NO_VALUE;
    }
    if (excerpt->redaction && !excerpt->redaction->has_program) {
        info->program = NULL;
        info->program_pid = info->program_exit_code = NO_VALUE;
        info->program_signal = info->program_stopped = NO_VALUE;
    }
}

struct batch excerpt_take(struct excerpt *excerpt, const struct batch *read,
                          const struct source_info *info, const struct scope *scope)
{
    const struct pipeline *pipeline = excerpt->pipeline;
    struct batch batch = {excerpt->events.items, excerpt->events.count,
                          min64(read->watermark_ns, pipeline->stop_ns),
                          read->last || pipeline->done};
    excerpt->events.count = 0;
    describe(excerpt, info, scope);
    return batch;
}

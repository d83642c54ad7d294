#include "run/clip.h"

static void put(void *user, const struct event *event, enum event_kind subject)
{
    struct clip *clip = user;
    vec_push(&clip->events,
             redaction_apply(clip->redaction, clip->pipeline->ledger, event, subject));
}

void clip_add(struct clip *clip, const struct event *event)
{
    if (event->kind != EVENT_SAVED && event->kind != EVENT_SAVED_STACK)
        put(clip, event, event->kind);
}

/* The checkpoint is for a reader that does not know the state's layout. */
void clip_begin(struct clip *clip, int64_t start_ns)
{
    event_list checkpoint = {0};
    ledger_checkpoint(clip->pipeline->ledger, start_ns, &checkpoint);
    vec_each (event, &checkpoint)
        clip_add(clip, event);
    vec_free(&checkpoint);
    ledger_save(clip->pipeline->ledger, start_ns, put, clip);
    clip_add(clip, &(struct event){.time_ns = start_ns, .kind = EVENT_WINDOW});
}

static void describe(struct clip *clip, const struct source_info *whole, const struct scope *scope)
{
    const struct pipeline *pipeline = clip->pipeline;
    struct source_info *info = &clip->info;
    *info = *whole;
    info->scope = scope->text;
    if (pipeline->start_ns > pipeline->window_ns || pipeline->stop_ns != INT64_MAX) {
        info->part_offset_ns =
            or_zero(whole->part_offset_ns) + pipeline->start_ns - pipeline->window_ns;
        info->cost_ns = NO_VALUE;
    }
    if (clip->redaction && !clip->redaction->has_program) {
        info->program = NULL;
        info->program_pid = info->program_exit_code = NO_VALUE;
        info->program_signal = info->program_stopped = NO_VALUE;
    }
}

struct batch clip_take(struct clip *clip, const struct batch *read, const struct source_info *info,
                       const struct scope *scope)
{
    const struct pipeline *pipeline = clip->pipeline;
    struct batch batch = {clip->events.items, clip->events.count,
                          min64(read->watermark_ns, pipeline->stop_ns),
                          read->last || pipeline->done};
    clip->events.count = 0;
    describe(clip, info, scope);
    return batch;
}

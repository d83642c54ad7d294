#include "formats/trace_dat/trace_dat_options.h"

#include "base/memory.h"
#include "base/util.h"

#define MOST_BUFFERS 1024

static const char *take_text(struct dat_file *file, struct cursor *body)
{
    const char *text =
        strpool_add(&file->source->strings, body->left ? (const char *)body->at : "", body->left);
    cursor_take(body, strlen(text) + 1);
    return text;
}

const char *dat_chosen_clock(struct dat_file *file, struct cursor text)
{
    const char *name = strchr(take_text(file, &text), '[');
    return name ? strpool_add(&file->source->strings, name + 1, strcspn(name + 1, "]")) : NULL;
}

struct dat_buffer *dat_buffer_at(struct dat_file *file, uint64_t offset)
{
    vec_each (buffer, &file->buffers)
        if (buffer->offset == offset)
            return buffer;
    if (file->buffers.count < MOST_BUFFERS)
        vec_push(&file->buffers,
                 (struct dat_buffer){.offset = offset, .page_size = file->page_size});
    return &file->buffers.items[file->buffers.count - 1];
}

static void take_buffer(struct dat_file *file, struct cursor *body)
{
    struct dat_buffer *buffer = dat_buffer_at(file, cursor_fixed(body, 8));
    buffer->name = take_text(file, body);
    if (file->source->info.version < 7)
        return;
    buffer->clock = take_text(file, body);
    buffer->page_size = cursor_fixed(body, 4);
    buffer->cpus.count = 0;
    for (uint64_t count = cursor_fixed(body, 4); count && body->left; count--) {
        struct dat_extent extent = {cursor_fixed(body, 4)};
        extent.offset = cursor_fixed(body, 8);
        extent.size = cursor_fixed(body, 8);
        vec_push(&buffer->cpus, extent);
    }
}

static double number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : -1;
}

/* Those of other buffers follow the top one's. */
static void take_stats(struct dat_file *file, const char *text)
{
    double cpu = number_after(text, "CPU: ");
    double unread = number_after(text, "\nentries: ");
    double read = number_after(text, "\nread events: ");
    double now = number_after(text, "\nnow ts: ");
    if (cpu != (double)file->stats.count || file->stats.count == EVENT_MAX_CPUS)
        return;
    file->has_unread_events |= unread != 0;
    bool has_now = read > 0 && now > 0 && now < (double)EVENT_MAX_TIME_NS / SECOND;
    vec_push(&file->stats,
             (struct dat_stats){unread == 0 && read == 0, has_now ? (int64_t)(now * SECOND) : 0});
}

static void take_uname(struct dat_file *file, const char *text)
{
    struct source_info *info = &file->source->info;
    const char **facts[] = {&info->hostname, &info->kernel, &info->arch};
    for (size_t i = 0; i < COUNT_OF(facts) && (text = strchr(text, ' ')); i++) {
        text++;
        *facts[i] = strpool_add(&file->source->strings, text, strcspn(text, " \n"));
    }
}

void dat_option_take(struct dat_file *file, uint64_t id, struct cursor body)
{
    switch (id) {
    case DAT_DATE:
    case DAT_OFFSET:
        file->offset_ns +=
            (uint64_t)strtoll(take_text(file, &body), NULL, 0) * (id == DAT_DATE ? US : 1);
        break;
    case DAT_CPUSTAT:
        take_stats(file, take_text(file, &body));
        break;
    case DAT_BUFFER:
        take_buffer(file, &body);
        break;
    case DAT_TRACECLOCK:
        file->sections[id] = file->at;
        file->clock = dat_chosen_clock(file, body);
        break;
    case DAT_UNAME:
        take_uname(file, take_text(file, &body));
        break;
    case DAT_CPUCOUNT:
        file->cpu_count = cursor_fixed(&body, 4);
        break;
    case DAT_TSC2NSEC:
        file->multiplier = cursor_fixed(&body, 4);
        file->shift = cursor_fixed(&body, 4) % 33;
        break;
    default:
        if (id >= DAT_HEADERS && id < DAT_IDS && file->source->info.version == 7)
            file->sections[id] = cursor_fixed(&body, 8);
    }
}

#include "event/stack_text.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"

static const char kind_letters[FRAME_KINDS + 1] = "ukipj";
static const char *const flaw_names[FLAWS] = {
    "",        "stripped",  "missing", "changed",         "unread",
    "damaged", "unprinted", "large",   "unknown-runtime", "unread-runtime"};

static const char *const mark_names[2][2] = {{NULL, "spins"}, {"system", "system,spins"}};

static void put_field(bytes *text, const char *field)
{
    vec_push(text, '\t');
    while (field && *field) {
        size_t length = strcspn(field, "\t\n");
        bytes_put(text, field, length);
        field += length;
        if (*field)
            bytes_put(text, *field++ == '\t' ? "\\x09" : "\\x0a", 4);
    }
}

static void put_frame(bytes *text, const struct frame *frame)
{
    char number[24];
    const char *marks = mark_names[frame->is_system][frame->spins];
    vec_push(text, (uint8_t)kind_letters[frame->kind]);
    put_field(text, frame->symbol);
    put_field(text, frame->image);
    if (!frame->symbol || frame->file || frame->address || frame->flaw || marks) {
        snprintf(number, sizeof(number), "%" PRIx64, frame->address);
        put_field(text, number);
        put_field(text, flaw_names[frame->flaw]);
        put_field(text, frame->build_id);
    }
    if (frame->file || marks)
        put_field(text, frame->file);
    if (frame->file)
        bytes_put(text, number, (size_t)snprintf(number, sizeof(number), ":%" PRIu32, frame->line));
    if (marks)
        put_field(text, marks);
    vec_push(text, '\n');
}

void stack_text_put(bytes *text, const struct stack *stack)
{
    stack_each (frame, stack)
        put_frame(text, frame);
}

static struct frame parse_frame(char *line)
{
    const char *letter = *line ? strchr(kind_letters, *line) : NULL;
    struct frame frame = {letter ? (enum frame_kind)(letter - kind_letters) : FRAME_NATIVE};
    strsep(&line, "\t");
    frame.symbol = strsep(&line, "\t");
    frame.image = strsep(&line, "\t");
    const char *address = strsep(&line, "\t");
    const char *flaw = strsep(&line, "\t");
    frame.build_id = strsep(&line, "\t");
    frame.address = address ? strtoull(address, NULL, 16) : 0;
    for (enum flaw each = FLAW_NONE; flaw && each < FLAWS; each++)
        if (strcmp(flaw, flaw_names[each]) == 0)
            frame.flaw = each;
    char *file = strsep(&line, "\t");
    char *colon = file ? strrchr(file, ':') : NULL;
    if (colon) {
        *colon = '\0';
        frame.file = file;
        frame.line = (uint32_t)strtoul(colon + 1, NULL, 10);
    }
    const char *marks = strsep(&line, "\t");
    frame.is_system = marks && frame.kind != FRAME_KERNEL && strstr(marks, "system");
    frame.spins = marks && strstr(marks, "spins");
    return frame;
}

const struct stack *stack_text_parse(const char *text, struct strpool *pool)
{
    AUTO_FREE char *copy = memory_printf("%s", text ? text : "");
    frame_list frames = {0};
    for (char *rest = copy; rest && *rest;)
        vec_push(&frames, parse_frame(strsep(&rest, "\n")));
    const struct stack *stack = stack_intern(pool, frames.items, frames.count);
    vec_free(&frames);
    return stack;
}

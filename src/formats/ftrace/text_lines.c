#include "formats/ftrace/text_lines.h"

#include <inttypes.h>
#include <strings.h>

#include "base/util.h"

#define MAX_LINE_BYTES ((size_t)16 << 20)
/* Enough of a line to tell which part of a page it is. */
#define TELLING_BYTES 4096

static char *trim_end(const char *text, char *end)
{
    while (end > text && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return end;
}

static void end_line_at(struct text_lines *lines, char *end)
{
    lines->end = trim_end(lines->text, end);
    lines->covered = *lines->end;
    *lines->end = '\0';
}

static void cut_line(struct text_lines *lines, size_t length, bool has_newline)
{
    size_t with_end = length + has_newline;
    lines->number++;
    lines->unfinished = !has_newline && lines->input->ended;
    lines->passing = !has_newline;
    lines->text = (char *)input_data(lines->input);
    lines->taken = with_end;
    lines->searched = 0;
    input_skip(lines->input, with_end);
    end_line_at(lines, lines->text + length);
    if (lines->text[0] == '\xef' && after_prefix(lines->text, "\xef\xbb\xbf"))
        lines->text += 3;
}

static bool drop_suffix(struct text_lines *lines, const char *suffix)
{
    size_t length = strlen(suffix);
    if ((size_t)(lines->end - lines->text) < length || strcmp(lines->end - length, suffix) != 0)
        return false;
    *lines->end = lines->covered;
    end_line_at(lines, lines->end - length);
    return true;
}

static bool starts_as(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* False if the line is the page's own. The first systrace kept the trace in a string, with each
 * newline escaped; later ones have a block for each source of data. */
static bool follow_page(struct text_lines *lines)
{
    const char *text = lines->text + strspn(lines->text, " \t");
    if (lines->page == PAGE_BLOCK && *text)
        lines->page = *text == '{' || *text == '[' ? PAGE_VIEWER : PAGE_TEXT;
    if (lines->page == PAGE_TEXT) {
        if (!drop_suffix(lines, "\\n\\") && drop_suffix(lines, "</script>"))
            lines->page = PAGE_VIEWER;
        return true;
    }
    if (starts_as(text, "<script class=\"trace-data\"") || starts_as(text, "var linuxPerfData"))
        lines->page = PAGE_BLOCK;
    else if (starts_as(text, "<!DOCTYPE html") || starts_as(text, "<html"))
        lines->page = PAGE_VIEWER;
    return lines->page == PAGE_NONE;
}

bool text_lines_refuse_json(const struct text_lines *lines, struct error *error)
{
    return error_set(error,
                     "%s is JSON, which cpuwhy does not read; the Trace Event Format of Chrome and "
                     "systrace has ftrace text in systemTraceEvents, so pipe `jq -r "
                     ".systemTraceEvents` into `cpuwhy -i -`",
                     lines->input->name);
}

static bool check_length(const struct text_lines *lines, size_t length, struct error *error)
{
    if (length <= MAX_LINE_BYTES)
        return true;
    if (!lines->number && *input_data(lines->input) == '{')
        return text_lines_refuse_json(lines, error);
    return error_set(error,
                     "%s: line %" PRId64
                     " is longer than the limit of %zu MiB, so this is not ftrace text",
                     lines->input->name, lines->number + 1, MAX_LINE_BYTES >> 20);
}

enum line_status text_lines_next(struct text_lines *lines, bool may_wait, struct error *error)
{
    struct input *input = lines->input;
    for (;;) {
        const uint8_t *data = input_data(input);
        size_t left = input_left(input);
        const uint8_t *end = memchr(data + lines->searched, '\n', left - lines->searched);
        size_t length = end ? (size_t)(end - data) : left;
        bool is_ignored = lines->page == PAGE_VIEWER || lines->page == PAGE_BLOCK;
        if (!check_length(lines, length, error))
            return LINE_FAILED;
        if (lines->passing && left) {
            input_skip(input, length + (end != NULL));
            lines->passing = !end;
        } else if (end || (input->ended && left) || (is_ignored && left > TELLING_BYTES)) {
            cut_line(lines, length, end != NULL);
            if ((lines->in_trace && lines->page == PAGE_NONE) || follow_page(lines))
                return LINE_READ;
        } else if (input->ended || (!may_wait && !input_is_ready(input))) {
            return LINE_NONE;
        } else if (lines->in_use) {
            return LINE_IN_THE_WAY;
        } else {
            lines->searched = left;
            if (!input_fill(input, left + 1, error))
                return LINE_FAILED;
        }
    }
}

void text_lines_put_back(struct text_lines *lines)
{
    *lines->end = lines->covered;
    lines->input->used -= lines->taken;
    lines->input->offset -= lines->taken;
    lines->number--;
    lines->passing = false;
    /* Only a line of text is given out, though it may have closed its block. */
    if (lines->page != PAGE_NONE)
        lines->page = PAGE_TEXT;
}

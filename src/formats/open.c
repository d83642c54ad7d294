#include "formats/open.h"

#include <sys/stat.h>

#include "formats/ctf/ctf.h"
#include "formats/foreign.h"
#include "formats/format.h"
#include "formats/ftrace/ftrace.h"
#include "formats/ftrace/text_lines.h"
#include "formats/perf/perf_folder.h"
#include "formats/read_ahead.h"
#include "tracepoint/ftrace_line.h"

/* A text trace has an event among its first lines. */
#define SNIFF_LINES 200

#define LIST_FORMAT(name) &format_##name,

static const struct format *const formats[] = {EACH_FORMAT(LIST_FORMAT)};

static const struct format *find_format(const struct input *input)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognises(input))
            return formats[i];
    return NULL;
}

static bool check_is_text(const struct input *input, struct error *error)
{
    const uint8_t *data = input_data(input);
    size_t size = (size_t)min64((int64_t)input_left(input), FORMAT_SNIFF_BYTES);
    if (size == 0)
        return error_set(error, "%s is empty; make a recording with `cpuwhy record`", input->name);
    const struct foreign_format *foreign = foreign_find(input);
    if (foreign)
        return foreign_refuse(foreign, input, error);
    if (memchr(data, '\r', size) && !memchr(data, '\n', input_left(input)))
        return error_set(
            error, "%s has lines that end in CR alone; pipe `tr '\\r' '\\n'` into `cpuwhy -i -`",
            input->name);
    if (memchr(data, 0, size))
        return error_set(error,
                         "%s is not a cpuwhy recording, perf.data, trace.dat or ftrace text; make "
                         "a recording with `cpuwhy record`",
                         input->name);
    return true;
}

static bool look_into(struct input *input, struct error *error)
{
    if (!input_fill(input, FORMAT_SNIFF_BYTES, error))
        return false;
    input_unpack(input);
    if (!input_fill(input, FORMAT_SNIFF_BYTES, error) || !input_top_up(input, error))
        return false;
    return input_left(input) || !input->is_cut ||
           error_set(error,
                     "%s is compressed, and cut off before any of its contents; copy it again",
                     input->name);
}

/* ftrace text has no mark of its own, so it is what no format recognises. `file` is `path`, or is
 * in it. */
static struct source *open_file(const char *path, const char *file,
                                const struct symbol_options *symbols, enum wanted_events wanted,
                                struct error *error)
{
    struct input input;
    if (!input_open(&input, file, error))
        return NULL;
    struct source *source = NULL;
    const struct format *format = NULL;
    if (look_into(&input, error)) {
        format = find_format(&input);
        if (format)
            source = format->open(&input, symbols, wanted, error);
        else if (check_is_text(&input, error))
            source = ftrace_create(&input, symbols, wanted);
    }
    if (!source) {
        input_close(&input);
        return NULL;
    }
    source->info.path = path;
    if (format && format->reads_ahead && input_is_regular(&input))
        return read_ahead_create(source, format->has_small_batches);
    return source;
}

static struct source *open_folder(const char *path, enum wanted_events wanted, struct error *error)
{
#ifdef HAVE_BABELTRACE
    struct source *source = ctf_create(path, wanted, error);
    if (source)
        source->info.path = path;
    return source;
#else
    error_set(error,
              "%s is a directory, and this build has no libbabeltrace2 to read LTTng or CTF; use "
              "a full build",
              path);
    return NULL;
#endif
}

struct source *formats_open(const char *path, const struct symbol_options *symbols,
                            enum wanted_events wanted, struct error *error)
{
    struct stat status;
    if (symbols && !symbols_check_options(symbols, error))
        return NULL;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return open_file(path, path, symbols, wanted, error);
    AUTO_FREE char *file = perf_folder_find(path);
    return file ? open_file(path, file, symbols, wanted, error) : open_folder(path, wanted, error);
}

static bool has_ftrace_event(struct input *input)
{
    struct text_lines lines = {input};
    struct ftrace_line line;
    struct error unwanted;
    for (int i = 0; i < SNIFF_LINES && text_lines_next(&lines, true, &unwanted) == LINE_READ; i++)
        if (ftrace_parse_line(lines.text, &line))
            return true;
    return false;
}

static const char *identify(struct input *input)
{
    const struct format *format = find_format(input);
    const struct foreign_format *foreign = foreign_find(input);
    if (format)
        return format->what;
    if (foreign)
        return foreign->may_be_trace ? foreign->what : NULL;
    return format_starts_with(input, "# tracer: ") || has_ftrace_event(input) ? "a text trace"
                                                                              : NULL;
}

const char *formats_identify(const char *path)
{
    struct input input;
    struct error unwanted;
    if (!input_open(&input, path, &unwanted))
        return NULL;
    const char *what = look_into(&input, &unwanted) ? identify(&input) : NULL;
    input_close(&input);
    return what;
}

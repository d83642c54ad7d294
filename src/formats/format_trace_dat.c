#include <unistd.h>

#include "formats/format.h"
#include "formats/trace_dat/trace_dat.h"

#define MAGIC "\027\010Dtracing"
#define PAGE_HEADER_BYTES 12

/* While it records, trace-cmd keeps each CPU's pages in a file such as trace.dat.cpu0. */
static bool is_only_pages(const struct input *input)
{
    const char *ending = strrchr(input->name, '.');
    const char *number = ending ? after_prefix(ending, ".cpu") : NULL;
    return number && *number && !number[strspn(number, "0123456789")] &&
           input_left(input) >= PAGE_HEADER_BYTES &&
           memchr(input_data(input), 0, PAGE_HEADER_BYTES);
}

static bool recognises(const struct input *input)
{
    return format_starts_with(input, MAGIC) || is_only_pages(input);
}

static struct source *open_source(struct input *input, const struct symbol_options *symbols,
                                  enum wanted_events wanted, struct error *error)
{
    if (!format_starts_with(input, MAGIC)) {
        error_set(error,
                  "%s has only one CPU's pages, as a killed trace-cmd leaves them, and lacks "
                  "their formats; on the traced machine, join all such files with `trace-cmd "
                  "restore`",
                  input->name);
        return NULL;
    }
    if (!input_make_seekable(input, error))
        return NULL;
    struct source *source = trace_dat_create(dup(input->fd), input->name, wanted);
    input_close(input);
    return source;
}

const struct format format_trace_dat = {"a trace.dat file", recognises, open_source};

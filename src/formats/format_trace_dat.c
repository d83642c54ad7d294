#include <unistd.h>

#include "formats/format.h"
#include "formats/trace_dat/trace_dat.h"

static bool recognises(const struct input *input)
{
    return format_starts_with(input, "\027\010Dtracing");
}

static struct source *open_source(struct input *input, const struct symbol_options *symbols,
                                  enum appetite appetite, struct error *error)
{
#ifdef HAVE_TRACECMD
    if (!input_make_seekable(input, error))
        return NULL;
    struct source *source = trace_dat_create(dup(input->fd), input->name, appetite, error);
    if (source)
        input_close(input);
    return source;
#else
    error_set(error,
              "%s is a trace.dat file, and this build has no libtracecmd; pipe `trace-cmd report "
              "-t` into `cpuwhy -i -`",
              input->name);
    return NULL;
#endif
}

const struct format format_trace_dat = {"a trace.dat file", recognises, open_source};

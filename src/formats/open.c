#include "formats/open.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "formats/chunk.h"
#include "formats/ctf.h"
#include "formats/ftrace.h"
#include "formats/perf_data.h"
#include "formats/perf_header.h"
#include "formats/read_ahead.h"
#include "formats/recording_reader.h"
#include "formats/trace_dat.h"

#define SNIFF_BYTES 512
#define CTF_PART "one file of a CTF trace", "give -i the folder that it is in"

static const struct {
    const char *magic, *what, *remedy;
} foreign_formats[] = {
    {"\xc1\x1f\xfc\xc1", CTF_PART},
    {"\xc1\xfc\x1f\xc1", CTF_PART},
    {"\x57\x1d\xd1\x75", CTF_PART},
    {"\x75\xd1\x1d\x57", CTF_PART},
    {"/* CTF 1", CTF_PART},
    {"\xff\xfe", "UTF-16 text", "pipe `iconv -f UTF-16 -t UTF-8` into `cpuwhy -i -`"},
    {"\xfe\xff", "UTF-16 text", "pipe `iconv -f UTF-16 -t UTF-8` into `cpuwhy -i -`"},
};

static bool starts_with(const struct input *input, const char *magic)
{
    return input_left(input) >= strlen(magic) && !memcmp(input_data(input), magic, strlen(magic));
}

static bool check_is_text(const struct input *input, struct error *error)
{
    const uint8_t *data = input_data(input);
    size_t size = (size_t)min64((int64_t)input_left(input), SNIFF_BYTES);
    if (size == 0)
        return error_set(error, "%s is empty; make a recording with `cpuwhy record`", input->name);
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++)
        if (starts_with(input, foreign_formats[i].magic))
            return error_set(error, "%s is %s, which cpuwhy does not read; %s", input->name,
                             foreign_formats[i].what, foreign_formats[i].remedy);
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
    if (!input_fill(input, SNIFF_BYTES, error))
        return false;
    input_unpack(input);
    if (!input_fill(input, SNIFF_BYTES, error) || !input_top_up(input, error))
        return false;
    return input_left(input) || !input->is_cut ||
           error_set(error,
                     "%s is compressed, and cut off before any of its contents; copy it again",
                     input->name);
}

static struct source *open_trace_dat(struct input *input, enum appetite appetite,
                                     struct error *error)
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

static struct source *open_perf_data(struct input *input, const struct symbol_options *symbols,
                                     enum appetite appetite, struct error *error)
{
    if (!perf_header_is_for_pipes(input_data(input), input_left(input)) &&
        !(input_make_seekable(input, error) && input_fill(input, SNIFF_BYTES, error)))
        return NULL;
    return perf_data_create(input, symbols, appetite);
}

/* The source that it returns has taken over the input. */
static struct source *open_content(struct input *input, const struct symbol_options *symbols,
                                   enum appetite appetite, struct error *error)
{
    const uint8_t *data = input_data(input);
    size_t size = input_left(input);
    if (chunk_file_recognised(data, size))
        return recording_reader_create(input);
    if (perf_header_recognised(data, size))
        return open_perf_data(input, symbols, appetite, error);
    if (starts_with(input, TRACE_DAT_MAGIC))
        return open_trace_dat(input, appetite, error);
    return check_is_text(input, error) ? ftrace_create(input, appetite) : NULL;
}

static struct source *open_file(const char *path, const struct symbol_options *symbols,
                                enum appetite appetite, struct error *error)
{
    struct input input;
    if (!input_open(&input, path, error))
        return NULL;
    struct source *source = NULL;
    bool is_perf = false, is_ours = false;
    if (look_into(&input, error)) {
        is_perf = perf_header_recognised(input_data(&input), input_left(&input));
        is_ours = chunk_file_recognised(input_data(&input), input_left(&input));
        source = open_content(&input, symbols, appetite, error);
    }
    if (!source) {
        input_close(&input);
        return NULL;
    }
    source->info.path = path;
    return (is_perf || is_ours) && input_is_regular(&input) ? read_ahead_create(source, is_perf)
                                                            : source;
}

static struct source *open_folder(const char *path, enum appetite appetite, struct error *error)
{
#ifdef HAVE_BABELTRACE
    struct source *source = ctf_create(path, appetite, error);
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
                            enum appetite appetite, struct error *error)
{
    struct stat status;
    if (symbols && !symbols_check_options(symbols, error))
        return NULL;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return open_folder(path, appetite, error);
    return open_file(path, symbols, appetite, error);
}

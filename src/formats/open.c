#include "formats/open.h"

#include "base/util.h"
#include "formats/chunk.h"
#include "formats/ftrace.h"
#include "formats/perf_data.h"
#include "formats/perf_header.h"
#include "formats/read_ahead.h"
#include "formats/recording_reader.h"

#define SNIFF_BYTES 512

static const struct {
    const char *magic, *what, *remedy;
} foreign_formats[] = {
    {"\x17\x08\x44tracing", "a trace.dat file", "pipe `trace-cmd report` into `cpuwhy -i -`"},
    {"\xff\xfe", "UTF-16 text", "pipe `iconv -f UTF-16 -t UTF-8` into `cpuwhy -i -`"},
    {"\xfe\xff", "UTF-16 text", "pipe `iconv -f UTF-16 -t UTF-8` into `cpuwhy -i -`"},
};

static bool check_is_text(const struct input *input, struct error *error)
{
    const uint8_t *data = input_data(input);
    size_t size = (size_t)min64((int64_t)input_left(input), SNIFF_BYTES);
    if (size == 0)
        return error_set(error, "%s is empty; make a recording with `cpuwhy record`", input->name);
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        size_t length = strlen(foreign_formats[i].magic);
        if (size >= length && memcmp(data, foreign_formats[i].magic, length) == 0)
            return error_set(error, "%s is %s, which cpuwhy does not read; %s", input->name,
                             foreign_formats[i].what, foreign_formats[i].remedy);
    }
    if (memchr(data, '\r', size) && !memchr(data, '\n', input_left(input)))
        return error_set(
            error, "%s has lines that end in CR alone; pipe `tr '\\r' '\\n'` into `cpuwhy -i -`",
            input->name);
    if (memchr(data, 0, size))
        return error_set(error,
                         "%s is not a cpuwhy recording, perf.data or ftrace text; make a recording "
                         "with `cpuwhy record`",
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

struct source *formats_open(const char *path, const struct symbol_options *symbols,
                            enum appetite appetite, struct error *error)
{
    struct input input;
    if ((symbols && !symbols_check_options(symbols, error)) || !input_open(&input, path, error))
        return NULL;
    struct source *source = NULL;
    bool is_perf = false;
    if (look_into(&input, error)) {
        is_perf = perf_header_recognised(input_data(&input), input_left(&input));
        if (chunk_file_recognised(input_data(&input), input_left(&input)))
            source = recording_reader_create(&input);
        else if (is_perf)
            source = perf_data_create(&input, symbols, appetite);
        else if (check_is_text(&input, error))
            source = ftrace_create(&input);
    }
    if (!source) {
        input_close(&input);
        return NULL;
    }
    source->info.path = path;
    return is_perf && input_is_regular(&input) ? read_ahead_create(source) : source;
}

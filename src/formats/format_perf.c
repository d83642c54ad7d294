#include "formats/format.h"
#include "formats/perf/perf_data.h"
#include "formats/perf/perf_header.h"

static bool recognises(const struct input *input)
{
    return perf_header_recognised(input_data(input), input_left(input));
}

static struct source *open_source(struct input *input, const struct symbol_options *symbols,
                                  enum wanted_events wanted, struct error *error)
{
    if (!perf_header_is_for_pipes(input_data(input), input_left(input)) &&
        !(input_make_seekable(input, error) && input_fill(input, FORMAT_SNIFF_BYTES, error)))
        return NULL;
    return perf_data_create(input, symbols, wanted);
}

const struct format format_perf = {"a perf.data file", recognises, open_source, .reads_ahead = true,
                                   .has_small_batches = true};

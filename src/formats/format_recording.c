#include "formats/format.h"
#include "formats/recording/chunk.h"
#include "formats/recording/recording_reader.h"

static bool recognises(const struct input *input)
{
    return chunk_file_recognised(input_data(input), input_left(input));
}

static struct source *open_source(struct input *input, const struct symbol_options *symbols,
                                  enum wanted_events wanted, struct error *error)
{
    return recording_reader_create(input);
}

const struct format format_recording = {"a recording", recognises, open_source,
                                        .reads_ahead = true};

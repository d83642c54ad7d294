#include "formats/trace_dat/trace_dat_names.h"

#include <event-parse.h>

#define MOST_FRAMES 256

void dat_names_init(struct dat_names *names, const struct dat_file *file)
{
    AUTO_FREE char *comms = dat_file_text(file, DAT_CMDLINES);
    *names = (struct dat_names){file, tep_alloc()};
    tep_parse_saved_cmdlines(names->tep, comms);
    names->stack_id =
        tracing_data_find_field(file->tracing, "kernel_stack", "caller", &names->callers_offset);
}

struct text dat_names_comm(const struct dat_names *names, int32_t tid)
{
    const char *comm = tep_data_comm_from_pid(names->tep, tid);
    return (struct text){comm, strlen(comm)};
}

const struct stack *dat_names_stack(struct dat_names *names, const struct dat_record *record)
{
    const struct dat_file *file = names->file;
    struct cursor data = {record->data, record->size, .big_endian = file->big_endian};
    if ((int)cursor_fixed(&data, 2) != names->stack_id ||
        !cursor_take(&data, (uint64_t)names->callers_offset - 2))
        return NULL;
    if (!names->has_symbols) {
        AUTO_FREE char *symbols = dat_file_text(file, DAT_KALLSYMS);
        tep_parse_kallsyms(names->tep, symbols);
        names->has_symbols = true;
    }
    names->frames.count = 0;
    for (int depth = 0; depth < MOST_FRAMES; depth++) {
        uint64_t address = cursor_fixed(&data, file->long_size);
        if (!address || address == UINT64_MAX >> (64 - 8 * file->long_size))
            break;
        const char *symbol = tep_find_function(names->tep, address);
        if (frame_hides_tracer(&(struct frame){.symbol = symbol}, (size_t)depth))
            names->frames.count = 0;
        vec_push(&names->frames, (struct frame){.kind = FRAME_KERNEL,
                                                .symbol = symbol,
                                                .image = KERNEL_IMAGE,
                                                .address = symbol ? 0 : address});
    }
    return stack_intern(&file->source->strings, names->frames.items, names->frames.count);
}

void dat_names_free(struct dat_names *names)
{
    tep_free(names->tep);
    vec_free(&names->frames);
}

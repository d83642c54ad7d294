/* All but the last function run in the child process, and leave it to its end to free things. */
#include "formats/ctf/ctf.h"

#include "formats/ctf/ctf_lane.h"
#include "formats/sandbox/isolated.h"
#include "formats/streams/stream_merge.h"

/* For all streams together, so that memory does not grow with the packets or the CPUs. */
#define BLOCK_ENTRIES 65536
#define LEAST_BLOCK_ENTRIES 64

struct reader {
    struct ctf_graph graph;
    struct source remarks; /* which the notes take to the parent */
    struct ctf_trace trace;
    VEC(struct ctf_lane) lanes;
    struct stream_merge merge;
};

static void leave_remarks(struct reader *reader)
{
    struct notes *notes = reader->graph.channel->notes;
    const struct source_info *info = &reader->remarks.info;
    notes->damaged_parts = info->damaged_parts;
    notes->truncated = info->truncated;
    if (info->warning && !*notes->warning)
        NOTE(notes->warning, "%s", info->warning);
}

/* The CPU of a lost file, by its name; or -1 if it is of a channel that does not matter, or that
 * CPU has other files. Some releases of LTTng leave those of a quiet channel empty. */
static int64_t find_lost_cpu(const struct reader *reader, const struct ctf_file *file)
{
    const char *name = strrchr(file->path, '/') + 1;
    int64_t cpu = file->is_lost ? ctf_file_cpu(file) : -1;
    bool matters = false;
    vec_each (lane, &reader->lanes) {
        if (!lane->matters)
            continue;
        if (lane->cpu == cpu)
            return -1;
        matters |= strncmp(name, strrchr(lane->file->path, '/') + 1, file->stem_length) == 0;
    }
    return matters && cpu < EVENT_MAX_CPUS ? cpu : -1;
}

static void tell_lost_cpus(struct reader *reader, int64_t time_ns)
{
    vec_each (file, &reader->graph.stage.files) {
        int64_t cpu = find_lost_cpu(reader, file);
        if (cpu < 0)
            continue;
        ctf_stage_note_damage(&reader->graph.stage, file, 0);
        struct tracepoint loss = {.kind = TRACEPOINT_LOSS, .time_ns = time_ns, .cpu = (int32_t)cpu};
        child_channel_send(reader->graph.channel, &loss);
    }
}

static bool read_streams(struct ctf_graph *graph)
{
    struct reader *reader = (struct reader *)graph;
    reader->trace = (struct ctf_trace){graph};
    vec_each (iterator, &graph->iterators)
        vec_push(&reader->lanes,
                 (struct ctf_lane){&reader->trace, *iterator,
                                   LEAST_BLOCK_ENTRIES + BLOCK_ENTRIES / graph->iterators.count});
    vec_each (lane, &reader->lanes)
        vec_push(&reader->merge.streams,
                 (struct stream){&reader->remarks, "in packet", ctf_lane_read, lane});
    for (const struct entry *entry; (entry = stream_merge_next(&reader->merge));) {
        leave_remarks(reader);
        if (graph->channel->notes->delivery)
            return false;
        child_channel_send(graph->channel, &entry->point);
        if (entry->role == ENTRY_EVENT && reader->merge.events == 1)
            tell_lost_cpus(reader, entry->point.time_ns);
    }
    return !graph->channel->notes->delivery;
}

static bool read_folder(struct child_channel *channel, const void *subject)
{
    struct reader reader = {{channel, {&reader.remarks}, read_streams}};
    bool is_read = ctf_graph_run(&reader.graph, subject);
    leave_remarks(&reader);
    return is_read;
}

struct source *ctf_create(const char *path, enum wanted_events wanted, struct error *error)
{
    struct ctf_folder folder = {path};
    struct source *source = NULL;
    if (ctf_folder_search(&folder, error))
        source = isolated_create(&(struct isolation){"ctf", "libbabeltrace2", path, folder.size,
                                                     wanted, read_folder, &folder},
                                 error);
    ctf_folder_free(&folder);
    return source;
}

#include "formats/ctf/ctf_graph.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"

#define UUID_KEY "uuid = \""
#define UUID_LENGTH 36
#define PACKET_MARK_BYTES 20

/* Only the system's: the environment must not choose what runs, perhaps as root. */
static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    return plugin;
}

static void note_part(struct courier *courier, const struct ctf_folder *folder, const char *path)
{
    AUTO_FREE char *root = realpath(folder->path, NULL);
    const char *rest = after_prefix(path, folder->path);
    if (!rest && root)
        rest = after_prefix(path, root);
    rest = rest ? rest + strspn(rest, "/") : path;
    NOTE(courier->notes->part, "%s", rest);
}

/* The library keeps the sizes of packets to itself, but each starts as the first does, with the
 * magic number and the trace's UUID. -1 if it is in a later file. */
static int64_t find_packet(const char *path, int64_t index)
{
    struct stat status;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) != 0 || status.st_size < PACKET_MARK_BYTES)
        return -1;
    size_t size = (size_t)status.st_size;
    const char *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fileno(file), 0);
    const char *at = data == MAP_FAILED ? NULL : data;
    for (; at && index > 0; index--)
        at = memmem(at + 1, size - (size_t)(at + 1 - data), data, PACKET_MARK_BYTES);
    return at ? at - data : -1;
}

static const char *after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

/* What it finds as it indexes a file, the library places only in its log. */
static void note_place(struct courier *courier, const struct ctf_folder *folder,
                       const struct ctf_place *place, const char *log)
{
    const char *logged = after(log, "Cannot add stream file `");
    const char *offset = after(log, "packet-offset=");
    struct stat status;
    if (logged) {
        AUTO_FREE char *path = memory_printf("%.*s", (int)strcspn(logged, "`"), logged);
        note_part(courier, folder, path);
        courier->notes->offset = offset ? strtoll(offset, NULL, 10)
                                 : strstr(log, "returned EOF") && !stat(path, &status)
                                     ? status.st_size
                                 : strstr(log, "first packet") ? 0
                                                               : -1;
    } else if (place && place->file) {
        note_part(courier, folder, place->file);
        courier->notes->offset = find_packet(place->file, *place->packets - 1);
    } else if (strstr(log, "/META")) {
        NOTE(courier->notes->part, "metadata");
    }
}

/* The first error in its log has the cause, after the place in the library's source and maybe the
 * component's name, and before a list of values. */
static bool report_failure(struct courier *courier, const struct ctf_folder *folder,
                           const struct ctf_place *place)
{
    AUTO_FREE char *log = courier_complaints(courier);
    note_place(courier, folder, place, log);
    if (strstr(log, "returned EOF") || strstr(log, "Invalid packet size reported"))
        return courier_fail(courier, DELIVERY_DAMAGED, "it ends inside a packet");
    if (courier->notes->offset == 0 && strstr(log, "Invalid CTF magic"))
        return courier_fail(courier, DELIVERY_REFUSED,
                            "/%s does not start as a CTF stream at byte 0; if it is no part of "
                            "the trace, move it out of that folder",
                            courier->notes->part);
    if (strstr(log, "less than muxer's"))
        return courier_fail(courier, DELIVERY_DISORDERED, "time goes back");
    char *line = strstr(log, " E ");
    const char *cause = line ? after(after(strsep(&line, "\n"), "@"), " ") : NULL;
    if (!cause)
        return courier_fail(courier, DELIVERY_DAMAGED, "libbabeltrace2 cannot read it");
    cause = *cause == '[' && after(cause, "] ") ? after(cause, "] ") : cause;
    const char *values = strchr(cause, '=') ? memrchr(cause, ':', strcspn(cause, "=")) : NULL;
    size_t length = values ? (size_t)(values - cause) : strlen(cause);
    return courier_fail(courier, DELIVERY_DAMAGED, "%.*s", (int)length, cause);
}

/* NULL if it cannot be read. */
static const char *read_metadata(const bt_component_class_source *class, const char *trace)
{
    const bt_value *answer = NULL;
    bt_value *question = bt_value_map_create();
    bt_value_map_insert_string_entry(question, "path", trace);
    bt_query_executor *query = bt_query_executor_create(
        bt_component_class_source_as_component_class_const(class), "metadata-info", question);
    bt_query_executor_set_logging_level(query, BT_LOGGING_LEVEL_WARNING);
    if (bt_query_executor_query(query, &answer) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK)
        return NULL;
    return bt_value_string_get(bt_value_map_borrow_entry_value_const(answer, "text"));
}

/* The snapshots and rotated chunks of one session have one UUID, and are read as one trace. */
static bool choose_traces(struct courier *courier, const struct ctf_folder *folder,
                          const bt_component_class_source *class, bt_value *inputs)
{
    const char *first = NULL;
    const char *first_uuid = NULL;
    vec_each (trace, &folder->traces) {
        AUTO_FREE char *path = memory_printf("%s/metadata", *trace);
        note_part(courier, folder, path);
        const char *text = read_metadata(class, *trace);
        if (!text)
            return report_failure(courier, folder, NULL);
        if (folder->traces.count > 1 && !strstr(text, "domain = \"kernel\""))
            continue;
        const char *uuid = strstr(text, UUID_KEY);
        if (first && (!uuid || !first_uuid ||
                      strncmp(uuid, first_uuid, strlen(UUID_KEY) + UUID_LENGTH) != 0))
            return courier_fail(courier, DELIVERY_REFUSED,
                                " has several traces, such as %s and %s; give -i one", first,
                                *trace);
        first = *trace;
        first_uuid = uuid;
        bt_value_array_append_string_element(inputs, *trace);
    }
    *courier->notes->part = '\0';
    free(courier_complaints(courier));
    return first || courier_fail(courier, DELIVERY_REFUSED,
                                 " has no kernel trace, and so no scheduler events; "
                                 "trace with `lttng enable-event -k 'sched_*'`");
}

/* The muxer grows a free port whenever one is taken. */
static bool connect(bt_graph *graph, const bt_component_source *source,
                    const bt_component_filter *muxer, const bt_component_sink *sink)
{
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
        if (bt_graph_connect_ports(
                graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
            return false;
    return !bt_graph_connect_ports(
        graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
        bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

bool ctf_graph_run(struct courier *courier, const struct ctf_folder *folder,
                   const struct ctf_place *place,
                   bt_graph_simple_sink_component_consume_func consume, void *user)
{
    setenv("BABELTRACE_PLUGIN_CTF_METADATA_LOG_LEVEL", "E", true); /* for a syntax error's line */
    const bt_plugin *ctf = find_plugin("ctf");
    const bt_plugin *utils = find_plugin("utils");
    if (!ctf || !utils)
        return courier_fail(courier, DELIVERY_REFUSED,
                            " cannot be read without libbabeltrace2's plugins ctf and "
                            "utils; install babeltrace2");
    const bt_component_class_source *class =
        bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs");
    bt_value *settings = bt_value_map_create();
    bt_value *inputs = NULL;
    bt_value_map_insert_empty_array_entry(settings, "inputs", &inputs);
    if (!choose_traces(courier, folder, class, inputs))
        return false;

    bt_graph *graph = bt_graph_create(0);
    const bt_component_source *source = NULL;
    const bt_component_filter *muxer = NULL;
    const bt_component_sink *sink = NULL;
    if (bt_graph_add_source_component(graph, class, "trace", settings, BT_LOGGING_LEVEL_WARNING,
                                      &source) ||
        bt_graph_add_filter_component(
            graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"), "muxer",
            NULL, BT_LOGGING_LEVEL_WARNING, &muxer) ||
        bt_graph_add_simple_sink_component(graph, "cpuwhy", NULL, consume, NULL, user, &sink) ||
        !connect(graph, source, muxer, sink) || bt_graph_run(graph))
        return report_failure(courier, folder, place);
    return true;
}

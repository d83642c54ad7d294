#include "formats/ctf_graph.h"

#include "base/memory.h"

#define UUID_KEY "uuid = \""
#define UUID_LENGTH 36

/* Only the system's: the environment must not choose what runs, perhaps as root. */
static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    return plugin;
}

static void note_part(struct courier *courier, const struct ctf_folder *folder, const char *path,
                      size_t length)
{
    AUTO_FREE char *root = realpath(folder->path, NULL);
    const char *rest = after_prefix(path, folder->path);
    if (!rest && root)
        rest = after_prefix(path, root);
    rest = rest ? rest + strspn(rest, "/") : path;
    NOTE(courier->notes->part, "%.*s", (int)(length - (size_t)(rest - path)), rest);
}

/* The library tells the place of the damage only in its log. */
static void note_place(struct courier *courier, const struct ctf_folder *folder, const char *log)
{
    static const char file_key[] = "CTF stream file '";
    static const char offset_key[] = "packet-offset=";
    const char *file = strstr(log, file_key);
    const char *offset = strstr(log, offset_key);
    if (file) {
        file += strlen(file_key);
        note_part(courier, folder, file, strcspn(file, "'"));
    }
    if (offset)
        courier->notes->offset = strtoll(offset + strlen(offset_key), NULL, 10);
}

static bool report_failure(struct courier *courier, const struct ctf_folder *folder)
{
    AUTO_FREE char *log = courier_complaints(courier);
    note_place(courier, folder, log);
    const bt_error *failure = bt_current_thread_take_error();
    const char *cause = failure && bt_error_get_cause_count(failure)
                            ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(failure, 0))
                            : "libbabeltrace2 cannot read it";
    return courier_damaged(courier, "%.*s", (int)strcspn(cause, ":.\n"), cause);
}

/* NULL if it cannot be read. */
static const char *read_metadata(const bt_component_class_source *class, const char *trace)
{
    const bt_value *answer = NULL;
    bt_value *question = bt_value_map_create();
    bt_value_map_insert_string_entry(question, "path", trace);
    bt_query_executor *query = bt_query_executor_create(
        bt_component_class_source_as_component_class_const(class), "metadata-info", question);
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
        note_part(courier, folder, path, strlen(path));
        const char *text = read_metadata(class, *trace);
        if (!text)
            return report_failure(courier, folder);
        if (folder->traces.count > 1 && !strstr(text, "domain = \"kernel\""))
            continue;
        const char *uuid = strstr(text, UUID_KEY);
        if (first && (!uuid || !first_uuid ||
                      strncmp(uuid, first_uuid, strlen(UUID_KEY) + UUID_LENGTH) != 0))
            return courier_refuse(courier, " has several traces, such as %s and %s; give -i one",
                                  first, *trace);
        first = *trace;
        first_uuid = uuid;
        bt_value_array_append_string_element(inputs, *trace);
    }
    *courier->notes->part = '\0';
    return first || courier_refuse(courier, " has no kernel trace, and so no scheduler events; "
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
                   bt_graph_simple_sink_component_consume_func consume, void *user)
{
    const bt_plugin *ctf = find_plugin("ctf");
    const bt_plugin *utils = find_plugin("utils");
    if (!ctf || !utils)
        return courier_refuse(courier, " cannot be read without libbabeltrace2's plugins ctf and "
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
        return report_failure(courier, folder);
    return true;
}

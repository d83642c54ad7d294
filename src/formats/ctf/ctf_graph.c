#include "formats/ctf/ctf_graph.h"

#include "base/memory.h"

#define UUID_KEY "uuid = \""
#define UUID_LENGTH 36
#define TRACER_KEY "tracer_name = \"lttng-modules"

/* Only the system's: the environment must not choose what runs, perhaps as root. */
static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    return plugin;
}

static void note_part(struct child_channel *channel, const struct ctf_folder *folder,
                      const char *path)
{
    AUTO_FREE char *root = realpath(folder->path, NULL);
    const char *rest = after_prefix(path, folder->path);
    if (!rest && root)
        rest = after_prefix(path, root);
    rest = rest ? rest + strspn(rest, "/") : path;
    NOTE(channel->notes->part, "%s", rest);
}

static const char *after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

/* The first error in its log has the cause, after the place in the library's source and maybe the
 * component's name, and before a list of values. */
static bool report_failure(struct child_channel *channel, char *log)
{
    if (!*channel->notes->part && strstr(log, "/META"))
        NOTE(channel->notes->part, "metadata");
    char *line = strstr(log, " E ");
    const char *cause = line ? after(after(strsep(&line, "\n"), "@"), " ") : NULL;
    if (!cause)
        return child_channel_fail(channel, DELIVERY_DAMAGED, "libbabeltrace2 cannot read it");
    cause = *cause == '[' && after(cause, "] ") ? after(cause, "] ") : cause;
    const char *values = strchr(cause, '=') ? memrchr(cause, ':', strcspn(cause, "=")) : NULL;
    size_t length = values ? (size_t)(values - cause) : strlen(cause);
    return child_channel_fail(channel, DELIVERY_DAMAGED, "%.*s", (int)length, cause);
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

/* For faults in old releases of LTTng, the library would decode each stream's last packet before
 * anything else, and refuse the trace if that is cut. They matter only to its muxer. */
static bool stage_traces(struct ctf_graph *graph, const char *metadata, const char *const *traces,
                         size_t count)
{
    AUTO_FREE char *text = memory_printf("/* CTF 1.8 */\n%s", metadata);
    char *tracer = strstr(text, TRACER_KEY);
    if (tracer)
        tracer[strlen(TRACER_KEY) - 1] = '_';
    struct error error = {0};
    bool is_staged = ctf_stage_create(&graph->stage, text, &error);
    for (size_t i = 0; is_staged && i < count; i++)
        is_staged = ctf_stage_add(&graph->stage, traces[i], &error);
    return is_staged || child_channel_fail(graph->channel, DELIVERY_REFUSED, ": %s", error.message);
}

/* The snapshots and rotated chunks of one session have one UUID, and are read as one trace. Its
 * metadata only ever grows. */
static bool choose_traces(struct ctf_graph *graph, const struct ctf_folder *folder,
                          const bt_component_class_source *class)
{
    struct child_channel *channel = graph->channel;
    VEC(const char *) chosen = {0};
    const char *metadata = "";
    const char *first = NULL;
    const char *first_uuid = NULL;
    vec_each (trace, &folder->traces) {
        AUTO_FREE char *path = memory_printf("%s/metadata", *trace);
        note_part(channel, folder, path);
        const char *text = read_metadata(class, *trace);
        if (!text)
            return report_failure(channel, child_channel_complaints(channel));
        if (folder->traces.count > 1 && !strstr(text, "domain = \"kernel\""))
            continue;
        const char *uuid = strstr(text, UUID_KEY);
        if (first && (!uuid || !first_uuid ||
                      strncmp(uuid, first_uuid, strlen(UUID_KEY) + UUID_LENGTH) != 0))
            return child_channel_fail(channel, DELIVERY_REFUSED,
                                      " has several traces, such as %s and %s; give -i one", first,
                                      *trace);
        first = *trace;
        first_uuid = uuid;
        metadata = strlen(text) > strlen(metadata) ? text : metadata;
        vec_push(&chosen, *trace);
    }
    *channel->notes->part = '\0';
    free(child_channel_complaints(channel));
    if (!first)
        return child_channel_fail(channel, DELIVERY_REFUSED,
                                  " has no kernel trace, and so no scheduler events; "
                                  "trace with `lttng enable-event -k 'sched_*'`");
    return stage_traces(graph, metadata, chosen.items, chosen.count);
}

static int64_t logged_number(const char *log, const char *key)
{
    return after(log, key) ? strtoll(after(log, key), NULL, 10) : -1;
}

/* Which file the library refuses, and why, it says only in its log. NULL after a failure. */
static bt_graph *add_source(struct ctf_graph *graph, const bt_component_class_source *class)
{
    bt_value *settings = bt_value_map_create();
    bt_value *inputs = NULL;
    bt_value_map_insert_empty_array_entry(settings, "inputs", &inputs);
    bt_value_array_append_string_element(inputs, graph->stage.scratch.path);
    for (;;) {
        bt_graph *made = bt_graph_create(0);
        if (!bt_graph_add_source_component(made, class, "trace", settings, BT_LOGGING_LEVEL_WARNING,
                                           &graph->source))
            return made;
        bt_current_thread_clear_error();
        bt_graph_put_ref(made);
        AUTO_FREE char *log = child_channel_complaints(graph->channel);
        struct ctf_file *file =
            ctf_stage_find(&graph->stage, after(log, "Cannot add stream file `"));
        struct error error = {0};
        if (!file || file->is_lost)
            report_failure(graph->channel, log);
        else if (!ctf_stage_mend(&graph->stage, file, logged_number(log, "packet-offset="),
                                 logged_number(log, "packet-size-bytes="), &error))
            child_channel_fail(graph->channel, DELIVERY_REFUSED, ": %s", error.message);
        if (graph->channel->notes->delivery)
            return NULL;
        child_channel_be_patient(graph->channel);
    }
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *sink, bt_self_component_sink_configuration *configuration,
          const bt_value *settings, void *context)
{
    const struct ctf_graph *graph = context;
    bt_self_component_set_data(bt_self_component_sink_as_self_component(sink), context);
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(graph->source); i++) {
        AUTO_FREE char *name = memory_printf("%ju", (uintmax_t)i);
        if (bt_self_component_sink_add_input_port(sink, name, NULL, NULL))
            return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
    }
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *sink)
{
    struct ctf_graph *graph =
        bt_self_component_get_data(bt_self_component_sink_as_self_component(sink));
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(graph->source); i++)
        if (bt_message_iterator_create_from_sink_component(
                sink, bt_self_component_sink_borrow_input_port_by_index(sink, i),
                vec_at(&graph->iterators, i)))
            return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR;
    return graph->read(graph) ? BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END
                              : BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR;
}

static bool run(struct ctf_graph *graph, bt_graph *made)
{
    bt_component_class_sink *class = bt_component_class_sink_create("cpuwhy", consume);
    bt_component_class_sink_set_initialize_method(class, add_ports);
    const bt_component_sink *sink = NULL;
    bool failed = bt_graph_add_sink_component_with_initialize_method_data(
        made, class, "cpuwhy", NULL, graph, BT_LOGGING_LEVEL_NONE, &sink);
    for (uint64_t i = 0; !failed && i < bt_component_source_get_output_port_count(graph->source);
         i++)
        failed = bt_graph_connect_ports(
            made, bt_component_source_borrow_output_port_by_index_const(graph->source, i),
            bt_component_sink_borrow_input_port_by_index_const(sink, i), NULL);
    return (!failed && !bt_graph_run(made)) ||
           report_failure(graph->channel, child_channel_complaints(graph->channel));
}

bool ctf_graph_run(struct ctf_graph *graph, const struct ctf_folder *folder)
{
    setenv("BABELTRACE_PLUGIN_CTF_METADATA_LOG_LEVEL", "E", true); /* for a syntax error's line */
    const bt_plugin *ctf = find_plugin("ctf");
    if (!ctf)
        return child_channel_fail(graph->channel, DELIVERY_REFUSED,
                                  " cannot be read without libbabeltrace2's plugin ctf; install "
                                  "babeltrace2");
    const bt_component_class_source *class =
        bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs");
    bt_graph *made = choose_traces(graph, folder, class) ? add_source(graph, class) : NULL;
    ctf_stage_warn(&graph->stage);
    bool is_read = made && run(graph, made);
    scratch_folder_remove(&graph->stage.scratch);
    return is_read;
}

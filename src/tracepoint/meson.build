core_sources += files(
  'ftrace_event.c',
  'ftrace_fields.c',
  'ftrace_layouts.c',
  'ftrace_line.c',
  'task_state.c',
  'timer_table.c',
  'tracepoint.c',
  'tracing_data.c',
  'tracing_decode.c',
  'tracing_recognise.c',
)

core_sources += files(
  'perf_backlog.c',
  'perf_command.c',
  'perf_data.c',
  'perf_header.c',
  'perf_intake.c',
  'perf_profile.c',
  'perf_sample.c',
  'perf_stream.c',
  'perf_tasks.c',
)

core_sources += files(
  'chain_output.c',
  'event_names.c',
  'profiler.c',
  'rate_control.c',
  'sample_decode.c',
  'sampling_plan.c',
)

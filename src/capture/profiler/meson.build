core_sources += files(
  'cadence.c',
  'event_names.c',
  'profiler.c',
  'sample_decode.c',
  'sampling_plan.c',
)

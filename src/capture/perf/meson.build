core_sources += files(
  'mappings.c',
  'perf_backend.c',
  'perf_decode.c',
  'perf_features.c',
  'perf_lane.c',
  'perf_ring.c',
  'pids.c',
  'stack_form.c',
  'stack_memo.c',
  'tracefs.c',
  'user_backend.c',
)

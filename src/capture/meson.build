core_sources += files(
  'backend.c',
  'calls.c',
  'doctor.c',
  'feed.c',
  'joins.c',
  'live.c',
  'mapping_poll.c',
  'prerequisite.c',
  'resolver.c',
  'runtime_news.c',
)
subdir('bpf')
subdir('inspect')
subdir('perf')
subdir('proc')
subdir('profiler')
subdir('readers')

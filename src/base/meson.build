base_sources = files(
  'error.c',
  'histogram.c',
  'map.c',
  'memory.c',
  'nearest.c',
  'paged.c',
  'progress.c',
  'quote.c',
  'relay.c',
  'scratch.c',
  'sort.c',
  'strpool.c',
  'units.c',
  'vec.c',
  'words.c',
)
core_sources += base_sources

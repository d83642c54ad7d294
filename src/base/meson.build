core_sources += files(
  'error.c',
  'histogram.c',
  'map.c',
  'memory.c',
  'nearest.c',
  'quote.c',
  'relay.c',
  'scratch.c',
  'strpool.c',
  'units.c',
  'vec.c',
  'words.c',
)

core_sources += files(
  'code.c',
  'code_cache.c',
  'function.c',
  'heap.c',
  'layout.c',
  'maglev.c',
  'optimised.c',
  'positions.c',
  'prologue.c',
  'script.c',
  'v8.c',
)

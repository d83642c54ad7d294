core_sources += files(
  'code_cache.c',
  'frame_shape.c',
  'hotspot.c',
  'layout.c',
  'methods.c',
  'sites.c',
  'stack_walk.c',
)

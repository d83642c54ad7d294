core_sources += files(
  'event.c',
  'merge.c',
  'sampled.c',
  'source.c',
  'stack.c',
  'stack_text.c',
)

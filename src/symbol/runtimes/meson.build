core_sources += files(
  'mixed_stack.c',
  'recognition.c',
  'target.c',
)

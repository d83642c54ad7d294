core_sources += files(
  'chain_reader.c',
  'mixed_stack.c',
  'recognition.c',
  'target.c',
)

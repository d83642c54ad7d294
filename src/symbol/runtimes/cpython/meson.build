core_sources += files(
  'code_objects.c',
  'cpython.c',
  'line_table.c',
  'offsets.c',
)

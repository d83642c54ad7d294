core_sources += files(
  'debug_file.c',
  'die_name.c',
  'die_ranges.c',
  'lines.c',
)

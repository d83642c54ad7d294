core_sources += files(
  'go.c',
  'go_layout.c',
  'go_reasons.c',
  'go_types.c',
  'goroutines.c',
)

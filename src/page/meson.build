core_sources += files(
  'html.c',
  'html_columns.c',
  'html_part.c',
  'html_stacks.c',
  'html_stalls.c',
  'timeline.c',
  'timeline_log.c',
  'timeline_overview.c',
  'timeline_packed.c',
  'timeline_states.c',
  'timeline_sums.c',
  'timeline_tracks.c',
)

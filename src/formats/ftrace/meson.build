core_sources += files(
  'ftrace.c',
  'text_backlog.c',
  'text_classifier.c',
  'text_feed.c',
  'text_frame.c',
  'text_intake.c',
  'text_lines.c',
  'text_profile.c',
  'text_stack.c',
)

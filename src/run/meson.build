core_sources += files(
  'archive.c',
  'child.c',
  'clip.c',
  'clock_time.c',
  'descendants.c',
  'destination.c',
  'draft.c',
  'metrics_file.c',
  'pipeline.c',
  'range.c',
  'recorder.c',
  'redaction.c',
  'saver.c',
  'session.c',
  'signals.c',
  'slicer.c',
  'subprocess.c',
  'trace_check.c',
  'watch.c',
  'uncut.c',
  'watchlist.c',
)
if have['ncurses']
  core_sources += files('top_feed.c', 'top_screen.c')
endif

core_sources += files(
  'contrast.c',
  'diff.c',
  'digest.c',
  'functions.c',
  'hotspots.c',
  'load_history.c',
  'profile.c',
  'wall.c',
)

core_sources += files(
  'chain.c',
  'place.c',
  'same_wait.c',
  'section.c',
  'signs.c',
  'site_sum.c',
  'story.c',
  'turns.c',
)

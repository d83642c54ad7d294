core_sources += files(
  'chain.c',
  'place.c',
  'section.c',
  'signs.c',
  'site_sum.c',
  'story.c',
  'turns.c',
)

core_sources += files(
  'audit.c',
  'breakdown.c',
  'dues.c',
  'evidence.c',
  'judgement.c',
  'lanes.c',
  'shortfall.c',
  'switches.c',
  'wording.c',
)

core_sources += files(
  'diagnosis.c',
  'finding.c',
  'rules.c',
  'serial.c',
  'spike_cause.c',
  'spike_search.c',
  'waiting.c',
)

core_sources += files('expected_samples.c', 'evidence.c', 'function.c', 'hotspots.c', 'lanes.c', 'switches.c')

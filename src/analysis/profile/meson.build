core_sources += files('dues.c', 'evidence.c', 'function.c', 'hotspots.c', 'lanes.c', 'switches.c')

core_sources += files('dues.c', 'evidence.c', 'hotspots.c', 'lanes.c', 'switches.c')

core_sources += files('attribution.c', 'attribution_sweep.c')

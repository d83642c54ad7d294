core_sources += files('contrast.c', 'spike_cause.c', 'spike_search.c')

core_sources += files('departed.c', 'proc.c', 'roll_call.c', 'sampler.c', 'time_namespace.c')

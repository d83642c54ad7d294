core_sources += files('cgroup_totals.c', 'meter.c', 'prometheus.c')

core_sources += files('cgroup_totals.c', 'totals.c', 'prometheus.c')

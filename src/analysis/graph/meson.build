core_sources += files('activity.c', 'graph.c', 'homes.c')

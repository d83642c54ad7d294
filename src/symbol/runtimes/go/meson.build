core_sources += files('go.c')

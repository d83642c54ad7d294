core_sources += files('courier.c', 'isolated.c')

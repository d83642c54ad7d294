core_sources += files('serial.c', 'waiting.c')

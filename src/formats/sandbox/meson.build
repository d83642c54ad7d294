core_sources += files('child_channel.c', 'isolated.c')

core_sources += files('stream.c', 'stream_merge.c')

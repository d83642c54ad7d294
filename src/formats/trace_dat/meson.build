if have['tracecmd']
  core_sources += files('trace_dat.c')
endif

core_sources += files(
  'trace_dat.c',
  'trace_dat_cpus.c',
  'trace_dat_file.c',
  'trace_dat_names.c',
  'trace_dat_options.c',
  'trace_dat_pages.c',
)

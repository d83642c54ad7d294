core_sources += files(
  'intervals.c',
  'perfetto.c',
  'perfetto_packets.c',
  'pprof.c',
  'printable.c',
  'protobuf.c',
  'spool.c',
)
if have['sqlite']
  core_sources += files('sql.c', 'sql_export.c', 'sql_rows.c', 'sql_schema.c')
endif

core_sources += files(
  'about.c',
  'canvas.c',
  'csv.c',
  'escape.c',
  'field.c',
  'folded.c',
  'html.c',
  'html_columns.c',
  'incident.c',
  'json.c',
  'perfetto.c',
  'perfetto_packets.c',
  'pprof.c',
  'printable.c',
  'prometheus.c',
  'protobuf.c',
  'text.c',
  'text_audit.c',
  'text_chain.c',
  'text_diff.c',
  'text_findings.c',
  'text_histograms.c',
  'text_info.c',
  'text_latency.c',
  'text_offcpu.c',
  'text_profile.c',
  'text_sched.c',
  'text_tables.c',
  'text_timehist.c',
  'text_timehist_summary.c',
  'text_waits.c',
  'top_closeup.c',
  'top_cpus.c',
  'top_page.c',
  'top_prose.c',
  'top_table.c',
)
if have['sqlite']
  core_sources += files('sql.c', 'sql_export.c')
endif
if have['ncurses']
  core_sources += files('terminal.c', 'terminal_signals.c', 'top_keys.c')
endif

cli_sources += files(
  'command.c',
  'help.c',
  'histograms.c',
  'list.c',
  'main.c',
  'option_table.c',
  'options.c',
  'parser.c',
  'say.c',
  'view.c',
  'watch_explain.c',
)

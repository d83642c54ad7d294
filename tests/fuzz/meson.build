# Only `make fuzz` builds it, with clang. Other builds declare it so that lint knows its flags.
fuzz_sources = files('commands.c', 'files.c', 'main.c', 'options.c', 'runtimes.c', 'symbols.c', 'texts.c')
foreach source : cli_sources
  if import('fs').name(source) != 'main.c'
    fuzz_sources += source
  endif
endforeach
executable(
  'fuzz',
  fuzz_sources,
  dependencies: core,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)

core_sources += files(
  'chain_cache.c',
  'jit_map.c',
  'kallsyms.c',
  'kernel.c',
  'perf_frames.c',
  'process.c',
  'procfs.c',
  'remapped.c',
  'symbols.c',
)
subdir('dwarf')
subdir('elf')
subdir('runtimes')
subdir('unwind')

core_sources += files(
  'build_id.c',
  'elf_file.c',
  'image.c',
  'layout.c',
  'lines.c',
  'linkage.c',
  'plt.c',
  'search.c',
  'shelf.c',
  'stores.c',
  'stubs.c',
  'symtab.c',
)

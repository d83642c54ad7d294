core_sources += files('build_id.c', 'elf_file.c', 'image.c', 'lines.c', 'shelf.c', 'symtab.c')

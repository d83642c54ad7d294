core_sources += files('ftrace.c', 'text_lines.c')

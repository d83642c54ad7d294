core_sources += files('about.c', 'csv.c', 'escape.c', 'field.c', 'folded.c', 'json.c')
subdir('text')

core_sources += files('fix.c', 'gain.c', 'question.c', 'whatif.c')

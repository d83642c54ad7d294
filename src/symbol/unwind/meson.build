core_sources += files('cfi.c', 'expression.c', 'unwind.c')

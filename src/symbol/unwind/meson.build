core_sources += files('cfi.c', 'cfi_check.c', 'expression.c', 'unwind.c')

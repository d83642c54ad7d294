core_sources += files('audit.c', 'breakdown.c', 'judgement.c', 'shortfall.c', 'wording.c')

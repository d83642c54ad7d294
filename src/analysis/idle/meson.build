core_sources += files('claims.c', 'claims_sweep.c')

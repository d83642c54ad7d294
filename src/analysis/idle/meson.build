core_sources += files('claims.c', 'claims_wide.c')

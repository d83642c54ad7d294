core_sources += files('diagnosis.c', 'finding.c', 'rules.c')
subdir('causes')
subdir('detectors')

core_sources += files('diagnosis.c', 'finding.c', 'input.c', 'limits.c', 'loss.c', 'policy.c')
subdir('causes')
subdir('detectors')
subdir('wording')

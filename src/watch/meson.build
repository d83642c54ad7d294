core_sources += files('alarm.c', 'gauge.c', 'incident.c', 'sentry.c', 'trigger.c')

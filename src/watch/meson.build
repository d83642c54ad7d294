core_sources += files('alarm.c', 'load_trigger.c', 'incident.c', 'wait_trigger.c', 'trigger.c')

core_sources += files('diff.c', 'digest.c', 'functions.c', 'profile.c', 'wall.c')

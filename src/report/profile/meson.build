core_sources += files('diff.c', 'diff_side.c', 'functions.c', 'profile.c', 'wall.c')

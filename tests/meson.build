cmocka = dependency('cmocka', required: false, disabler: true)
executable('unit', 'unit.c', dependencies: [core, cmocka])
executable('unit_symbols', 'unit_symbols.c', dependencies: [core, cmocka])

executable('confined', 'confined.c')
shared_module('old_kernel', 'old_kernel.c', name_prefix: '', override_options: ['b_sanitize=none'])

subdir('fuzz')

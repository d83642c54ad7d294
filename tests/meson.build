cmocka = dependency('cmocka', required: false, disabler: true)
executable('unit', 'unit.c', dependencies: [core, cmocka])
executable('unit_symbols', 'unit_symbols.c', dependencies: [core, cmocka])

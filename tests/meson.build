cmocka = dependency('cmocka', required: false, disabler: true)
executable('unit', 'unit.c', dependencies: [core, cmocka])

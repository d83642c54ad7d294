scdoc = find_program('scdoc', required: false, disabler: true)
foreach page : [['cpuwhy.1', 'man1'], ['cpuwhy-timehist.1', 'man1'], ['cpuwhy-trace.5', 'man5']]
  custom_target(
    input: page[0] + '.scd',
    output: page[0],
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / page[1],
  )
endforeach

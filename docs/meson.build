scdoc = find_program('scdoc', required: false, disabler: true)
foreach page : ['cpuwhy.1', 'cpuwhy-metrics.1', 'cpuwhy-profile.1', 'cpuwhy-timehist.1', 'cpuwhy-top.1', 'cpuwhy-watch.1', 'cpuwhy-trace.5', 'cpuwhy-formats.7']
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach

scdoc = find_program('scdoc', required: false, disabler: true)
pages = [
  'cpuwhy-audit.1',
  'cpuwhy-cpudist.1',
  'cpuwhy-cpus.1',
  'cpuwhy-diff.1',
  'cpuwhy-doctor.1',
  'cpuwhy-explain.1',
  'cpuwhy-export.1',
  'cpuwhy-formats.7',
  'cpuwhy-idle.1',
  'cpuwhy-info.1',
  'cpuwhy-irqs.1',
  'cpuwhy-latency.1',
  'cpuwhy-metrics.1',
  'cpuwhy-offcputime.1',
  'cpuwhy-profile.1',
  'cpuwhy-record.1',
  'cpuwhy-runqlat.1',
  'cpuwhy-threads.1',
  'cpuwhy-timehist.1',
  'cpuwhy-top.1',
  'cpuwhy-trace.5',
  'cpuwhy-view.1',
  'cpuwhy-waits.1',
  'cpuwhy-watch.1',
  'cpuwhy.1',
]
foreach page : pages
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

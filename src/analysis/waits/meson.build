core_sources += files(
  'chain.c',
  'gil_detector.c',
  'goroutine_sums.c',
  'link_threads.c',
  'place.c',
  'same_wait.c',
  'section.c',
  'site_sum.c',
  'thread_history.c',
  'wait_classifier.c',
)

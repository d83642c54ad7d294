project(
  'cpuwhy',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'b_lto=true', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  # For 32-bit machines; Meson itself asks for 64-bit file offsets. Nothing that we pass to a
  # library other than libc holds a time_t or an off_t, so theirs may be narrower.
  '-D_TIME_BITS=64',
  '-DCPUWHY_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wformat=2',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    # Callbacks take what their table gives them, and rows leave members zero on purpose.
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

libm = cc.find_library('m')
threads = dependency('threads')

subdir('src')
executable(
  'cpuwhy',
  cli_sources,
  dependencies: core,
  link_args: [
    # A static build's notices are checked against the map.
    get_option('prefer_static') ? '-Wl,-Map=cpuwhy.map' : [],
    # The tests start it thousands of times, and loading the sanitizers is most of a short run.
    get_option('b_sanitize').contains('address') and cc.get_id() == 'gcc'
      ? ['-no-pie', '-static-libasan', '-static-libubsan']
      : [],
  ],
)
subdir('docs')
meson.add_install_script('tools/install.sh', 'install', meson.current_build_dir(), get_option('prefix'))

if not get_option('tests')
  subdir_done()
endif
workload_sources = files('tools/workload.c', 'tools/acts.c', 'tools/acts_bursts.c', 'tools/acts_guides.c', 'tools/acts_waiting.c')
# A static `core` has no unwinding tables, and tests unwind these programs.
unwindable = get_option('prefer_static') ? base_sources : []
# At a higher level its functions are cloned, and tests look for their names in stacks.
executable(
  'workload',
  workload_sources + unwindable,
  dependencies: [core, threads],
  override_options: ['optimization=2', 'debug=true'],
)
executable(
  'hot',
  ['tools/hot.c'] + unwindable,
  dependencies: core,
  c_args: '-fomit-frame-pointer',
  override_options: ['optimization=2', 'debug=true'],
)
executable('pingpong', 'bench/pingpong.c', dependencies: core)
executable('generate', 'bench/generate.c', dependencies: core)
executable('stages', 'bench/stages.c', dependencies: core)
executable('rings', 'bench/rings.c', dependencies: core)
executable('gaps', 'bench/gaps.c', dependencies: core, c_args: '-fno-omit-frame-pointer')
subdir('tests')

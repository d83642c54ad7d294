libbpf = dependency('libbpf', version: '>=1.1')
libraries = [
  libbpf,
  dependency('libtraceevent', version: '>=1.5', include_type: 'system'),
  dependency('libelf'),
  dependency('libdw'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  dependency('liblzma'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('libutf8proc'),
  libm,
  threads,
]
includes = include_directories('.')

# clang's BPF target does not search the host's multiarch folder, where Debian keeps asm/types.h.
triplet = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
sysroot = meson.get_external_property('sys_root', '/')
bpf_object = custom_target(
  input: 'capture/bpf/sched.bpf.c',
  output: 'sched.bpf.o',
  depfile: 'sched.bpf.d',
  command: [
    find_program('clang'),
    ['-target', 'bpf', '-DHOST_' + host_machine.cpu_family().to_upper(), '-O2', '-g', '-Wall', get_option('werror') ? '-Werror' : []],
    ['-I', meson.current_source_dir(), '--sysroot', sysroot],
    ['-idirafter', sysroot / 'usr/include' / triplet],
    ['-idirafter', libbpf.get_variable(pkgconfig: 'includedir')],
    ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)

# Linking drops the DWARF and keeps the BTF.
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'])
bpf_linked = custom_target(
  input: bpf_object,
  output: 'sched.linked.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
skeleton = custom_target(
  input: bpf_linked,
  output: 'sched.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'sched_bpf'],
  capture: true,
)

page = custom_target(
  input: '../web/index.html',
  output: 'page.c',
  depfile: 'page.d',
  command: [find_program('python3'), files('../tools/embed.py'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)

# Each is left out with its library, as for a board. The name is that of a HAVE_ macro too.
features = {
  'babeltrace': ['babeltrace2', '>=2.0'],
  'sqlite': ['sqlite3', '>=3'],
  'ncurses': ['ncursesw', '>=6'],
}
have = {}
foreach name, feature : features
  library = dependency(feature[0], version: feature[1], required: get_option(name), include_type: 'system')
  have += {name: library.found()}
  if library.found()
    libraries += declare_dependency(dependencies: library, compile_args: '-DHAVE_' + name.to_upper())
  endif
endforeach

core_sources = []
cli_sources = []
subdir('base')
subdir('event')
subdir('symbol')
subdir('tracepoint')
subdir('capture')
subdir('formats')
subdir('ledger')
subdir('analysis')
subdir('report')
subdir('diagnosis')
subdir('render')
subdir('export')
subdir('top')
subdir('watch')
subdir('metrics')
subdir('page')
subdir('run')
subdir('cli')

# Each name in these lists stands for one file, and lists.h tells the program of it.
# docs/architecture.md shows how to add one.
lists = configuration_data()

# cli/cmd_NAME.c, in the order of the help.
commands = [
  'explain',
  'whatif',
  'stalls',
  'diff',
  'view',
  'top',
  'cpus',
  'threads',
  'irqs',
  'waits',
  'idle',
  'profile',
  'audit',
  'cpudist',
  'runqlat',
  'offcputime',
  'timehist',
  'latency',
  'record',
  'export',
  'watch',
  'metrics',
  'info',
  'doctor',
]
foreach name : commands
  cli_sources += files('cli/cmd_@0@.c'.format(name))
endforeach
lists.set('EACH_COMMAND(X)', 'X(' + ') X('.join(commands) + ')')

# diagnosis/detectors/NAME.c
detectors = [
  'tick_aliasing',
  'steal',
  'periodic_spike',
  'events_lost',
  'sampling',
]
foreach name : detectors
  core_sources += files('diagnosis/detectors/@0@.c'.format(name))
endforeach
lists.set('EACH_DETECTOR(X)', 'X(' + ') X('.join(detectors) + ')')

# formats/format_NAME.c, in the order in which they are tried.
formats = [
  'recording',
  'perf',
  'trace_dat',
]
foreach name : formats
  core_sources += files('formats/format_@0@.c'.format(name))
endforeach
lists.set('EACH_FORMAT(X)', 'X(' + ') X('.join(formats) + ')')

# symbol/runtimes/NAME/NAME.c, with what else the meson.build there lists.
runtimes = [
  'cpython',
  'go',
  'v8',
  'hotspot',
]
each_runtime = ''
foreach name : runtimes
  subdir('symbol/runtimes' / name)
  each_runtime += 'X(@0@) '.format(name)
endforeach
lists.set('EACH_RUNTIME(X)', each_runtime)

configure_file(output: 'lists.h', configuration: lists)

core = declare_dependency(
  link_with: static_library(
    'core',
    core_sources,
    page,
    skeleton,
    # They serve only to profile cpuwhy itself, and a static binary has no room for them.
    c_args: get_option('prefer_static') ? ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables'] : [],
    include_directories: includes,
    dependencies: libraries,
  ),
  include_directories: includes,
  dependencies: libraries,
)

core_sources += files(
  'bpf_backend.c',
  'bpf_decode.c',
  'bpf_hooks.c',
  'bpf_ring.c',
  'bpf_stream.c',
  'bpf_tap.c',
  'bpf_targets.c',
)

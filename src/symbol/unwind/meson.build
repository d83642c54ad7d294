core_sources += files(
  'arm.c',
  'arm_caller.c',
  'arm_code.c',
  'arm_decode.c',
  'arm_flow.c',
  'cfi.c',
  'cfi_check.c',
  'exidx.c',
  'expression.c',
  'go_frame.c',
  'unwind.c',
)

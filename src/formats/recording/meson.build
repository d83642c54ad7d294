core_sources += files(
  'chunk.c',
  'chunk_ring.c',
  'columns_decode.c',
  'columns_encode.c',
  'recording_info.c',
  'recording_reader.c',
  'recording_writer.c',
  'seek_index.c',
)

if have['babeltrace']
  core_sources += files('ctf.c', 'ctf_decode.c', 'ctf_folder.c', 'ctf_graph.c', 'ctf_lane.c', 'ctf_stage.c')
endif

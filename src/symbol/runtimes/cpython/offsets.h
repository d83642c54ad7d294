/* Where each version of CPython keeps what is read of it, on a 64-bit machine. */
#pragma once

#include "symbol/runtimes/runtime.h"

/* Of every object. */
#define PYTHON_TYPE 8
#define PYTHON_SIZE 16

/* In bytes. */
struct python_offsets {
    int minor;
    uint16_t interpreters; /* in _PyRuntime */
    uint16_t threads;      /* in an interpreter */
    uint16_t gil;          /* in the first up to 3.11, and then in the second */
    uint16_t next_thread;  /* in a thread's state */
    uint16_t name, first_line, line_table, instructions; /* in code */
    uint16_t ascii_bytes, unicode_bytes;                 /* before a string's characters */
    uint16_t collecting;                                 /* in an interpreter */
};

/* Sets the run time's version, and the offsets in its chain. */
enum runtime_state python_offsets_read(struct runtime *runtime, uint64_t globals,
                                       struct python_offsets *offsets);

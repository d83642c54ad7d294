/* The names and lines of Java methods. */
#pragma once

#include "symbol/runtimes/hotspot/jvm.h"

struct java_method {
    const char *name; /* as "com.example.Class.method" */
    const char *file; /* as "com/example/Class.java"; NULL for the glue that the JVM generates */
    uint64_t code;    /* the address of its bytecodes */
    uint32_t code_size;
    bytes lines;       /* HotSpot's compressed table */
    struct map frames; /* interpreted ones, by the index of the bytecode */
    int64_t read_ns;
};

/* That of a Method's address, or NULL. It stays valid until jvm_methods_free(). */
struct java_method *jvm_method(struct jvm *jvm, uint64_t address);
/* The same, if the bytecode at `bcp` is one of its own. A native method has none, and any will do.
 */
struct java_method *jvm_method_at(struct jvm *jvm, uint64_t address, uint64_t bcp);

struct frame jvm_method_frame(const struct jvm *jvm, const struct java_method *method,
                              enum frame_kind kind, uint32_t bci);
const struct stack *jvm_interpreted_frame(struct jvm *jvm, struct java_method *method,
                                          uint64_t bcp);
void jvm_methods_free(struct jvm *jvm);

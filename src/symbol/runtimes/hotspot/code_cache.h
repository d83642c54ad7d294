/* The blobs of HotSpot's code cache: its compiled methods, its interpreter and its stubs. */
#pragma once

#include "symbol/runtimes/hotspot/jvm.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_FRAMELESS, /* it passes a call on: a vtable's stub, or an adapter */
    BLOB_INTERPRETER,
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER,
};

struct blob {
    enum blob_kind kind;
    const char *name;
    uint64_t start, code, end;
    uint64_t body;        /* where its prologue ends */
    uint32_t frame_bytes; /* with the return address; 0 if they vary */
    uint64_t identity;    /* tells it from a later one at its address */
    int64_t checked_ns;
    struct map sites;

    /* Of a compiled method or a native wrapper. */
    uint64_t method;
    /* Of a compiled method. */
    uint64_t stubs;             /* which follow its own instructions */
    uint64_t deopt_handlers[2]; /* a deoptimised frame returns to one of them */
    uint32_t original_pc_slot;  /* and has its real return address so far above its sp */
    bytes pcs, scopes, metadata;
};

bool jvm_read_heaps(struct jvm *jvm);
/* NULL outside the code cache. */
const struct code_heap *jvm_heap_of(const struct jvm *jvm, uint64_t pc);
/* NULL if there is none. It stays valid until jvm_blobs_free(). */
struct blob *jvm_blob(struct jvm *jvm, uint64_t pc);
void jvm_blobs_free(struct jvm *jvm);

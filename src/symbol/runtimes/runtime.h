/* What the reader of a language's run time implements. It only reads the target's memory, and of
 * that only the names and lines of code. A stack was copied up to a poll ago, so what it points to
 * may have moved or been freed: a reader checks, and rather stops short than guesses. */
#pragma once

#include "symbol/runtimes/frame_chain.h"
#include "symbol/runtimes/target.h"
#include "symbol/unwind/walk.h"

#define RUNTIME_VERSION_BYTES 32

/* An implementation embeds it first, in `size` zeroed bytes. */
struct runtime {
    const struct runtime_class *class;
    struct target target;
    char version[RUNTIME_VERSION_BYTES]; /* as soon as `open` knows it */
    struct chain_layout chain;           /* set by `open`, if the class has `merge` */
};

enum runtime_state {
    RUNTIME_STARTING, /* its tables are not filled in yet; it is tried again */
    RUNTIME_READ,
    RUNTIME_UNKNOWN, /* of a version or a build that cannot be read */
};

/* All from `step` on may be NULL. */
struct runtime_class {
    const char *name; /* as users know it */
    /* The starts of the names of files that are worth a look before a stack has reached them,
     * between spaces. There are none if it is linked into each program. */
    const char *files;
    size_t size;

    bool (*is_in)(const struct image *image);
    enum runtime_state (*open)(struct runtime *runtime);

    /* Is offered each frame of a walk, innermost first. It leaves the walk as it is, and returns
     * STEP_DECLINED, or else moves it to the caller. Either way it may name the frame in `*frames`:
     * one, after any that are inlined in it. The address of a frame that it leaves unnamed is
     * looked up as any other. STEP_DAMAGED is for memory that makes no sense.
     *
     * A function has its source file for both its image and its file. A stub that
     * has no source is a system frame in "[jit]". */
    enum step (*step)(struct runtime *runtime, struct walk *walk, const struct stack **frames);
    /* For an interpreter with a chain of frames: puts those among the native `frames`. False if
     * memory made no sense. */
    bool (*merge)(struct runtime *runtime, const struct frame_chain *chain,
                  interned_frames *frames);
    const char *lock_name; /* of the global lock in its chain's layout */
    /* Drops what it holds of the pool of names, before that is swept. */
    void (*forget_names)(struct runtime *runtime);
    /* Frees what the implementation holds. */
    void (*close)(struct runtime *runtime);
};

/* As in "CPython 3.11.2". */
const char *runtime_label(const struct runtime *runtime);

/* Java, and the other languages of OpenJDK's virtual machine. */
#include <time.h>

#include "base/util.h"
#include "symbol/runtimes/hotspot/code_cache.h"
#include "symbol/runtimes/hotspot/methods.h"
#include "symbol/runtimes/hotspot/stack_walk.h"

#define MOST_CACHED_BYTES (32 << 20)

static bool is_in(const struct image *image)
{
    return image_symbol(image, "gHotSpotVMStructs");
}

static enum runtime_state open_jvm(struct runtime *runtime)
{
    struct jvm *jvm = (struct jvm *)runtime;
    enum runtime_state state = jvm_layout_read(&jvm->layout, runtime);
    if (state != RUNTIME_READ)
        return state;
    jvm->call_stub_return = target_word(&runtime->target, jvm->layout.of[JVM_CALL_STUB_RETURN]);
    return jvm->call_stub_return && jvm_read_heaps(jvm) ? RUNTIME_READ : RUNTIME_UNKNOWN;
}

static void forget(struct runtime *runtime)
{
    struct jvm *jvm = (struct jvm *)runtime;
    jvm_blobs_free(jvm);
    jvm_methods_free(jvm);
    jvm->call_stub = NULL;
    jvm->cached_bytes = 0;
}

static enum step step(struct runtime *runtime, struct walk *walk, const struct stack **frames)
{
    struct jvm *jvm = (struct jvm *)runtime;
    if (!walk->depth) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        jvm->now_ns = now.tv_sec * SECOND + now.tv_nsec;
    }
    if (!jvm_heap_of(jvm, walk->pc))
        return STEP_DECLINED;
    if (jvm->cached_bytes > MOST_CACHED_BYTES)
        forget(runtime);
    if (!jvm->call_stub)
        jvm->call_stub = stack_intern(
            runtime->target.strings,
            &(struct frame){FRAME_JIT, "call_stub", JVM_STUB_IMAGE, .is_system = true}, 1);
    return jvm_step(jvm, walk, frames);
}

const struct runtime_class hotspot_runtime = {
    .name = "HotSpot",
    .files = "libjvm.so",
    .size = sizeof(struct jvm),
    .is_in = is_in,
    .open = open_jvm,
    .step = step,
    .forget_names = forget,
    .close = forget,
};

/* CPython 3.9 to 3.14. Its frames come as a chain, and take the place of the interpreter's own. */

#include "base/util.h"
#include "event/codes.h"
#include "symbol/runtimes/chain_reader.h"
#include "symbol/runtimes/cpython/code_objects.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"
/* From 3.12 on, a frame with such an owner marks where C has called Python. */
#define FIRST_FOREIGN_OWNER 3
#define MOST_THREADS 50000
#define LONGEST_TURN_US 1000000000

struct cpython {
    struct runtime runtime;
    struct code_objects objects;
    uint64_t globals; /* _PyRuntime; 0 until the version is known */
    interned_frames merged;
};

static bool is_in(const struct image *image)
{
    return image_symbol(image, "Py_IsInitialized");
}

static uint64_t first_interpreter(struct cpython *python)
{
    return target_word(&python->runtime.target,
                       python->globals + python->objects.offsets.interpreters);
}

/* It starts with how long a turn may last, its last holder, and whether it is held. */
static uint64_t find_gil(struct cpython *python, uint64_t interpreter)
{
    struct target *target = &python->runtime.target;
    const struct python_offsets *offsets = &python->objects.offsets;
    uint64_t gil = (offsets->minor < 12 ? python->globals : interpreter) + offsets->gil, words[3];
    gil = offsets->minor == 12 ? target_word(target, gil) : gil;
    target_read(target, gil, words, sizeof(words));
    return words[0] && words[0] <= LONGEST_TURN_US && (uint32_t)words[2] <= 1 ? gil : 0;
}

/* A new state has its maker's id at first, so the oldest one serves as the example. */
static bool find_threads(struct cpython *python)
{
    struct runtime *runtime = &python->runtime;
    struct target *target = &runtime->target;
    const struct python_offsets *offsets = &python->objects.offsets;
    uint64_t interpreter = first_interpreter(python);
    uint64_t state = target_word(target, interpreter + offsets->threads);
    for (uint64_t i = 0, next = state; next && i < MOST_THREADS; i++)
        next = target_word(target, (state = next) + offsets->next_thread);
    runtime->chain.collecting = interpreter + offsets->collecting;
    runtime->chain.lock = find_gil(python, interpreter);
    return runtime->chain.lock &&
           chain_reader_find_slot(runtime, target_word(target, state + runtime->chain.thread_id),
                                  state);
}

static enum runtime_state open_python(struct runtime *runtime)
{
    struct cpython *python = (struct cpython *)runtime;
    struct target *target = &runtime->target;
    if (!python->globals) {
        struct python_offsets offsets;
        uint64_t globals = target_symbol(target, "_PyRuntime");
        enum runtime_state state = python_offsets_read(runtime, globals, &offsets);
        if (state != RUNTIME_READ || !globals)
            return globals ? state : RUNTIME_UNKNOWN;
        python->globals = globals;
        python->objects = (struct code_objects){runtime, offsets};
    }
    return find_threads(python) ? RUNTIME_READ : RUNTIME_STARTING;
}

static bool is_evaluator(const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE && frame->symbol && after_prefix(frame->symbol, EVALUATOR);
}

/* The standard library's modules are built into some interpreters, and beside others. */
static bool is_interpreters(const struct cpython *python, const struct frame *frame)
{
    return frame->image &&
           (frame->image == python->runtime.target.path || strstr(frame->image, "/lib-dynload/"));
}

static bool is_marker(const struct cpython *python, const struct chain_frame *frame)
{
    return python->objects.offsets.minor >= 12 && frame->flags >= FIRST_FOREIGN_OWNER;
}

/* Whether it is the last of the frames that one call of the evaluator runs. */
static bool ends_call(const struct cpython *python, const struct chain_frame *frame)
{
    int minor = python->objects.offsets.minor;
    return minor < 11 || (minor == 11 ? frame->flags : is_marker(python, frame));
}

/* They do not where the native stack stops short, or in a part of the evaluator without a name. */
static bool calls_agree(const struct cpython *python, const struct frame_chain *chain,
                        const interned_frames *native)
{
    int64_t balance = 0;
    for (size_t i = 0; i < chain->count; i++)
        balance += ends_call(python, &chain->frames[i]);
    vec_each (frame, native) {
        if (frame_is_truncation(*frame))
            return false;
        balance -= is_evaluator(*frame);
    }
    return !balance;
}

/* Adds the native frames inside the innermost Python function. Returns how many it has passed. */
static size_t add_innermost(struct cpython *python, const interned_frames *native, bool agrees)
{
    bool is_inside = false;
    size_t at = 0;
    for (; at < native->count; at++) {
        struct frame frame = *native->items[at];
        bool is_own = is_interpreters(python, &frame);
        if (is_evaluator(&frame) || frame_is_truncation(&frame) ||
            (!agrees && is_inside && !is_own))
            break;
        is_inside |= is_own;
        frame.is_system |= is_own;
        vec_push(&python->merged, frame_intern(python->runtime.target.strings, &frame));
    }
    return at;
}

/* Adds the frames of extensions, up to the next call of the evaluator. */
static size_t add_callers(struct cpython *python, const interned_frames *native, size_t at)
{
    while (++at < native->count && !is_evaluator(native->items[at])) {
        const struct frame *frame = native->items[at];
        if (!is_interpreters(python, frame) && !(frame->image && image_is_runtime(frame->image)))
            vec_push(&python->merged, frame);
    }
    return at;
}

/* Code that has run once, such as a module's, is often freed before it can be read. From 3.13 on,
 * `__init__` returns through code that has that for its file too. */
static void add_function(struct cpython *python, const struct chain_frame *link, size_t *named)
{
    static const struct frame freed = {FRAME_INTERPRETED, "[freed code]", "[python]"};
    if (is_marker(python, link))
        return;
    const struct frame *frame = code_objects_frame(&python->objects, link);
    *named += frame != NULL;
    if (!frame || frame->symbol != frame->file)
        vec_push(&python->merged,
                 frame ? frame : frame_intern(python->runtime.target.strings, &freed));
}

static bool merge(struct runtime *runtime, const struct frame_chain *chain, interned_frames *frames)
{
    struct cpython *python = (struct cpython *)runtime;
    bool agrees = !chain->is_cut && calls_agree(python, chain, frames);
    size_t named = 0;
    python->merged.count = 0;
    size_t at = add_innermost(python, frames, agrees);
    /* A stripped interpreter's collector has no name. */
    static const struct frame collector = {FRAME_NATIVE, "[garbage collector]", "[python]",
                                           .is_system = true};
    if (chain->is_collecting && runtime->target.image->flaw == FLAW_STRIPPED)
        vec_push(&python->merged, frame_intern(runtime->target.strings, &collector));
    for (size_t i = 0; i < chain->count; i++) {
        add_function(python, &chain->frames[i], &named);
        if (agrees && ends_call(python, &chain->frames[i]))
            at = add_callers(python, frames, at);
    }
    if (!named)
        return !chain->count || find_gil(python, first_interpreter(python));
    if (chain->is_cut)
        vec_push(&python->merged, frame_intern(runtime->target.strings,
                                               &(struct frame){.symbol = TRUNCATED_SYMBOL}));
    interned_frames native = *frames;
    *frames = python->merged;
    python->merged = native;
    return true;
}

static void forget_names(struct runtime *runtime)
{
    code_objects_forget(&((struct cpython *)runtime)->objects);
}

static void close_python(struct runtime *runtime)
{
    forget_names(runtime);
    vec_free(&((struct cpython *)runtime)->merged);
}

const struct runtime_class cpython_runtime = {
    .name = "CPython",
    .files = "python libpython platform-python",
    .size = sizeof(struct cpython),
    .is_in = is_in,
    .open = open_python,
    .merge = merge,
    .lock_name = PYTHON_GIL,
    .forget_names = forget_names,
    .close = close_python,
};

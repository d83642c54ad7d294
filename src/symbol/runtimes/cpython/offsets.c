#include "symbol/runtimes/cpython/offsets.h"

#include "base/util.h"

#define OLDEST 9
#define FIRST_PUBLISHED 13
#define STRING_HASH 24
#define COOKIE "xdebugpy"

/* From their headers. A frame's flags are `is_entry` in 3.11, and then its `owner`. */
/* clang-format off */
static const struct older {
    struct python_offsets offsets;
    struct chain_layout chain;
} older[] = {
    {{9,  32, 8,  352, 8, 112, 40, 120, 0,   48, 72, 816},
     {.thread_id = 176, 24, -1, 112, 24, 32, 104, 0, false, 104}},
    {{10, 32, 8,  352, 8, 112, 40, 120, 0,   48, 72, 816},
     {.thread_id = 176, 24, -1, 104, 24, 32, 96,  0, false, 104}},
    {{11, 40, 16, 360, 8, 128, 72, 136, 184, 48, 72, 848},
     {.thread_id = 152, 56, 8,  72,  48, 32, 56, 68, true,  112}},
    {{12, 40, 72, 384, 8, 128, 68, 136, 192, 40, 56, 312},
     {.thread_id = 136, 56, 0,  72,  8,  0,  56, 70, true,  112}},
};

/* _PyRuntime starts with _Py_DebugOffsets, whose own members are these words. */
enum { VERSION = 1, FREE_THREADED = 2, INTERPRETERS = 5, THREADS = 9, PUBLISHED_WORDS = 83 };
static const struct published {
    uint8_t gil, next_thread, first_frame, thread_id, previous, code, instruction, owner;
    uint8_t file, name, line_table, first_line, instructions, ascii_bytes, gc, collecting;
} published[] = {
    {15, 21, 23, 24, 29, 30, 31, 33, 35, 37, 38, 39, 43, 70, 10, 72},
    {16, 24, 26, 27, 32, 33, 34, 36, 40, 42, 43, 44, 48, 80, 11, 82},
};
/* clang-format on */

/* Only later ones have their version in a variable. */
static uint32_t read_version(struct runtime *runtime)
{
    struct target *target = &runtime->target;
    uint64_t variable = target_symbol(target, "Py_Version");
    uint32_t version = (uint32_t)target_number(target, variable, sizeof(version));
    if (version)
        snprintf(runtime->version, sizeof(runtime->version), "%u.%u.%u", version >> 24,
                 version >> 16 & 0xff, version >> 8 & 0xff);
    if (variable)
        return version;
    uint32_t minor = target_symbol(target, "PyAIter_Check")            ? 10
                     : target_symbol(target, "PyInterpreterState_Get") ? OLDEST
                                                                       : 0;
    snprintf(runtime->version, sizeof(runtime->version), minor ? "3.%u" : "before 3.%u",
             minor ? minor : OLDEST);
    return 3 << 24 | minor << 16;
}

static bool read_published(struct runtime *runtime, uint64_t globals,
                           struct python_offsets *offsets)
{
    const struct published *at = &published[offsets->minor - FIRST_PUBLISHED];
    uint64_t words[PUBLISHED_WORDS];
    target_read(&runtime->target, globals, words, sizeof(words));
    *offsets = (struct python_offsets){offsets->minor,
                                       (uint16_t)words[INTERPRETERS],
                                       (uint16_t)words[THREADS],
                                       (uint16_t)words[at->gil],
                                       (uint16_t)words[at->next_thread],
                                       (uint16_t)words[at->name],
                                       (uint16_t)words[at->first_line],
                                       (uint16_t)words[at->line_table],
                                       (uint16_t)words[at->instructions],
                                       (uint16_t)words[at->ascii_bytes],
                                       (uint16_t)(words[at->ascii_bytes] + 16),
                                       (uint16_t)(words[at->gc] + words[at->collecting])};
    runtime->chain = (struct chain_layout){.thread_id = (uint16_t)words[at->thread_id],
                                           .first_frame = (uint16_t)words[at->first_frame],
                                           .in_first = -1,
                                           .frame_bytes = (uint8_t)(words[at->owner] + 1),
                                           .previous = (uint8_t)words[at->previous],
                                           .code = (uint8_t)words[at->code],
                                           .instruction = (uint8_t)words[at->instruction],
                                           .flags = (uint8_t)words[at->owner],
                                           .instruction_is_address = true,
                                           .names = (uint8_t)words[at->file]};
    /* A build without the GIL has other objects, and each thread its own instructions. */
    return memcmp(words, COOKIE, sizeof(*words)) == 0 && !words[FREE_THREADED];
}

enum runtime_state python_offsets_read(struct runtime *runtime, uint64_t globals,
                                       struct python_offsets *offsets)
{
    uint32_t version = read_version(runtime);
    int minor = offsets->minor = version >> 24 == 3 ? (int)(version >> 16 & 0xff) : 0;
    if (!version)
        return RUNTIME_STARTING;
    if (minor < OLDEST || minor >= FIRST_PUBLISHED + (int)COUNT_OF(published))
        return RUNTIME_UNKNOWN;
    if (minor < FIRST_PUBLISHED) {
        *offsets = older[minor - OLDEST].offsets;
        runtime->chain = older[minor - OLDEST].chain;
    } else if (!read_published(runtime, globals, offsets)) {
        return target_word(&runtime->target, globals) ? RUNTIME_UNKNOWN : RUNTIME_STARTING;
    }
    runtime->chain.hash = STRING_HASH;
    return RUNTIME_READ;
}

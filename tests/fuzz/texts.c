/* The targets that are short texts: stacks, and lines of /proc. */
#include "base/util.h"
#include "capture/proc/proc.h"
#include "event/stack.h"
#include "fuzz.h"
#include "symbol/procfs.h"

/* What was read, once written and read again, has the same names. */
void fuzz_stack(struct cursor input)
{
    AUTO_FREE char *text = fuzz_text(input);
    struct strpool strings = {0};
    frame_list frames = {0}, again = {0};
    bytes written = {0};
    stack_parse(text, &strings, &frames);
    vec_each (frame, &frames) {
        frame_note(frame, &strings);
        stack_put_frame(&written, frame);
    }
    vec_push(&written, 0);
    stack_parse((const char *)written.items, &strings, &again);
    FUZZ_REQUIRE(again.count == frames.count);
    for (size_t i = 0; i < frames.count; i++)
        FUZZ_REQUIRE(frame_label(&frames.items[i], &strings) ==
                     frame_label(&again.items[i], &strings));
    vec_free(&written);
    vec_free(&again);
    vec_free(&frames);
    strpool_free(&strings);
}

void fuzz_proc(struct cursor input)
{
    AUTO_FREE char *line = fuzz_text(input);
    const char *end = line + strlen(line);
    struct proc_thread thread;
    struct proc_cpu cpu;
    enum cgroup_hierarchy hierarchy;
    struct mapping mapping;
    FUZZ_REQUIRE(!proc_parse_thread(line, &thread) || strstr(line, thread.comm));
    FUZZ_REQUIRE(!proc_parse_cpu(line, &cpu) || (cpu.cpu >= 0 && cpu.cpu < EVENT_MAX_CPUS));
    const char *path = proc_parse_cgroup(line, &hierarchy);
    FUZZ_REQUIRE(!path || (path > line && path <= end));
    FUZZ_REQUIRE(!procfs_parse_mapping(line, &mapping) || mapping.path <= end);
}

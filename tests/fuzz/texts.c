/* The targets that are short texts: stacks, and lines of /proc. */
#include "base/util.h"
#include "capture/proc/proc.h"
#include "event/stack_text.h"
#include "fuzz.h"
#include "symbol/procfs.h"

/* What was read, once written and read again, has the same names. */
void fuzz_stack(struct cursor input)
{
    AUTO_FREE char *text = fuzz_text(input);
    struct strpool strings = {0};
    bytes written = {0};
    const struct stack *stack = stack_text_parse(text, &strings);
    stack_each (frame, stack)
        frame_note(frame, &strings);
    stack_text_put(&written, stack);
    vec_push(&written, 0);
    FUZZ_REQUIRE(stack_compare(stack, stack_text_parse((const char *)written.items, &strings)) ==
                 0);
    vec_free(&written);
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

/* libFuzzer's entry points. One program holds every target, and FUZZ_TARGET names one. */
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "fuzz.h"

#define SAVED_PATH "input"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Those that share a function differ in their seeds. */
static const struct target {
    const char *name;
    void (*run)(struct cursor input);
} targets[] = {
    {"text", fuzz_file},
    {"packed", fuzz_file},
    {"perf", fuzz_file},
    {"profile", fuzz_file},
    {"perf-zstd", fuzz_perf_zstd},
    {"recording", fuzz_file},
    {"chunks", fuzz_chunks},
    {"events", fuzz_events},
    {"kallsyms", fuzz_kallsyms},
    {"jit-map", fuzz_jit_map},
    {"unwind", fuzz_unwind},
    {"stack", fuzz_stack},
    {"proc", fuzz_proc},
    {"words", fuzz_words},
    {"value", fuzz_value},
    {"runtime", fuzz_runtime},
    {"go", fuzz_go},
};

static const struct target *chosen;

/* Its parser drops a token when it gives up on a format. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libtraceevent";
}

/* cpuwhy forks to learn whether a library crashes on an input, so a child's death is no fault. */
static void let_child_die(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], SIG_DFL);
    __sanitizer_set_death_callback(NULL);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i].name) == 0)
            chosen = &targets[i];
    if (!chosen) {
        fputs("Set FUZZ_TARGET to one of these:\n", stderr);
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            puts(targets[i].name);
        exit(2);
    }
    setlocale(LC_CTYPE, "C.UTF-8");
    return pthread_atfork(NULL, NULL, let_child_die);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen->run((struct cursor){data, size});
    return 0;
}

/* Not O_TRUNC, after which ext4 writes a file out when it is closed. */
const char *fuzz_save(const void *data, size_t size)
{
    int fd = open(SAVED_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    FUZZ_REQUIRE(write(fd, data, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    close(fd);
    return SAVED_PATH;
}

char *fuzz_text(struct cursor input)
{
    size_t length = strnlen((const char *)input.at, input.left);
    return memcpy(memory_zeroed(length + 1, 1), input.at, length);
}

void fuzz_fail(const char *condition)
{
    AUTO_FREE char *summary = memory_printf("SUMMARY: not true: %s", condition);
    __sanitizer_report_error_summary(summary);
    abort();
}

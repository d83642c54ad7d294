/* The symbols of a live trace, with this process as the one that is traced. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "event/stack_text.h"
#include "symbol/symbols.h"

static struct strpool strings;
static struct symbols *symbols;
static char stack_names[4096];
static size_t stack_limit;
static const uint8_t *stack_top;
static char a_global[128];

static int set_up(void **unused)
{
    symbols = symbols_create(&(struct symbol_options){.live = true}, &strings);
    symbols_adopt(symbols, getpid());
    stack_limit = SIZE_MAX;
    return 0;
}

static int tear_down(void **unused)
{
    symbols_destroy(symbols);
    strpool_free(&strings);
    return 0;
}

/* Innermost first, each followed by a space. */
static const char *names_of(int32_t pid, const struct callchain *chain)
{
    size_t length = 0;
    stack_each (frame, symbols_stack(symbols, pid, chain))
        length += (size_t)snprintf(stack_names + length, sizeof(stack_names) - length, "%s ",
                                   frame_label(frame, &strings));
    return stack_names;
}

static const char *name_at(int32_t pid, uint64_t address)
{
    return names_of(pid, &(struct callchain){.user = &address, .user_count = 1});
}

__attribute__((noinline, no_sanitize_address)) static void take_stack(int unused)
{
    ucontext_t context;
    getcontext(&context);
    struct snapshot snapshot = {0};
#ifdef __aarch64__
    memcpy(snapshot.registers, context.uc_mcontext.regs, 31 * 8);
    snapshot.stack_start = snapshot.registers[31] = context.uc_mcontext.sp;
    snapshot.pc = context.uc_mcontext.pc;
#else
    snapshot.registers[3] = context.uc_mcontext.gregs[REG_RBX];
    snapshot.registers[6] = context.uc_mcontext.gregs[REG_RBP];
    snapshot.stack_start = snapshot.registers[7] = context.uc_mcontext.gregs[REG_RSP];
    snapshot.pc = context.uc_mcontext.gregs[REG_RIP];
#endif
    size_t size = (uintptr_t)stack_top - snapshot.stack_start;
    snapshot.stack = stack_top - size;
    snapshot.stack_size = size < stack_limit ? size : stack_limit;
    struct callchain chain = {0};
    symbols_unwind(symbols, getpid(), &snapshot, &chain);
    names_of(getpid(), &chain);
}

static void a_stack_is_whole_through_a_signal_handler(void **unused)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = take_stack}, NULL);
    raise(SIGUSR1);
    assert_non_null(after_prefix(stack_names, "take_stack "));
    assert_non_null(strstr(stack_names, " raise a_stack_is_whole_through_a_signal_handler "));
    assert_non_null(strstr(stack_names, " main "));
    assert_string_equal(strstr(stack_names, " _start "), " _start ");
}

static void a_short_copy_of_the_stack_is_marked(void **unused)
{
    stack_limit = 64;
    take_stack(0);
    assert_non_null(after_prefix(stack_names, "take_stack "));
    assert_non_null(strstr(stack_names, " " TRUNCATED_SYMBOL " "));
}

static void variables_are_found_beside_the_code(void **unused)
{
    uintptr_t address = (uintptr_t)a_global;
    assert_string_equal(symbols_variable(symbols, getpid(), address), "a_global");
    assert_string_equal(symbols_variable(symbols, getpid(), address + 64), "a_global+0x40");
    assert_null(symbols_variable(symbols, getpid(), (uintptr_t)&address));
}

static void a_child_that_is_gone_has_its_parents_names_until_exec(void **unused)
{
    const int32_t child = INT32_MAX;
    symbols_fork(symbols, getpid(), child);
    assert_string_equal(name_at(child, (uintptr_t)set_up), "set_up ");
    symbols_exec(symbols, child);
    assert_non_null(after_prefix(name_at(child, (uintptr_t)set_up), "0x"));
    assert_string_equal(name_at(getpid(), (uintptr_t)set_up), "set_up ");
}

static void a_mapping_takes_only_its_own_part_of_an_older_one(void **unused)
{
    uint64_t start = (uintptr_t)set_up;
    symbols_map(symbols, getpid(), &(struct mapping){start + 1, start + 2, 0x40, "/no/such.so"});
    assert_string_equal(name_at(getpid(), start), "set_up ");
    assert_string_equal(name_at(getpid(), start + 1), "such.so+0x40 ");
    assert_string_equal(name_at(getpid(), start + 2), "set_up ");
}

static void the_vdso_has_names(void **unused)
{
    bool found = false;
    for (uint64_t offset = 0; offset < 8192 && !found; offset += 4)
        found = strstr(name_at(getpid(), getauxval(AT_SYSINFO_EHDR) + offset), "clock_gettime");
    assert_true(found);
}

static void a_jit_map_is_read_again_when_it_grows(void **unused)
{
    AUTO_FREE char *path = memory_printf("/tmp/perf-%d.map", getpid());
    AUTO_FCLOSE FILE *map = fopen(path, "we");
    assert_non_null(map);
    symbols_map(symbols, getpid(), &(struct mapping){0x1000, 0x2000, 0, "//anon"});
    fputs("1000 100 first one\n1080 1", map);
    fflush(map);
    assert_string_equal(name_at(getpid(), 0x1090), "first one ");
    fputs("00 second\n", map);
    fflush(map);
    for (int tries = 0; tries < 1000 && !after_prefix(name_at(getpid(), 0x1090), "second"); tries++)
        usleep(1000);
    unlink(path);
    assert_string_equal(stack_names, "second ");
}

static void kernel_addresses_get_no_neighbours_name(void **unused)
{
    char path[] = "/tmp/cpuwhy-kallsyms-XXXXXX";
    AUTO_FCLOSE FILE *file = fdopen(mkstemp(path), "w");
    fputs("1000 T _text\n1000 t trace_it\n1100 T __sched_text_start\n1100 t __schedule\n"
          "1200 T schedule\n1300 T _etext\n90000 t ext4_sync\t[ext4]\n80000 t bpf_prog_1\t[bpf]\n",
          file);
    fflush(file);
    symbols_destroy(symbols);
    symbols = symbols_create(&(struct symbol_options){.live = true, .kallsyms = path}, &strings);
    unlink(path);
    const uint64_t addresses[] = {0x80010, 0x1010, 0x1110, 0x1300, 0x90010};
    assert_ptr_equal(
        symbols_stack(symbols, 0, &(struct callchain){addresses, .kernel_count = 5}),
        stack_text_parse("k\t__schedule\t[kernel]\nk\tschedule\t[kernel]\nk\text4_sync\t[ext4]\n",
                         &strings));
    assert_null(symbols_kernel_function(symbols, 0x1300));
    assert_null(symbols_kernel_function(symbols, 0x80010));
    assert_null(symbols_kernel_function(symbols, 0x91000));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stack_is_whole_through_a_signal_handler),
        TEST(a_short_copy_of_the_stack_is_marked),
        TEST(variables_are_found_beside_the_code),
        TEST(a_child_that_is_gone_has_its_parents_names_until_exec),
        TEST(a_mapping_takes_only_its_own_part_of_an_older_one),
        TEST(the_vdso_has_names),
        TEST(a_jit_map_is_read_again_when_it_grows),
        TEST(kernel_addresses_get_no_neighbours_name),
    };
    stack_top = (const uint8_t *)argv;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

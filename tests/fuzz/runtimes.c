/* The readers of run times, on real processes whose memory and stacks seem to be damaged.
 *
 * FUZZ_PROGRAMS has a shell command on each line. Each is started, has its stacks copied a few
 * times as it works, and is then kept stopped. An input is a list of struct damage. */
#include <elf.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "capture/proc/proc.h"
#include "fuzz.h"
#include "symbol/runtimes/chain_reader.h"
#include "symbol/runtimes/go/goroutines.h"
#include "symbol/runtimes/recognition.h"

#define STACK_BYTES 65536
#define ROUNDS 8
#define ROUND_US 100000
#define MOST_ROUNDS 300
#define RECENT_WORDS 64
/* No process has this id. It keeps a program's mappings, for each input to start from. */
#define TEMPLATE 0x7f000000

struct damage {
    uint16_t read; /* the number of the read, modulo how many an undamaged run makes */
    uint8_t place, how;
    uint32_t value;
};

struct copy {
    struct snapshot snapshot;
    uint64_t thread_pointer;
};

struct subject {
    int32_t pid;
    VEC(struct copy) copies;
    size_t reads_to_open, reads;
};

static struct {
    struct strpool strings;
    struct symbols *symbols;
    VEC(struct subject) subjects;

    struct cursor damages;
    size_t reads, first_read, read_count; /* damage is for that many, from that one on */
    uint64_t recent[RECENT_WORDS];        /* words that were read, which are often pointers */
} state;

static void spoil(uint8_t *data, size_t size, const struct damage *damage)
{
    size_t at = (damage->place | (size_t)damage->value >> 16 << 8) * (size > 256 ? 8 : 1) % size;
    uint64_t word = 0;
    size_t width = (size_t)min64(sizeof(word), (int64_t)(size - at));
    memcpy(&word, data + at, width);
    uint64_t choices[] = {0,
                          UINT64_MAX,
                          damage->value,
                          word ^ UINT64_C(1) << damage->value % 64,
                          word + (uint64_t)(int8_t)damage->value,
                          word + 8 * (uint64_t)(int8_t)damage->value,
                          state.recent[damage->value % RECENT_WORDS]};
    memcpy(data + at, &choices[damage->how % 8 % COUNT_OF(choices)], width);
}

static bool read_damaged(const struct target *target, uint64_t address, void *out, size_t size)
{
    bool is_read = pread(target->fd, out, size, (off_t)address) == (ssize_t)size;
    size_t number = state.reads++ - state.first_read;
    if (is_read && size >= sizeof(uint64_t))
        memcpy(&state.recent[state.reads % RECENT_WORDS], out, sizeof(uint64_t));
    struct damage damage;
    for (size_t at = 0; size && at + sizeof(damage) <= state.damages.left; at += sizeof(damage)) {
        memcpy(&damage, state.damages.at + at, sizeof(damage));
        if (damage.how < 0xc0 && damage.read % state.read_count == number)
            spoil(out, size, &damage);
    }
    return is_read;
}

static void copy_thread(struct subject *subject, int32_t tid)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&r, sizeof(r)}) != 0)
        return;
#ifdef __x86_64__
    struct copy copy = {{r.rip,
                         {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                          r.r11, r.r12, r.r13, r.r14, r.r15},
                         r.rsp},
                        r.fs_base};
#else
    struct copy copy = {{r.pc, .stack_start = r.sp}};
    memcpy(copy.snapshot.registers, &r, sizeof(copy.snapshot.registers));
    ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){&copy.thread_pointer, 8});
#endif
    uint8_t *stack = memory_zeroed(STACK_BYTES, 1);
    copy.snapshot.stack = stack;
    copy.snapshot.stack_size = proc_read_memory(tid, copy.snapshot.stack_start, stack, STACK_BYTES);
    vec_push(&subject->copies, copy);
}

static const struct stack *unwind_goroutine(void *context, const struct snapshot *snapshot)
{
    struct callchain chain = {0};
    symbols_unwind(state.symbols, *(const int32_t *)context, snapshot, &chain);
    return symbols_stack(state.symbols, *(const int32_t *)context, &chain);
}

static void hear_goroutines(void *context, const struct goroutine_wait *wait, int64_t count,
                            bool has_ended)
{
    FUZZ_REQUIRE(wait->stack && wait->state < GOROUTINE_STATES && count > 0);
}

/* The second reading starts from what the first has left. */
static void read_goroutines(int32_t pid)
{
    struct go_process *process =
        (struct go_process *)symbols_runtime(state.symbols, pid, &go_runtime);
    for (int left = 2; process && left; left--)
        goroutines_read(process,
                        &(struct goroutine_listener){unwind_goroutine, hear_goroutines, &pid});
}

/* Returns whether some stack has a function with its source. */
static bool name_stacks(const struct subject *subject, size_t first)
{
    static uint8_t stack[STACK_BYTES];
    bool has_source = false;
    for (const struct copy *copy = subject->copies.items + first;
         copy < subject->copies.items + subject->copies.count; copy++) {
        struct snapshot snapshot = copy->snapshot;
        snapshot.stack = memcpy(stack, snapshot.stack, snapshot.stack_size);
        struct damage damage;
        for (size_t at = 0; at + sizeof(damage) <= state.damages.left; at += sizeof(damage)) {
            memcpy(&damage, state.damages.at + at, sizeof(damage));
            if (damage.how >= 0xf0)
                spoil((uint8_t *)snapshot.registers, sizeof(snapshot.registers), &damage);
            else if (damage.how >= 0xc0)
                spoil(stack, 1 + damage.read % (STACK_BYTES / 16), &damage);
        }
        struct frame_chain interpreted;
        struct callchain chain = {.is_sample = true};
        struct runtime *runtime = symbols_interpreter(state.symbols, subject->pid);
        if (runtime) {
            chain_reader_copy(runtime, copy->thread_pointer, &interpreted);
            chain.interpreted = &interpreted;
        }
        symbols_unwind(state.symbols, subject->pid, &snapshot, &chain);
        stack_each (frame, symbols_stack(state.symbols, subject->pid, &chain))
            has_source |= frame->file && strcasestr(frame->file, "busy.");
    }
    read_goroutines(subject->pid);
    return has_source;
}

static void signal_and_wait(int32_t pid, int number, int change)
{
    kill(pid, number);
    FUZZ_REQUIRE(waitpid(pid, NULL, change) == pid);
}

/* A round counts once the program is in its own code. Only the last keeps idle threads. */
static void take_copies(struct subject *subject)
{
    id_list tids = {0};
    for (int round = 0, tries = 0; round < ROUNDS; tries++) {
        FUZZ_REQUIRE(tries < MOST_ROUNDS);
        kill(subject->pid, SIGCONT);
        usleep(ROUND_US);
        signal_and_wait(subject->pid, SIGSTOP, WUNTRACED);
        symbols_find_runtime(state.symbols, subject->pid);
        proc_list(subject->pid, &tids);
        bool counts = false;
        vec_each (tid, &tids) {
            size_t first = subject->copies.count;
            if (ptrace(PTRACE_SEIZE, *tid, 0, 0) == 0 && waitpid(*tid, NULL, __WALL) == *tid)
                copy_thread(subject, *tid);
            ptrace(PTRACE_DETACH, *tid, 0, 0);
            bool is_own = name_stacks(subject, first);
            counts |= is_own;
            if (!is_own && round < ROUNDS - 1 && subject->copies.count > first)
                free((void *)subject->copies.items[--subject->copies.count].snapshot.stack);
        }
        round += counts;
    }
    vec_free(&tids);
}

static struct address_space *process_of(int32_t pid)
{
    return map_get(symbols_processes(state.symbols), (uint64_t)pid);
}

static void open_anew(struct subject *subject)
{
    symbols_fork(state.symbols, TEMPLATE + subject->pid, subject->pid);
    state.reads = 0;
    recognition_open(process_of(subject->pid));
}

static void start(const char *command)
{
    AUTO_FREE char *line = memory_printf("exec %s >/dev/null", command);
    struct subject subject = {fork()};
    if (!subject.pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(1);
    }
    take_copies(&subject);
    symbols_fork(state.symbols, subject.pid, TEMPLATE + subject.pid);
    ((struct target *)recognition_target(process_of(TEMPLATE + subject.pid)))->read = read_damaged;
    open_anew(&subject);
    subject.reads_to_open = state.reads;
    FUZZ_REQUIRE(name_stacks(&subject, 0));
    subject.reads = state.reads - subject.reads_to_open;
    vec_push(&state.subjects, subject);
}

void fuzz_runtime(struct cursor input)
{
    if (!state.symbols) {
        state.symbols = symbols_create(&(struct symbol_options){.live = true, .no_lines = true},
                                       &state.strings);
        AUTO_FREE char *commands = memory_printf("%s", getenv("FUZZ_PROGRAMS"));
        for (char *rest = commands; rest;)
            start(strsep(&rest, "\n"));
    }
    unsigned choice = fuzz_take_choice(&input);
    struct subject *subject = &state.subjects.items[choice / 4 % state.subjects.count];
    bool is_at_open = choice % 4 == 0;
    state.damages = input;
    state.first_read = is_at_open ? 0 : subject->reads_to_open;
    state.read_count = 1 + (is_at_open ? subject->reads_to_open : subject->reads);
    open_anew(subject);
    name_stacks(subject, 0);
}

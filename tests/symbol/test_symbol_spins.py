"""Which sampled instructions are taken for those of a spin loop."""

from pathlib import Path

import pytest
from named import BASE, ID, addresses, sample
from perf_profile import CLOCK, Profile
from recording import events
from support import build, run

# Each line is an instruction, and a star marks those that spin.
X86 = {
    "a test and a branch back": "mov $1, %eax; *1: pause; *cmpl $0, 0x1234(%rip); *jne 1b; ret",
    "only the shortest way": """1: lock decl (%rdi); jne 2f; ret; *2: pause; *cmpl $0, (%rdi);
        *jg 1b; *jmp 2b""",
    "operands of each length": """*1: pause; *movabs $0x1122334455667788, %rax; *addw $300, %cx;
        *testb $1, 8(%rsp,%rax,4); *negl 0x1000(%rbx); *movzbl 4(,%rcx,2), %edx; *call *%rbx;
        *lock cmpxchg %ecx, (%rdi); *pextrd $1, %xmm0, %eax; *rdtsc; *{disp32} jne 1b; ret""",
    "bytes that look like a pause": "1: .byte 0x48, 0x89, 0xf3; nop; dec %eax; jne 1b; ret",
    "no loop": "pause; dec %eax; ret",
    "a long loop": "1: pause;" + "inc %eax;" * 30 + "jne 1b; ret",
}
ARM64 = {
    "yield": "mov x1, x0; *1: yield; *ldr w0, [x1]; *cbnz w0, 1b; ret",
    "isb": "b 2f; *1: isb; *2: ldr w0, [x1]; *tbz w0, 3, 3f; *b 1b; 3: ret",
    "wfe": "*1: wfe; *blr x2; *cmp w0, 1; *b.ne 1b; ret",
    "no loop": "1: isb; ret; b 1b",
}


def marks(trace, *words):
    run("record", "-f", "-i", trace, "-o", "out.trace", *words)
    leaves = [e.name.splitlines()[0] for e in events(Path("out.trace")) if "\t" in (e.name or "")]
    return [leaf.endswith("spins") for leaf in leaves]


@pytest.mark.parametrize(
    "machine, name", [("x86_64", name) for name in X86] + [("aarch64", name) for name in ARM64]
)
def test_the_instructions_of_a_short_loop_around_a_hint_spin(save, machine, name):
    lines = [line.strip() for line in (X86 if machine == "x86_64" else ARM64)[name].split(";")]
    source = "".join(f"at{n}: {line.lstrip('*')}\n" for n, line in enumerate(lines))
    flags = "-nostdlib", "-shared", "-fuse-ld=bfd", f"-Wl,--build-id=0x{ID}", "-o", "lib.so"
    target = f"--target={machine}-linux-gnu"
    run(target, *flags, "-x", "assembler", "-", program="clang", input=source)
    at = addresses("lib.so")
    trace = Profile(CLOCK, hz=1000).mapping(0, BASE, "/lib.so")
    trace.samples_at(BASE + at[f"at{n}"] for n in range(len(lines)))
    assert marks(save(trace), "--symfs", ".") == [line[0] == "*" for line in lines]


HOLDER = """
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
int main(void)
{
    pthread_spinlock_t lock;
    signal(SIGVTALRM, _exit);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 200000}, 0);
    pthread_spin_init(&lock, 0);
    for (;;)
        BODY;
}
"""


@pytest.mark.parametrize(
    "body, least, most",
    [("pthread_spin_lock(&lock)", 0.9, 1), ("pthread_spin_trylock(&lock), lock = 1", 0, 0)],
)
def test_the_c_librarys_spin_lock_spins_only_when_it_is_held(body, least, most):
    if run("-m", program="uname").stdout != "x86_64\n":
        pytest.skip("only on x86 has glibc's spin lock a hint")
    program = build("holder", HOLDER, "-O1", "-Wl,--build-id", f"-DBODY={body}")
    sample("-N", "--", "sh", "-c", f"{program}; true")
    found = marks("perf.data")
    assert least <= sum(found) / len(found) <= most

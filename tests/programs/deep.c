/* Sleeps six calls deep, in frames of each kind that a compiler makes, and works there if it has
 * an argument. With BARE, it is for i386, needs no C library, and always works. */
#define FRAME __attribute__((noinline, used))
#define ROUNDS 10

static volatile int sink = 24;
static int work = 2000000;

#ifdef BARE
static unsigned long vsyscall;

static inline __attribute__((always_inline)) void call_kernel(long number, const void *argument)
{
    __asm__ volatile("call *%3" : "+a"(number) : "b"(argument), "c"(0), "S"(vsyscall) : "memory");
}
#define SYS_EXIT 1
#define SYS_NANOSLEEP 162
#define nap() call_kernel(SYS_NANOSLEEP, (const long[]){0, 10000000})
#define finish() call_kernel(SYS_EXIT, 0)
#else
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#define nap() usleep(10000)
#define finish() exit(0)
#endif

FRAME void sixth(void)
{
    nap();
    for (volatile int i = 0; i < work; i++) {
    }
}

FRAME void fifth(int count, ...)
{
    __builtin_va_list numbers;
    __builtin_va_start(numbers, count);
    sixth();
    while (count--)
        sink += __builtin_va_arg(numbers, int);
    __builtin_va_end(numbers);
}

FRAME double fourth(double factor)
{
    fifth(2, 1, -1);
    return factor * sink;
}

FRAME void third(int size)
{
    volatile char *room = __builtin_alloca(size);
    room[0] = (char)fourth(size);
}

FRAME void second(void)
{
    volatile char large[1400];
    third(sink);
    large[sink] = 1;
}

/* It has no epilogue. */
FRAME void first(void)
{
    for (int round = 0;; round++) {
        second();
        if (round == ROUNDS)
            finish();
    }
}

#ifdef BARE
FRAME void begin(unsigned long *words)
{
    enum { AT_SYSINFO = 32 };
    for (words += words[0] + 2; *words++;) {
    }
    while (*words != AT_SYSINFO)
        words += 2;
    vsyscall = words[1];
    first();
    finish();
}
__asm__(".text; .globl _start; .type _start, @function\n"
        "_start: push %esp; call begin; hlt; .size _start, . - _start");
#else
FRAME void handler(int number)
{
    /* On a slow machine one nap can be over before the thread has left its CPU. */
    for (int round = 0; round < ROUNDS; round++)
        nap();
    sink += !number;
}

FRAME void *thread(void *unused)
{
    first();
    return unused;
}

int main(int count, char **words)
{
    pthread_t id;
    work = count > 1 ? work : 0;
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    pthread_create(&id, NULL, thread, NULL);
    pthread_join(id, NULL);
    return 1;
}
#endif

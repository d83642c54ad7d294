/* The waits in the libraries of Python and Java, which park a thread in one way for any purpose. */
#include "analysis/known_table.h"
#include "base/memory.h"
#include "base/util.h"

/* clang-format off */
/* Python's locks also serve its queues and events, so what waits on one is a lock only if none of
 * these has called it. Each is a path, a colon and the function's own name, which `$` ends. */
static const char python_locks[] = "PyThread_acquire_lock _PyMutex_Lock _PyRecursiveMutex_Lock";
static const char python_signals[] =
    "/threading.py:wait /threading.py:_wait_for_tstate_lock /threading.py:_shutdown "
    "/threading.py:join /_queue. :_queue_SimpleQueue /futures/thread.py:_worker";
static const struct known python_waits[] = {
    {MEANS_HOME,    "/futures/thread.py:_worker /multiprocessing/queues.py:get /socketserver.py:serve_forever "
                    "/http/server.py:handle_one_request"},
    {MEANS_PEER,    "/queue.py:put /multiprocessing/queues.py:put /futures/_base.py:result "
                    "/futures/_base.py:wait /futures/_base.py:as_completed /multiprocessing/pool.py:wait "
                    "/multiprocessing/pool.py:next /http/client.py:"},
    {MEANS_JOIN,    "/threading.py:join$ /threading.py:_shutdown$"},
    {MEANS_BARRIER, "/threading.py:_enter$ /threading.py:_wait$"},
};

/* Java parks a thread in one way for any purpose. The innermost of the library's methods that
 * matches decides. A queue may also lend out connections, so only its place tells what that is. */
static const struct known java_waits[] = {
    {MEANS_LOCK,    "locks.ReentrantLock locks.ReentrantReadWriteLock locks.StampedLock "
                    "concurrent.Semaphore"},
    {MEANS_HOME,    "ThreadPoolExecutor.getTask ForkJoinPool.runWorker TimerThread.mainLoop "
                    "ReferenceQueue.remove waitForReferencePendingList"},
    {MEANS_PEER,    "FutureTask.awaitDone CompletableFuture.waitingGet CompletableFuture.timedGet "
                    "ForkJoinTask.await ForkJoinTask.external CountDownLatch.await Queue.put "
                    "Queue.offer Queue.transfer Deque.put Deque.offer java.net.http "
                    "sun.net.www.http"},
    {MEANS_JOIN,    "java.lang.Thread.join .awaitTermination"},
    {MEANS_BARRIER, "CyclicBarrier.await Phaser."},
    {MEANS_SLEEP,   "java.lang.Thread.sleep"},
};
/* Whatever their callers' names, unless those have one of the words after. */
static const char java_takes[] = "Queue.take Queue.poll Deque.take Deque.poll ConditionObject.await";
static const char java_parks[] = "misc.Unsafe concurrent.locks. java.lang.Object.wait anagedBlock";
static const char borrowing_words[] = "borrow checkout lease";

/* Of both languages, written as those of Python are. */
static const char semaphores[] = "/threading.py:acquire$ Semaphore.java:";
static const char job_runners[] = "/futures/thread.py:run$ /futures/process.py:_process_worker$ "
                                  "/multiprocessing/pool.py:worker$ ThreadPoolExecutor.java:runWorker$ "
                                  "ForkJoinPool.java:runWorker$";
/* clang-format on */

/* Its class is left out, as Python has it only from 3.11 on. The caller frees it. */
static char *path_and_name(const struct frame *frame)
{
    const char *name = frame->symbol ? frame->symbol : "", *dot = strrchr(name, '.');
    return memory_printf("%s:%s$", frame->image ? frame->image : "",
                         dot && frame_is_source(frame) ? dot + 1 : name);
}

/* By the library's functions that the program has called. */
static enum meaning meaning_in_python(const struct stack *stack)
{
    bool is_lock = false, is_decided = false;
    stack_each (frame, stack) {
        if (frame->kind == FRAME_KERNEL)
            continue;
        AUTO_FREE char *name = path_and_name(frame);
        const struct known *known =
            known_find(python_waits, COUNT_OF(python_waits), name, WORD_ANYWHERE);
        is_lock |= !is_decided && words_have(python_locks, frame->symbol, WORD_AT_START);
        is_decided |= words_have(python_signals, name, WORD_ANYWHERE);
        if (is_lock && !is_decided && frame_is_source(frame))
            return MEANS_LOCK;
        if (known)
            return known->meaning;
        if (frame_is_source(frame) && !known_is_library(frame))
            break;
    }
    return MEANS_NOTHING;
}

/* As `meaning_of_callers`, if it is the library that waits, and not the JVM for it. */
static enum meaning meaning_in_java(const struct stack *stack, bool is_timer,
                                    enum meaning otherwise)
{
    bool takes = false;
    stack_each (frame, stack) {
        if (!frame_is_source(frame))
            continue;
        if (!known_is_javas(frame))
            return !takes                                                   ? otherwise
                   : words_have(borrowing_words, frame->symbol, WORD_WHOLE) ? MEANS_PEER
                                                                            : MEANS_NOTHING;
        const struct known *known =
            known_find(java_waits, COUNT_OF(java_waits), frame->symbol, WORD_ANYWHERE);
        if (known && !(known->meaning == MEANS_SLEEP && is_timer))
            return known->meaning;
        takes |= words_have(java_takes, frame->symbol, WORD_ANYWHERE);
    }
    return otherwise;
}

enum meaning known_librarys_wait(const struct stack *stack, bool is_timer, enum meaning otherwise)
{
    enum meaning meaning = meaning_in_python(stack);
    return meaning ? meaning : meaning_in_java(stack, is_timer, otherwise);
}

uint64_t known_java_callers(const struct stack *stack)
{
    if (!known_has_function(stack, "call_stub jdk.internal.misc.Unsafe"))
        return 0;
    uint64_t key = 1 + known_wait(stack, false);
    bool has_own = known_users_frame(stack);
    stack_each (frame, stack)
        if (frame_is_source(frame) && !(has_own && known_is_javas(frame)))
            key = map_pair(key, (uintptr_t)frame->symbol);
    return key;
}

bool known_tells_librarys_wait(const struct frame *frame)
{
    return known_is_javas(frame) && !words_have(java_parks, frame->symbol, WORD_ANYWHERE);
}

bool known_keeps_alive(const struct stack *stack)
{
    const char *outermost = known_outermost_function(stack);
    const char *method = outermost ? strrchr(outermost, '.') : NULL;
    return method && strcmp(method, ".main") == 0 &&
           known_has_function(stack, "CountDownLatch.await CompletableFuture.waitingGet");
}

static bool has_librarys(const struct stack *stack, const char *list)
{
    stack_each (frame, stack) {
        AUTO_FREE char *name = known_is_library(frame) ? path_and_name(frame) : NULL;
        if (name && words_have(list, name, WORD_ANYWHERE))
            return true;
    }
    return false;
}

bool known_is_semaphore(const struct stack *stack)
{
    return has_librarys(stack, semaphores);
}

bool known_is_pools_job(const struct stack *stack)
{
    return known_users_frame(stack) && has_librarys(stack, job_runners);
}

#include "analysis/known_functions.h"

#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/util.h"
#include "base/words.h"

/* Further from a wait than this, a function says what the thread is doing, not why it sleeps. */
#define NEAR_FRAMES 10
/* An everyday word is believed only this near, in the user's own functions. */
#define NEAR_OWN_FRAMES 2

/* Each list has texts between spaces. A function matches one that is part of its name. */
struct known {
    enum meaning meaning;
    const char *list;
};

/* clang-format off */
/* The innermost frame that matches decides. */
static const struct known waits[] = {
    /* Java's monitors also serve its conditions. */
    {MEANS_NOTHING, "ObjectMonitor::wait rb_mutex_sleep rb_vm_exec"},
    {MEANS_HOME,    "ReadCommand pq_getbyte ServerLoop do_command"},
    /* Go's threads with no goroutine to run. */
    {MEANS_HOME,    "runtime.mPark runtime.netpoll runtime.sysmon runtime.templateThread runtime.notetsleepg"},
    {MEANS_LOCK,    "ProcSleep LWLockAcquire LockBufferForCleanup lock_wait LockWait WaitOnLock "
                    "wait_for_lock WaitForLock BusyHandler BusyCallback busy_handler lock_shared_slow "
                    "lock_exclusive_slow ObjectMonitor::enter ObjectMonitor::Enter "
                    "ObjectMonitor::ReenterI monitorenter complete_monitor_locking "
                    "pthread_mutex_ pthread_rwlock_ lock_contended "
                    "read_contended write_contended RawMutex::lock_slow take_gil "
                    "PyEval_RestoreThread PyEval_AcquireThread rb_mutex_lock rb_mutex_synchronize "
                    "rb_threadptr_execute_interrupts gvl_acquire"},
    {MEANS_PEER,    "SyncRepWaitForLSN secure_write PQgetResult PQexec mysql_real_query "
                    "redisGetReply curl_easy_perform getaddrinfo __future_base::_State_baseV2::wait "
                    "SyncSender mpmc::array::Channel<T>::send uv__fs_work"},
    {MEANS_DELAY,   "pg_sleep Item_func_sleep vacuum_delay_point"},
    {MEANS_PAUSE,   "WaitBarrier::wait"}, /* HotSpot's, at a safepoint */
    {MEANS_BARRIER, "barrier Barrier"},
    {MEANS_PAUSE,   "SafepointSynchronize::block SafepointMechanism::process VMThread::execute "
                    "VMThread::wait_until_executed attempt_allocation_slow GCLocker::stall "
                    "GC_suspend_handler WaitUntilGCComplete"},
    {MEANS_PAUSE,   "v8::internal::Heap::CollectGarbage"},
};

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
static const char java_packages[] = "java. javax. jdk. sun. kotlin. scala.";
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

/* Whole words of a function's name, in any case. */
static const struct known wait_words[] = {
    {MEANS_HOME,    "idle pop take dequeue accept"},
    {MEANS_PEER,    "put push enqueue submit offer send borrow checkout reply response stall delay"},
    {MEANS_DELAY,   "retry backoff throttle"},
    {MEANS_BARRIER, "barrier"},
};

/* They call an event loop's handlers, and wait for its events in epoll. */
static const char loops[] = "uv_run event_base_loop ev_run aeMain "
                            "ngx_process_events_and_timers task_step _run_once NioEventLoop.run EpollEventLoop.run";

/* A language without locks has this for its programs to make their own, and their queues too. */
static const char bare_waits[] = "v8::internal::FutexEmulation::Wait";
static const char lock_words[] = "lock mutex acquire";

/* A thread that these start is there to do what would block a loop, though it has one itself. */
static const char workers[] = "node::worker::Worker::Run";

/* The jobs of pools whose size is not in the program, and what sets that. */
static const struct {
    const char *setting, *list;
} pools[] = {
    {"UV_THREADPOOL_SIZE", "uv__fs_work uv__getaddrinfo_work uv__queue_work node::ThreadPoolWork:: "
                           "node::crypto::CryptoJob DoThreadPoolWork"},
};

static const char reclaim[] = "try_to_free_ shrink_node shrink_lruvec __alloc_pages_direct_ "
                              "mem_cgroup_handle_over_high balance_dirty_pages do_swap_page "
                              "reclaim_throttle";

/* Any frame of a sample may match, and the first row decides. */
static const struct known samples[] = {
    {MEANS_RECLAIM, reclaim},
    {MEANS_PAUSE,   "gc_collect _PyGC_Collect runtime.gcBgMarkWorker runtime.gcAssistAlloc "
                    "runtime.bgsweep garbage_collect gc_marks gc_sweep GC_mark_from "
                    "GC_try_to_collect luaC_step zend_gc_collect_cycles"},
    {MEANS_PAUSE,   "Heap::CollectGarbage ScavengerCollector ConcurrentMarking:: internal::Sweeper:: "
                    "IncrementalMarking::Step PageEvacuationJob PointersUpdatingJob "
                    "MarkCompactCollector ArrayBufferSweeper::Sweep"},
    {MEANS_PAUSE,   "runtime.gcDrain runtime.sweepone runtime.(*sweepLocked).sweep runtime.wbBufFlush"},
    {MEANS_START,   "kernel_clone _do_fork do_execve do_exit do_group_exit _dl_start _dl_init "
                    "dl_main _dl_relocate_object InitPostgres BackendInitialize "
                    "InitProcess proc_exit Py_InitializeFromConfig Py_FinalizeEx perl_construct"},
    {MEANS_SPIN,    "spin_lock_slowpath osq_lock spin_on_owner sys_sched_yield pthread_spin_lock "
                    "SpinPause SpinYield perform_spin_delay ut_delay runtime.procyield "
                    "__kmp_wait __kmp_hardware_timestamp spin_wait SpinWait spin_loop busy_wait"},
    {MEANS_TRANSFER, "copy_to_iter copy_page_to_iter skb_copy consume_skb tcp_cleanup_rbuf sendmsg "
                    "sys_sendto vfs_write try_to_wake_up"},
    {MEANS_POLL,    "sock_read_iter sys_recv pipe_read epoll_wait epoll_pwait do_sys_poll core_sys_select "
                    "sys_accept"},
};

/* Functions that allocate from a collected heap. */
static const char allocators[] = "runtime.mallocgc runtime.gcAssistAlloc "
                                 "v8::internal::HeapAllocator::AllocateRaw v8::internal::Runtime_AllocateIn "
                                 "MemAllocator:: _new_array _new_instance new_type_array new_object_array";

/* The starts of threads' names. */
static const char *const collectors[] = {"GC Thread", "G1 Conc", "G1 Main", "G1 Refine", "VM Thread",
                                         "ZWorker", "Shenandoah", "ParGC", ".NET Server GC",
                                         ".NET BGC", "GC-marker"};

/* The starts of functions' and of images' names, and parts of the paths of sources. */
static const char run_time_functions[] =
    "std:: __gnu_cxx:: __gthread __cxa core:: alloc:: <std:: <core:: <alloc:: __rust_ parking_lot "
    "lock_api crossbeam tokio::runtime tokio::park mio:: futures_ runtime. sync. syscall. boost::asio "
    "boost::thread absl:: _Py Py take_gil method_vectorcall cfunction_ uv_ gomp_ GOMP_ "
    "v8:: node:: Builtins_ "
    "__kmp execute_native_thread start_thread _start thread_start clone3 WaitEventSetWait "
    "WaitLatch PGSemaphoreLock pg_usleep";
static const char run_time_images[] = "libjvm. libjava. libjli. libnio. libpython libruby libgomp. "
                                      "libomp. libuv. libevent libglib- libapr libnspr libstd- "
                                      "libnode.";
static const char run_time_program[] = "node";

/* Parts of the paths of sources: of other people's packages, and then of a language's library. */
static const char packages[] = "/site-packages/ /dist-packages/ /node_modules/";
static const char libraries[] = "/lib/python3 /lib64/python3 <frozen node:";
static const char java_frameworks[] = "org.apache. org.eclipse. org.springframework. org.hibernate. "
                                      "org.slf4j. org.postgresql. ch.qos. com.zaxxer. com.mysql. "
                                      "com.google.common. com.fasterxml. io.netty. io.grpc. kotlinx.";
/* clang-format on */

static const struct known *find(const struct known *table, size_t count, const char *symbol,
                                enum word_match match)
{
    for (size_t i = 0; i < count; i++)
        if (words_have(table[i].list, symbol, match))
            return &table[i];
    return NULL;
}

bool known_lock(const char *symbol)
{
    const struct known *known = find(waits, COUNT_OF(waits), symbol, WORD_ANYWHERE);
    return known && known->meaning == MEANS_LOCK;
}

static bool has_function(const struct stack *stack, const char *list)
{
    stack_each (frame, stack)
        if (words_have(list, frame->symbol, WORD_ANYWHERE))
            return true;
    return false;
}

bool known_is_bare_wait(const struct stack *stack)
{
    return has_function(stack, bare_waits);
}

bool known_is_locks_name(const char *symbol)
{
    return words_have(lock_words, symbol, WORD_WHOLE);
}

bool known_is_worker(const struct stack *stack)
{
    return has_function(stack, workers);
}

const char *known_pool_setting(const struct stack *stack)
{
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        if (has_function(stack, pools[i].list))
            return pools[i].setting;
    return NULL;
}

int known_loops(const struct stack *stack)
{
    int count = 0;
    stack_each (frame, stack)
        count += frame->kind != FRAME_KERNEL && words_have(loops, frame->symbol, WORD_ANYWHERE);
    return count;
}

static bool is_in_package(const struct frame *frame)
{
    return frame_is_source(frame) && (words_have(packages, frame->file, WORD_ANYWHERE) ||
                                      words_have(java_frameworks, frame->symbol, WORD_AT_START));
}

static bool is_javas(const struct frame *frame)
{
    return frame_is_source(frame) && words_have(java_packages, frame->symbol, WORD_AT_START);
}

bool known_is_library(const struct frame *frame)
{
    if (is_javas(frame))
        return true;
    return frame_is_source(frame) && words_have(libraries, frame->file, WORD_ANYWHERE) &&
           !is_in_package(frame);
}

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
        const struct known *known = find(python_waits, COUNT_OF(python_waits), name, WORD_ANYWHERE);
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
        if (!is_javas(frame))
            return !takes                                                   ? otherwise
                   : words_have(borrowing_words, frame->symbol, WORD_WHOLE) ? MEANS_PEER
                                                                            : MEANS_NOTHING;
        const struct known *known =
            find(java_waits, COUNT_OF(java_waits), frame->symbol, WORD_ANYWHERE);
        if (known && !(known->meaning == MEANS_SLEEP && is_timer))
            return known->meaning;
        takes |= words_have(java_takes, frame->symbol, WORD_ANYWHERE);
    }
    return otherwise;
}

uint64_t known_java_callers(const struct stack *stack)
{
    if (!has_function(stack, "call_stub jdk.internal.misc.Unsafe"))
        return 0;
    uint64_t key = 1 + known_wait(stack, false);
    bool has_own = known_users_frame(stack);
    stack_each (frame, stack)
        if (frame_is_source(frame) && !(has_own && is_javas(frame)))
            key = map_pair(key, (uintptr_t)frame->symbol);
    return key;
}

bool known_tells_librarys_wait(const struct frame *frame)
{
    return is_javas(frame) && !words_have(java_parks, frame->symbol, WORD_ANYWHERE);
}

bool known_keeps_alive(const struct stack *stack)
{
    const char *outermost = known_outermost_function(stack);
    const char *method = outermost ? strrchr(outermost, '.') : NULL;
    return method && strcmp(method, ".main") == 0 &&
           has_function(stack, "CountDownLatch.await CompletableFuture.waitingGet");
}

bool known_is_semaphore(const struct stack *stack)
{
    return has_function(stack, "concurrent.Semaphore");
}

static enum meaning meaning_of_callers(const struct stack *stack, bool is_timer)
{
    size_t near = 0, own = 0;
    stack_each (frame, stack) {
        near += frame->kind != FRAME_KERNEL && frame->kind != FRAME_INLINED && !frame->is_system;
        if (frame->kind == FRAME_KERNEL || near > NEAR_FRAMES)
            continue;
        const struct known *known = find(waits, COUNT_OF(waits), frame->symbol, WORD_ANYWHERE);
        if (known)
            return known->meaning;
        bool is_wrapper = words_have("cond condvar", frame->symbol, WORD_WHOLE);
        if (!known_is_users(frame) || is_wrapper || own++ >= NEAR_OWN_FRAMES)
            continue;
        /* A function that sends may also sleep, and one that retries may also wait for an answer.
         */
        known = find(wait_words, COUNT_OF(wait_words), frame->symbol, WORD_WHOLE);
        if (known && is_timer == (known->meaning == MEANS_DELAY))
            return known->meaning;
    }
    return MEANS_NOTHING;
}

enum meaning known_wait(const struct stack *stack, bool is_timer)
{
    for (size_t i = 0; stack && i < stack->kernel_count; i++)
        if (words_have(reclaim, stack->frames[i]->symbol, WORD_ANYWHERE))
            return MEANS_RECLAIM;
    enum meaning meaning = meaning_of_callers(stack, is_timer);
    if (meaning != MEANS_LOCK && meaning_in_python(stack))
        meaning = meaning_in_python(stack);
    if (meaning != MEANS_LOCK && meaning != MEANS_PAUSE)
        meaning = meaning_in_java(stack, is_timer, meaning);
    bool may_be_handler =
        meaning == MEANS_NOTHING || meaning == MEANS_PEER || meaning == MEANS_DELAY;
    return may_be_handler && known_loops(stack) && !known_is_worker(stack) ? MEANS_HANDLER
                                                                           : meaning;
}

enum meaning known_sample(const struct stack *stack, struct map *memo)
{
    size_t first = COUNT_OF(samples);
    stack_each (frame, stack) {
        struct map_entry *entry = map_put(memo, (uintptr_t)frame->symbol);
        if (!entry->number) {
            const struct known *known =
                find(samples, COUNT_OF(samples), frame->symbol, WORD_ANYWHERE);
            entry->number = 1 + (known ? known - samples : (int64_t)COUNT_OF(samples));
        }
        first = (size_t)min64((int64_t)first, entry->number - 1);
    }
    return first < COUNT_OF(samples)          ? samples[first].meaning
           : stack && stack->frames[0]->spins ? MEANS_SPIN
                                              : MEANS_NOTHING;
}

bool known_collector(const char *thread)
{
    for (size_t i = 0; thread && i < COUNT_OF(collectors); i++)
        if (after_prefix(thread, collectors[i]))
            return true;
    return false;
}

/* As in __x64_sys_clone. The dispatcher, x64_sys_call, is none. */
const char *known_system_call(const struct stack *stack)
{
    for (size_t i = stack ? stack->kernel_count : 0; i--;) {
        const char *symbol = stack->frames[i]->symbol;
        const char *call = symbol ? strstr(symbol, "_sys_") : NULL;
        if (call && strcmp(call, "_sys_call") != 0)
            return call + strlen("_sys_");
    }
    return NULL;
}

bool known_is_allocating(const struct stack *stack)
{
    return has_function(stack, allocators);
}

bool known_is_go(const struct stack *stack)
{
    return has_function(stack, "runtime.futex runtime.mcall runtime.goexit");
}

bool known_is_forking(const struct stack *stack)
{
    return words_have("clone fork vfork", known_system_call(stack), WORD_AT_START);
}

static bool is_run_times_image(const char *path)
{
    const char *name = path ? basename(path) : "";
    return words_have(run_time_images, name, WORD_AT_START) || strcmp(name, run_time_program) == 0;
}

bool known_is_users(const struct frame *frame)
{
    if (!frame_is_own(frame))
        return false;
    return frame_is_source(frame) ||
           (!words_have(run_time_functions, frame->symbol, WORD_AT_START) &&
            !is_run_times_image(frame->image));
}

/* A script's top level may do no more than start an installed program. */
static int rank_of(const struct frame *frame)
{
    if (!known_is_source(frame))
        return 0;
    if (!frame_is_source(frame))
        return 1;
    return is_in_package(frame) || strcmp(frame->symbol, "<module>") == 0 ? 2 : 3;
}

const struct frame *known_users_frame(const struct stack *stack)
{
    const struct frame *best = NULL;
    int best_rank = 0;
    stack_each (frame, stack) {
        int rank = rank_of(frame);
        if (rank > best_rank) {
            best = frame;
            best_rank = rank;
        }
    }
    return best;
}

const char *known_users_function(const struct stack *stack, const char *otherwise)
{
    const struct frame *frame = known_users_frame(stack);
    return frame ? frame->symbol : otherwise;
}

bool known_is_source(const struct frame *frame)
{
    return known_is_users(frame) || (frame->kind == FRAME_JIT &&
                                     words_have("JS: LazyCompile:", frame->symbol, WORD_AT_START) &&
                                     !strstr(frame->symbol, " node:"));
}

const char *known_outermost_function(const struct stack *stack)
{
    const char *function = NULL;
    stack_each (frame, stack)
        function = known_is_users(frame) ? frame->symbol : function;
    return stack_is_truncated(stack) ? NULL : function;
}

#include "analysis/known_functions.h"

#include "analysis/known_table.h"
#include "base/util.h"

/* Further from a wait than this, a function says what the thread is doing, not why it sleeps. */
#define NEAR_FRAMES 10
/* An everyday word is believed only this near, in the user's own functions. */
#define NEAR_OWN_FRAMES 2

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

/* The waits of a run time's own threads, which every process of that kind has. */
static const char housekeeping[] = "JLI_Launch ReferenceQueue.remove waitForReferencePendingList "
                                   "DelayedTaskScheduler PlatformWorkerThread StartIoThreadMain "
                                   "runtime.sysmon runtime.templateThread runtime.mPark";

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
    {MEANS_PAUSE,   "gc_collect _PyGC_Collect [garbage runtime.gcBgMarkWorker runtime.gcAssistAlloc "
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

/* clang-format on */

bool known_lock(const char *symbol)
{
    const struct known *known = known_find(waits, COUNT_OF(waits), symbol, WORD_ANYWHERE);
    return known && known->meaning == MEANS_LOCK;
}

bool known_is_bare_wait(const struct stack *stack)
{
    return known_has_function(stack, bare_waits);
}

bool known_is_locks_name(const char *symbol)
{
    return words_have(lock_words, symbol, WORD_WHOLE);
}

bool known_is_worker(const struct stack *stack)
{
    return known_has_function(stack, workers);
}

/* HotSpot starts all its threads in one function, and enters Java through another. */
bool known_is_housekeeping(const struct stack *stack)
{
    return known_has_function(stack, housekeeping) ||
           (known_has_function(stack, "thread_native_entry") &&
            !known_has_function(stack, "call_stub JavaCalls::"));
}

const char *known_pool_setting(const struct stack *stack)
{
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        if (known_has_function(stack, pools[i].list))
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

static enum meaning meaning_of_callers(const struct stack *stack, bool is_timer)
{
    size_t near = 0, own = 0;
    stack_each (frame, stack) {
        near += frame->kind != FRAME_KERNEL && frame->kind != FRAME_INLINED && !frame->is_system;
        if (frame->kind == FRAME_KERNEL || near > NEAR_FRAMES)
            continue;
        const struct known *known =
            known_find(waits, COUNT_OF(waits), frame->symbol, WORD_ANYWHERE);
        if (known)
            return known->meaning;
        bool is_wrapper = words_have("cond condvar", frame->symbol, WORD_WHOLE);
        if (!known_is_users(frame) || is_wrapper || own++ >= NEAR_OWN_FRAMES)
            continue;
        /* A function that sends may also sleep, and one that retries may also wait for an answer.
         */
        known = known_find(wait_words, COUNT_OF(wait_words), frame->symbol, WORD_WHOLE);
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
    if (meaning != MEANS_LOCK && meaning != MEANS_PAUSE && stack_first_source(stack))
        meaning = known_librarys_wait(stack, is_timer, meaning);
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
                known_find(samples, COUNT_OF(samples), frame->symbol, WORD_ANYWHERE);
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
    return known_has_function(stack, allocators);
}

bool known_is_go(const struct stack *stack)
{
    return known_has_function(stack, "runtime.futex runtime.mcall runtime.goexit");
}

bool known_is_go_wrapper(const struct frame *frame)
{
    return words_have(".gowrap", frame->symbol, WORD_ANYWHERE);
}

bool known_receives_until_closed(const struct stack *stack)
{
    return known_has_function(stack, "runtime.chanrecv2");
}

bool known_is_forking(const struct stack *stack)
{
    return words_have("clone fork vfork", known_system_call(stack), WORD_AT_START);
}

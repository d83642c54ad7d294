#include "capture/inspect/futex_owner.h"

#include "base/util.h"
#include "capture/futex.h"
#include "capture/proc/proc.h"
#include "symbol/procfs.h"

enum { ADDRESS, OPERATION, VALUE, TIMEOUT };

/* These two are laid out as for 64-bit programs. */
struct glibc_mutex {
    uint32_t word, count, owner, users, kind;
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_word, writers_word, padding[2], writer;
};

#define GLIBC_KINDS 0x3f3U /* its type, protocol, sharing and elision */
#define GLIBC_ROBUST 0x10
#define RWLOCK_WRITE_LOCKED 3 /* in `readers`: in a write phase, and with a writer */
#define RWLOCK_AWAITED 3      /* in either word: held by a writer, and waited for */
#define MUSL_TYPES 0x8fU
#define MUSL_NOTES_OWNER 0x07 /* it is recursive, checks errors, or is robust */

static bool read_at(const struct thread_view *thread, uint64_t address, void *copy, size_t size)
{
    return proc_read_memory(thread->tid, address, copy, size) == size;
}

static uint32_t glibc_mutex_owner(const struct thread_view *thread, uint64_t address,
                                  uint32_t value)
{
    struct glibc_mutex mutex;
    if (address % 8 || !read_at(thread, address, &mutex, sizeof(mutex)) || mutex.word != value ||
        !mutex.users || mutex.kind & ~GLIBC_KINDS)
        return 0;
    bool agrees = mutex.kind & GLIBC_ROBUST ? mutex.owner == (value & FUTEX_TID_MASK)
                                            : value == CONTENDED_MUTEX;
    return agrees ? mutex.owner : 0;
}

/* Readers sleep on one word, and writers on the next. */
static uint32_t glibc_rwlock_owner(const struct thread_view *thread, uint64_t address)
{
    struct glibc_rwlock lock;
    if (!read_at(thread, address / 8 * 8 - offsetof(struct glibc_rwlock, phase_word), &lock,
                 sizeof(lock)))
        return 0;
    bool agrees = (lock.readers & RWLOCK_WRITE_LOCKED) == RWLOCK_WRITE_LOCKED &&
                  (lock.phase_word & lock.writers_word & 1) &&
                  (lock.phase_word | lock.writers_word) == RWLOCK_AWAITED && !lock.padding[0] &&
                  !lock.padding[1];
    return agrees ? lock.writer : 0;
}

/* The type comes before the word. A plain mutex, and any rwlock, notes no owner. */
static uint32_t musl_mutex_owner(const struct thread_view *thread, uint64_t address, uint32_t value)
{
    struct {
        uint32_t type, word;
    } mutex;
    bool agrees =
        address % 8 && read_at(thread, address - sizeof(mutex.type), &mutex, sizeof(mutex)) &&
        mutex.word == value && !(mutex.type & ~MUSL_TYPES) && (mutex.type & MUSL_NOTES_OWNER);
    return agrees ? value & FUTEX_TID_MASK : 0;
}

static unsigned command_of(const struct system_call *call)
{
    return (unsigned)call->arguments[OPERATION] & FUTEX_CMD_MASK;
}

static bool is_lock_pi(const struct system_call *call)
{
    return command_of(call) == FUTEX_LOCK_PI || command_of(call) == FUTEX_LOCK_PI2;
}

static bool is_wait(const struct system_call *call)
{
    return command_of(call) == FUTEX_WAIT || command_of(call) == FUTEX_WAIT_BITSET;
}

static uint32_t noted_owner(const struct thread_view *thread, const struct system_call *call)
{
    uint64_t address = call->arguments[ADDRESS];
    uint32_t value = (uint32_t)call->arguments[VALUE];
    if (is_lock_pi(call))
        return read_at(thread, address, &value, sizeof(value)) ? value & FUTEX_TID_MASK : 0;
    if (!is_wait(call))
        return 0;
    if (value == RWLOCK_AWAITED)
        return glibc_rwlock_owner(thread, address);
    if (value != CONTENDED_MUTEX && !(value & FUTEX_WAITERS))
        return 0;
    uint32_t owner = glibc_mutex_owner(thread, address, value);
    return owner || value == CONTENDED_MUTEX ? owner : musl_mutex_owner(thread, address, value);
}

/* The program has noted an id of its own pid namespace. */
static int32_t find_in_namespace(int32_t pid, int32_t inner_tid)
{
    id_list tids = {0};
    int32_t found = 0;
    proc_list(pid, &tids);
    for (size_t i = 0; !found && i < tids.count; i++)
        found = procfs_status(tids.items[i], "NSpid:") == inner_tid ? tids.items[i] : 0;
    vec_free(&tids);
    return found;
}

int32_t futex_owner(const struct thread_view *thread, const struct system_call *call)
{
    uint32_t noted = noted_owner(thread, call);
    if (!noted || noted > EVENT_MAX_THREADS)
        return 0;
    int32_t owner = (int32_t)noted, inner_tid = procfs_status(thread->tid, "NSpid:");
    if (inner_tid && inner_tid != thread->tid)
        return find_in_namespace(thread->pid, owner);
    struct proc_thread holder;
    bool is_private = call->arguments[OPERATION] & FUTEX_PRIVATE_FLAG;
    return proc_read_thread(is_private ? thread->pid : owner, owner, &holder) && !holder.kernel &&
                   !strchr("ZX", holder.state)
               ? owner
               : 0;
}

bool futex_is_untimed(const struct system_call *call)
{
    return (is_wait(call) || is_lock_pi(call)) &&
           (call->arguments[OPERATION] & FUTEX_PRIVATE_FLAG) && !call->arguments[TIMEOUT];
}

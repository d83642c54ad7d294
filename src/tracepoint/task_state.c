#include "tracepoint/task_state.h"

#include "base/units.h"
#include "base/util.h"

/* The bits of today's word, and those of the raw one that are never printed alone. */
enum {
    BIT_S = 0x1,
    BIT_D = 0x2,
    BIT_T = 0x4,
    BIT_TRACED = 0x8,
    BIT_X = 0x10,
    BIT_Z = 0x20,
    BIT_P = 0x40,
    BIT_I = 0x80,
    BIT_PREEMPTED = 0x100,
    RAW_PARKED = 0x200,
    RAW_NOLOAD = 0x400,
};

static bool has_prefix(struct text comm, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (comm.length >= strlen(*prefixes) && !memcmp(comm.start, *prefixes, strlen(*prefixes)))
            return true;
    return false;
}

/* Those that park when their CPU goes offline, and never exit. */
static bool belongs_to_a_cpu(struct text comm)
{
    static const char *const names[] = {"migration/", "cpuhp/",       "ksoftirqd/",
                                        "watchdog/",  "idle_inject/", "irq_work/",
                                        "ktimers/",   "rcuc/",        NULL};
    return has_prefix(comm, names);
}

/* Those that wait for work in the idle state. */
static bool is_worker(struct text comm)
{
    static const char *const names[] = {"kworker/", "rcu_", NULL};
    return has_prefix(comm, names);
}

/* 0x40 was dead up to 4.13, and tools with the old table of letters still print it as x. */
static enum task_state dead_or_parked(struct text comm)
{
    return belongs_to_a_cpu(comm) ? TASK_PARKED : TASK_DEAD;
}

static enum task_state from_bits(int64_t word, struct text comm)
{
    static const enum task_state by_index[] = {TASK_RUNNABLE, TASK_SLEEPING, TASK_UNINTERRUPTIBLE,
                                               TASK_STOPPED,  TASK_STOPPED,  TASK_DEAD,
                                               TASK_DEAD,     TASK_PARKED,   TASK_PARKED};
    if (word == RAW_PARKED && belongs_to_a_cpu(comm))
        return TASK_PARKED;
    if ((word & 0xff) == 0)
        return TASK_RUNNABLE; /* higher bits are the mark of a preemption, wherever it is */
    if ((word & (RAW_NOLOAD | BIT_D)) == (RAW_NOLOAD | BIT_D))
        return TASK_PARKED;
    /* As an index, 1, 2 and 4 mean what they do as bits, and no debugger stops a worker. */
    if (word < BIT_TRACED || (word == BIT_TRACED && is_worker(comm)))
        return by_index[word];
    return by_index[1 + __builtin_ctzll((uint64_t)word)];
}

/* The idle state lands on the mark of a preemption. A worker is nearly always idle. */
static enum task_state from_shifted_bits(int64_t word, struct text comm)
{
    if (word == 0 || word == BIT_PREEMPTED)
        return is_worker(comm) ? TASK_PARKED : TASK_RUNNABLE;
    return from_bits(word >> 1, comm);
}

/* -1 if one is no kernel's. K and W are the raw word's, or what old tools print for I. */
static int64_t bits_of_letters(struct text word)
{
    static const char letters[] = "RSDTtXZPxIKWNn|+";
    static const int64_t bits[] = {0,     BIT_S, BIT_D, BIT_T, BIT_TRACED, BIT_X, BIT_Z, BIT_P,
                                   BIT_P, BIT_I, BIT_I, BIT_I, RAW_NOLOAD, 0,     0,     0};
    int64_t sum = 0;
    for (size_t i = 0; i < word.length; i++) {
        const char *letter = memchr(letters, word.start[i], sizeof(letters) - 1);
        if (!letter)
            return -1;
        sum |= bits[letter - letters];
    }
    /* Before 4.14, a thread that was preempted on its way to sleep may show both. */
    return word.start[word.length - 1] == '+' ? BIT_PREEMPTED : sum;
}

bool task_state_read(const struct tracepoint *point, bool shifted, enum task_state *state)
{
    struct text word = point->state;
    if (!word.length)
        return false;
    if (!shifted && (word.start[0] == 'R' || (word.start[0] == 'S' && word.length == 1))) {
        *state = word.start[0] == 'R' ? TASK_RUNNABLE : TASK_SLEEPING;
        return true;
    }
    int64_t bits = 0;
    bool is_number = units_parse_integer(word.start, INT32_MAX, &bits) != NULL;
    if (!is_number)
        bits = bits_of_letters(word);
    if (bits < 0)
        return false;
    if (shifted)
        *state = from_shifted_bits(bits, point->prev.comm);
    else if (bits == BIT_P && word.start[0] != 'P')
        *state = dead_or_parked(point->prev.comm);
    else
        *state = from_bits(bits, point->prev.comm);
    return true;
}

int64_t task_state_release(const char *release)
{
    int64_t parts[3] = {0};
    for (size_t i = 0; release && i < COUNT_OF(parts); i++) {
        release = units_parse_integer(release, 999, &parts[i]);
        release = release ? after_prefix(release, ".") : NULL;
    }
    return RELEASE(parts[0], parts[1], parts[2]);
}

void state_vote_guess(struct state_vote *vote, const char *release)
{
    int64_t number = task_state_release(release);
    vote->guess = (number >= RELEASE(4, 14, 64) && number < RELEASE(4, 14, 102)) ||
                  (number >= RELEASE(4, 15, 0) && number < RELEASE(4, 19, 9));
}

void state_vote_add(struct state_vote *vote, const struct tracepoint *point)
{
    struct text word = point->state;
    bool is_zero = text_is(word, "R") || text_is(word, "0");
    if (point->prev.tid == 0)
        vote->lead += (text_is(word, "S") || text_is(word, "1")) - is_zero;
    else if (is_zero || text_is(word, "I") || text_is(word, "128"))
        vote->is_refuted = true;
}

void state_vote_add_return(struct state_vote *vote, bool was_woken)
{
    *(was_woken ? &vote->woken : &vote->unwoken) += 1;
    vote->guess |= vote->unwoken >= STATE_VOTE_DECISIVE && vote->unwoken > 4 * vote->woken;
}

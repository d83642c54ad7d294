#include "analysis/waits/story.h"

#include "base/memory.h"
#include "base/random.h"

/* Moments kept: for all live threads together, for one of them, and for those that have ended. */
#define MOST_IN_ALL 262144
#define FEWEST_EACH 64
#define MOST_EACH 16384
#define MOST_OF_DEAD 65536

/* Wakers followed at one instant, repeats included. Only equal times can make a cycle. */
#define MOST_HOPS 256
/* Following is paid for in hops, from a credit that each span adds to. */
#define MOST_CREDIT 2000000
#define CREDIT_PER_SPAN 2
#define MOST_PIECES 512
#define MOST_SAMPLES 32
#define SAMPLE_NS MS

struct party {
    uint64_t serial;
    struct identity who;
    const char *program;
    struct place *running, *unknown;
    struct moment *moments;
    size_t count, capacity;
    struct party *next_dead;
};

struct story {
    struct analysis analysis;
    bool exact;
    struct places places;
    struct chains chains;
    VEC(struct party *) by_slot;
    struct map by_serial;
    size_t active; /* live threads that have FEWEST_EACH or more */
    struct party *first_dead, *last_dead;
    size_t dead_moments;
    const struct moment *latest;
    int64_t credit;
    uint64_t random;
};

static struct party *party_of(struct story *story, const struct thread *thread)
{
    struct party **slot = vec_at(&story->by_slot, thread->slot);
    if (!*slot) {
        *slot = map_put(&story->by_serial, thread->serial)->pointer = NEW(struct party);
        (*slot)->serial = thread->serial;
    }
    struct party *party = *slot;
    struct identity who = thread_identity(thread);
    if (!party->running || party->program != thread_program(thread) || party->who.pid != who.pid) {
        party->program = thread_program(thread);
        party->running = places_of_thread(&story->places, thread, TERM_RUNNING);
        party->unknown = places_of_thread(&story->places, thread, TERM_UNKNOWN);
    }
    party->who = who;
    return party;
}

/* Shrinks the older half of a past to at most half its size. Each run of short moments gives way to
 * one of them, drawn by length, so every state keeps its expected share of the time. */
static void thin_out(struct story *story, struct party *party)
{
    struct moment *moments = party->moments;
    size_t old = party->count / 2;
    int64_t grain_ns = (moments[old].start_ns - moments[0].start_ns) / (int64_t)(old / 4 - 1) + 1;
    size_t kept = 1;
    for (const struct moment *next = moments + 1; next < moments + old; next++) {
        struct moment *last = &moments[kept - 1];
        int64_t start_ns = last->start_ns;
        if (next->end_ns - start_ns > grain_ns) {
            moments[kept++] = *next;
            continue;
        }
        if (random_below(&story->random, next->end_ns - start_ns + 1) > last->end_ns - start_ns)
            *last = *next;
        last->start_ns = start_ns;
        last->end_ns = next->end_ns;
    }
    memmove(moments + kept, moments + old, (party->count - old) * sizeof(*moments));
    party->count -= old - kept;
}

static struct moment *add_moment(struct story *story, struct party *party)
{
    size_t capacity = party->capacity;
    if (party->count < capacity)
        return &party->moments[party->count++];
    if (capacity < FEWEST_EACH ||
        (capacity < MOST_EACH && 2 * capacity * story->active <= MOST_IN_ALL)) {
        party->capacity = capacity ? 2 * capacity : 2;
        party->moments = memory_resize(party->moments, party->capacity, sizeof(struct moment));
        story->active += party->capacity == FEWEST_EACH;
    } else {
        thin_out(story, party);
    }
    return &party->moments[party->count++];
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct story *story = (struct story *)sink;
    struct party *party = party_of(story, span->thread);
    const struct waker *waker = span->waker;
    struct moment moment = {.start_ns = span->start_ns, .end_ns = span->end_ns};

    moment.place =
        span->term == TERM_RUNNING ? party->running : places_of_span(&story->places, span);
    place_learn(moment.place, span);
    if (waker && waker->kind == WOKEN_BY_INTERRUPT) {
        moment.interrupt = places_of_interrupt(&story->places, waker->irq);
    } else if (waker) {
        moment.waker = waker->serial;
        moment.waker_work = waker->work;
    }
    struct moment *kept = add_moment(story, party);
    *kept = moment;
    story->latest = kept;
    story->credit = min64(MOST_CREDIT, story->credit + CREDIT_PER_SPAN);
    if (!story->exact)
        chains_thin(&story->chains);
}

/* A waker that has been running since the interval began has had no span yet. */
static void on_wakeup(struct sink *sink, const struct nudge *wakeup)
{
    struct story *story = (struct story *)sink;
    if (wakeup->current)
        party_of(story, wakeup->current);
}

static void free_party(struct party *party)
{
    free(party->moments);
    free(party);
}

/* A thread's last act is often to wake another, whose wait is booked only when it runs. */
static void on_done(struct sink *sink, const struct thread *thread)
{
    struct story *story = (struct story *)sink;
    struct party *party = party_of(story, thread);
    story->by_slot.items[thread->slot] = NULL;
    story->active -= party->capacity >= FEWEST_EACH;
    *(story->first_dead ? &story->last_dead->next_dead : &story->first_dead) = party;
    story->last_dead = party;
    story->dead_moments += party->capacity + 2;
    while (story->dead_moments > MOST_OF_DEAD &&
           !ledger_is_cutting(story->analysis.context.ledger)) {
        party = story->first_dead;
        story->first_dead = party->next_dead;
        story->dead_moments -= party->capacity + 2;
        map_remove(&story->by_serial, party->serial);
        free_party(party);
    }
}

/* What a waker did at `time_ns`; lowers `*until_ns` to when that changed. It was running when it
 * woke the other, so it has run since its last span. Before its birth, it waited for its parent. */
static struct moment look_up(const struct party *party, int64_t time_ns, int64_t *until_ns)
{
    /* The moment is nearly always among the last few, so the search widens from the end. */
    size_t reach = 4;
    while (reach < party->count && party->moments[party->count - reach].end_ns > time_ns)
        reach *= 2;
    size_t low = reach < party->count ? party->count - reach : 0;
    low = FIRST_WHERE(i, low, party->count, party->moments[i].end_ns > time_ns);
    if (low == party->count)
        return (struct moment){.place = party->running};
    const struct moment *moment = &party->moments[low];
    bool known = moment->start_ns <= time_ns || (low == 0 && moment->waker);
    *until_ns = min64(*until_ns, known ? moment->end_ns : moment->start_ns);
    return known ? *moment : (struct moment){.place = party->unknown};
}

/* A place that comes again takes the chain back to where it first was. */
static size_t add_step(struct step *steps, size_t count, struct step step)
{
    for (size_t i = 0; i < count; i++)
        if (steps[i].place == step.place)
            return i + 1;
    steps[count] = step;
    return count + 1;
}

/* The chain at one instant, after `steps[0]`. Returns its length. */
static size_t walk(struct story *story, struct moment moment, int64_t time_ns, int64_t *until_ns,
                   struct step steps[CHAIN_MOST_LINKS])
{
    size_t count = 1;
    for (int hops = 0; hops < MOST_HOPS && count < CHAIN_MOST_LINKS; hops++) {
        story->credit--;
        if (moment.interrupt)
            return add_step(steps, count, (struct step){.place = moment.interrupt});
        const struct party *party = moment.waker ? map_get(&story->by_serial, moment.waker) : NULL;
        if (!party)
            break;
        const char *work = moment.waker_work;
        moment = look_up(party, time_ns, until_ns);
        count =
            add_step(steps, count, (struct step){moment.place, party->serial, &party->who, work});
    }
    return count;
}

void story_follow(struct story *story, const struct step *first, const struct moment *moment,
                  int64_t from_ns, int64_t to_ns, int64_t ns, struct link *root)
{
    struct step steps[CHAIN_MOST_LINKS] = {*first};
    int64_t time_ns = from_ns;
    for (int pieces = 0;
         time_ns < to_ns && (story->exact || (story->credit > 0 && pieces < MOST_PIECES));
         pieces++) {
        int64_t until_ns = to_ns;
        size_t count = walk(story, *moment, time_ns, &until_ns, steps);
        int64_t part_ns = ns == to_ns - time_ns ? until_ns - time_ns
                          : until_ns == to_ns
                              ? ns
                              : (int64_t)((double)ns * ratio(until_ns - time_ns, to_ns - time_ns));
        chains_add(&story->chains, root, steps, count, part_ns);
        ns -= part_ns;
        time_ns = until_ns;
    }
    /* One instant at random in each equal part of the rest. */
    for (int64_t left = min64(MOST_SAMPLES, 1 + (to_ns - time_ns) / SAMPLE_NS); time_ns < to_ns;
         left--) {
        int64_t step_ns = (to_ns - time_ns) / left;
        int64_t until_ns = to_ns;
        size_t count =
            walk(story, *moment, time_ns + random_below(&story->random, step_ns), &until_ns, steps);
        chains_add(&story->chains, root, steps, count, ns / left);
        ns -= ns / left;
        time_ns += step_ns;
    }
    story->credit = max64(story->credit, -MOST_PIECES);
}

const struct moment *story_latest(const struct story *story)
{
    return story->latest;
}

struct place *story_place(struct story *story, const struct span *span)
{
    return places_of_span(&story->places, span);
}

struct chains *story_chains(struct story *story)
{
    return &story->chains;
}

static void release(struct analysis *analysis)
{
    struct story *story = (struct story *)analysis;
    map_each (entry, &story->by_serial)
        free_party(entry->pointer);
    map_free(&story->by_serial);
    vec_free(&story->by_slot);
    chains_free(&story->chains);
    places_free(&story->places);
}

struct story *story_create(const struct analysis_context *context, bool exact)
{
    static const struct analysis prototype = {
        .sink = {.thread_span = on_span, .wakeup = on_wakeup, .thread_done = on_done},
        .release = release,
    };
    struct story *story = analysis_create(sizeof(*story), &prototype, context);
    story->exact = exact;
    story->credit = MOST_CREDIT;
    return story;
}

void story_destroy(struct story *story)
{
    analysis_destroy((struct analysis *)story);
}

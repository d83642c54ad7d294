#include "analysis/waits/same_wait.h"

#include <zlib.h>

#include "analysis/known_functions.h"
#include "analysis/roles.h"
#include "base/memory.h"

#define SAME_WAIT_KEYS 2

struct site_facts {
    const struct site_sum *sum;
    const struct link *link;   /* may be NULL */
    const struct stack *stack; /* its main one, or NULL */
    enum reason reason;
};

static uint64_t stem_of(const char *name)
{
    return name ? crc32_z(0, (const Bytef *)name, roles_stem_length(name)) : 0;
}

/* Of its program, its threads' name, its reason and its call. */
static uint64_t kind_of(const struct site_facts *site)
{
    const struct place *place = site->sum->place;
    uint64_t kind = map_pair(place->key.owner, (uintptr_t)place->key.work);
    kind = map_pair(kind, stem_of(site->link ? site->link->who.comm : NULL));
    kind = map_pair(map_pair(kind, site->reason), (uintptr_t)place->call);
    return map_pair(kind, known_wait(site->stack, site->reason == REASON_TIMER));
}

/* A futex, a file, or the thread at the other end. An interrupt serves every socket, and a poll
 * waits for many things at once, so neither tells. */
static uint64_t object_of(const struct site_facts *site)
{
    const struct wait_object *object = site_sum_largest_object(site->sum);
    const struct link *peer = site->link ? link_largest_child(site->link) : NULL;
    if (object && object->address)
        return (uint64_t)object->address;
    /* Sites that go through many files have none of their own. */
    if (object)
        return site->sum->objects.count == 1 ? (uintptr_t)object->name : site->reason == REASON_IO;
    bool has_other_end = site->reason == REASON_PIPE || site->reason == REASON_NET;
    return has_other_end && peer ? peer->serial : 0;
}

/* The same at every depth of a recursion. */
static uint64_t functions_of(const struct stack *stack)
{
    struct map seen = {0};
    uint64_t sum = 0;
    stack_each (frame, stack)
        if (frame->kind != FRAME_KERNEL)
            map_put(&seen, frame->symbol ? (uintptr_t)frame->symbol : (uintptr_t)frame);
    map_each (entry, &seen)
        sum ^= map_pair(entry->key, entry->key);
    map_free(&seen);
    return sum;
}

/* Two sites that share a key are the same wait. A key of 0 is none. */
static void find_keys(const struct site_facts *site, uint64_t keys[SAME_WAIT_KEYS])
{
    uint64_t kind = kind_of(site);
    keys[0] = object_of(site);
    keys[1] = site->reason == REASON_IO || (site->reason == REASON_PIPE && !keys[0])
                  ? functions_of(site->stack)
                  : 0;
    for (int i = 0; i < SAME_WAIT_KEYS; i++)
        keys[i] = keys[i] ? map_pair(kind, keys[i]) : 0;
}

static struct site_facts facts_of(const struct site_sum *sum, const struct link *link)
{
    stack_shares shares = {0};
    stack_sum_share_out(&sum->stacks, NULL, &shares);
    struct site_facts site = {sum, link, shares.count ? shares.items[0].stack : NULL,
                              place_reason(sum->place)};
    vec_free(&shares);
    if (known_wait(site.stack, site.reason == REASON_TIMER) == MEANS_LOCK)
        site.reason = REASON_LOCK;
    return site;
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_sum *a = ((const struct site_facts *)left)->sum;
    const struct site_sum *b = ((const struct site_facts *)right)->sum;
    return a->blocked_ns != b->blocked_ns ? compare64(b->blocked_ns, a->blocked_ns)
                                          : compare64(a->place->index, b->place->index);
}

/* The first site that had one of its keys, or else itself. */
static const struct place *find_leader(struct map *leaders, const struct site_facts *site)
{
    uint64_t keys[SAME_WAIT_KEYS];
    const struct place *leader = NULL;
    find_keys(site, keys);
    for (int i = 0; i < SAME_WAIT_KEYS && !leader; i++)
        leader = map_get(leaders, keys[i]);
    leader = leader ? leader : site->sum->place;
    for (int i = 0; i < SAME_WAIT_KEYS; i++)
        if (keys[i] && !map_get(leaders, keys[i]))
            map_put(leaders, keys[i])->pointer = (void *)leader;
    return leader;
}

static void merge_site(struct same_waits *waits, const struct site_facts *site,
                       const struct place *leader)
{
    struct same_wait *wait = vec_at(&waits->by_place, leader->index);
    if (!wait->sum) {
        *wait = (struct same_wait){NEW(struct site_sum), site->reason, site->stack};
        *wait->sum = (struct site_sum){leader, site->sum->process, site->sum->kernel};
    }
    struct site_sum *sum = wait->sum;
    if (sum->process.pid != site->sum->process.pid)
        sum->process.pid = NO_VALUE;
    site_sum_merge(sum, site->sum);
    sum->waiters = max64(sum->waiters, site->sum->waiters);
    if (!site->link)
        return;
    if (leader == site->sum->place) {
        wait->link = site->link;
        return;
    }
    if (wait->link && !wait->is_copy)
        chains_add_copy(&waits->chains, waits->root, wait->link, (struct place *)leader);
    wait->link = chains_add_copy(&waits->chains, waits->root, site->link, (struct place *)leader);
    wait->is_copy = true;
    sum->waiters = max64(sum->waiters, link_thread_count(wait->link));
}

void same_waits_merge(struct same_waits *waits, struct site_sum *const *sums, size_t count,
                      const struct chains *chains, const struct link *root)
{
    VEC(struct site_facts) sites = {0};
    struct map leaders = {0};
    for (size_t i = 0; i < count; i++)
        if (sums[i])
            vec_push(&sites, facts_of(sums[i], chains_find(chains, root, sums[i]->place)));
    vec_sort(&sites, compare_sites);
    waits->root = chains_add_root(&waits->chains);
    vec_each (site, &sites)
        merge_site(waits, site, find_leader(&leaders, site));
    map_free(&leaders);
    vec_free(&sites);
}

void same_waits_free(struct same_waits *waits)
{
    vec_each (wait, &waits->by_place)
        site_sum_destroy(wait->sum);
    vec_free(&waits->by_place);
    chains_free(&waits->chains);
}

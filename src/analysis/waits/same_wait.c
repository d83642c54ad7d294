#include "analysis/waits/same_wait.h"

#include <zlib.h>

#include "analysis/known_functions.h"
#include "analysis/roles.h"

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

void same_wait_keys(const struct site_facts *site, uint64_t keys[SAME_WAIT_KEYS])
{
    uint64_t kind = kind_of(site);
    keys[0] = object_of(site);
    keys[1] = site->reason == REASON_IO || (site->reason == REASON_PIPE && !keys[0])
                  ? functions_of(site->stack)
                  : 0;
    for (int i = 0; i < SAME_WAIT_KEYS; i++)
        keys[i] = keys[i] ? map_pair(kind, keys[i]) : 0;
}

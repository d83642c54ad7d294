/* A CPU's records as they wait in a chunk. Most take one word, so that a reader has little to
 * compress and to write: the time counts from that of the record before, `other` is left out if it
 * is the thread that the last switch put on the CPU, and a site is a slot in a table of recent
 * ones.
 *
 * A record that does not fit that form comes whole, at a multiple of 8, after a word with its size.
 */
#pragma once

#include "base/bytes.h"
#include "base/map.h"
#include "capture/bpf/bpf_record.h"

#define PACKED_SITES 1024
#define PACKED_SITE_FOLLOWS 0x8000
/* The word, from the top. Below these is the record's `type_and_tid`. */
#define PACKED_TIME_SHIFT 38
#define PACKED_DETAIL_SHIFT 30
#define PACKED_OTHER_FOLLOWS (1U << 29)
#define PACKED_WHOLE ((uint32_t)RECORD_RING_MARK << RECORD_ID_BITS)
/* What a record may take beyond its own size. */
#define PACKED_EXTRA_BYTES 16

_Static_assert(PACKED_WHOLE < PACKED_OTHER_FOLLOWS, "a type has five bits");

/* The side that packs has one and the side that unpacks another, which go through the same states.
 * Both start zeroed. */
struct packing {
    uint64_t time_ns;
    uint32_t running;
    struct site sites[PACKED_SITES];
};

static inline void packing_follow(struct packing *packing, const struct record *record)
{
    packing->time_ns = record->time_ns;
    if (record_type_of(record) <= RECORD_LAST_SWITCH)
        packing->running = record->type_and_tid & RECORD_ID_MASK;
}

static inline uint8_t *packed_put(uint8_t *at, const void *data, size_t size)
{
    return (uint8_t *)memcpy(at, data, size) + size;
}

static inline uint8_t *packed_take(uint8_t *at, void *data, size_t size)
{
    memcpy(data, at, size);
    return at + size;
}

static inline size_t packed_padding(const uint8_t *at)
{
    return -(uintptr_t)at % sizeof(uint64_t);
}

static inline uint8_t *pack_site(struct packing *packing, uint8_t *at, const struct site *site)
{
    uint64_t words[sizeof(*site) / sizeof(uint64_t)];
    memcpy(words, site, sizeof(words));
    uint16_t slot =
        (map_pair(words[0] + (words[2] << 7), words[1]) * UINT64_C(0x9e3779b97f4a7c15) >> 48) %
        PACKED_SITES;
    // NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-*): other padding would only cost a miss
    if (memcmp(&packing->sites[slot], site, sizeof(*site)) == 0)
        return packed_put(at, &slot, sizeof(slot));
    memcpy(&packing->sites[slot], site, sizeof(*site));
    slot |= PACKED_SITE_FOLLOWS;
    return packed_put(packed_put(at, &slot, sizeof(slot)), site, sizeof(*site));
}

/* Returns the end of what it has written at `at`. */
static inline uint8_t *packing_pack(struct packing *packing, uint8_t *at,
                                    const struct record *record, size_t size)
{
    bool has_site = record_type_of(record) == RECORD_DEPARTURE;
    uint64_t step_ns = record->time_ns - packing->time_ns;
    if (size != (has_site ? sizeof(struct departure_record) : sizeof(*record)) ||
        step_ns >> (64 - PACKED_TIME_SHIFT)) {
        at = packed_put(at, &(uint64_t){(uint64_t)size << 32 | PACKED_WHOLE}, sizeof(uint64_t));
        memset(at, 0, sizeof(uint64_t));
        at = packed_put(at + packed_padding(at), record, size);
    } else {
        uint32_t other = record->detail_and_other & RECORD_ID_MASK;
        uint64_t word =
            step_ns << PACKED_TIME_SHIFT |
            (uint64_t)(record->detail_and_other >> RECORD_ID_BITS) << PACKED_DETAIL_SHIFT |
            (other != packing->running ? PACKED_OTHER_FOLLOWS : 0) | record->type_and_tid;
        at = packed_put(at, &word, sizeof(word));
        if (other != packing->running)
            at = packed_put(at, &other, sizeof(other));
        if (has_site)
            at = pack_site(packing, at, &((const struct departure_record *)record)->site);
    }
    packing_follow(packing, record);
    return at;
}

/* Returns the record at `*from`, which moves past it. It is either there or in `room`. */
static inline const struct record *packing_unpack(struct packing *packing, uint8_t **from,
                                                  struct departure_record *room)
{
    uint64_t word = 0;
    uint8_t *at = packed_take(*from, &word, sizeof(word));
    const struct record *record = &room->head;
    if ((uint32_t)word == PACKED_WHOLE) {
        at += packed_padding(at);
        record = (const void *)at;
        at += word >> 32;
    } else {
        uint32_t other = packing->running;
        if (word & PACKED_OTHER_FOLLOWS)
            at = packed_take(at, &other, sizeof(other));
        room->head = (struct record){
            packing->time_ns + (word >> PACKED_TIME_SHIFT), word % PACKED_OTHER_FOLLOWS,
            (uint32_t)(word >> PACKED_DETAIL_SHIFT) << RECORD_ID_BITS | other};
        if (record_type_of(record) == RECORD_DEPARTURE) {
            uint16_t slot = 0;
            at = packed_take(at, &slot, sizeof(slot));
            struct site *site = &packing->sites[slot % PACKED_SITES];
            if (slot & PACKED_SITE_FOLLOWS)
                at = packed_take(at, site, sizeof(*site));
            room->site = *site;
        }
    }
    packing_follow(packing, record);
    *from = at;
    return record;
}

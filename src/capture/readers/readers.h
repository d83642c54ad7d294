/* The threads that keep the rings from filling, one for each group of CPUs. A reader only copies
 * records into chunks, and spools those that have to wait. It knows nothing of what they mean.
 *
 * Their owner is the thread that analyses, and alone calls what is below. It decodes the chunks in
 * order. While it keeps up it has the rings drained at each of its polls, and does that itself
 * where there is little to do; so on a small machine no reader ever wakes. */
#pragma once

#include "base/error.h"
#include "capture/proc/proc.h"
#include "capture/readers/chunk.h"

/* Allows for the CPUs' clocks, and their stores, being slightly out of step. */
#define READERS_SLACK_NS (50 * US)

/* In the order in which a CPU's are drained. */
enum ring_set { RINGS_OF_MAPPINGS, RINGS_OF_SAMPLES, RINGS_OF_BACKEND, RING_SETS };

struct rings {
    /* Called in any thread, for any CPU, but for each CPU in one at a time. True if all that
     * happened there before the call is now in the chunk. */
    bool (*drain)(void *context, int cpu, struct chunk *chunk);
    /* Called in the owner's thread, which may be much later. It may change the piece. */
    void (*decode)(void *context, struct piece *piece);
    void *context;
};

struct readers_room {
    size_t memory_bytes; /* of chunks that wait, for each CPU */
    int64_t spool_bytes; /* of the rest, in all. With 0, the rings are left to overflow instead. */
};

struct readers;

/* `count` is 0 for as many as the machine calls for. Their threads do not run yet. */
struct readers *readers_create(const proc_cpu_list *online, size_t count);
/* Accepts NULL. */
void readers_destroy(struct readers *readers);

/* A group for which there can be no thread is drained only at the owner's polls. */
void readers_start(struct readers *readers, struct readers_room room, int64_t patience_ns);
/* How long the rings may be left alone. */
void readers_set_patience(struct readers *readers, int64_t patience_ns);
/* Ends the threads. What they have drained can still be taken. */
void readers_stop(struct readers *readers);

/* Between these two, no ring is drained but by the caller, who may so open and close them. */
void readers_hold(struct readers *readers);
void readers_release(struct readers *readers);
/* While they are held: the chunk for pieces that are to follow what the CPU's rings have given. */
struct chunk *readers_chunk(struct readers *readers, enum ring_set set, int cpu);
/* While they are held. A zeroed `rings` detaches the set, and its pieces are then dropped. */
void readers_attach(struct readers *readers, enum ring_set set, struct rings rings);
/* While they are held: gives a reader to a CPU that was offline at the start. */
void readers_cover(struct readers *readers, int cpu);
/* While they are held: moves the caller near that CPU, so that what the kernel allocates is near
 * too. If it returns true, the caller is to go back to the affinity in `before`. */
bool readers_go_near(struct readers *readers, int cpu, cpu_mask before);

/* Has all rings drained now. True if all that happened before the call is now in chunks. */
bool readers_drain(struct readers *readers);
/* They go on by themselves if the next such call does not come within their patience, or after
 * this by `time_ns`. */
void readers_expect(struct readers *readers, int64_t time_ns);
/* They need nothing from after this time. */
void readers_set_end(struct readers *readers, int64_t end_ns);

/* Every record from before this time has been drained. */
int64_t readers_drained_ns(struct readers *readers);
/* And before this one, decoded. */
int64_t readers_decoded_ns(const struct readers *readers);
/* Whether readers_decode has anything to do. */
bool readers_have_more(struct readers *readers);
/* Decodes chunks until the time above has moved on, or there are no more. */
bool readers_decode(struct readers *readers, struct error *error);

/* While they are held. If a chunk could not be spooled since the last call: how far its reader had
 * got, and why. Otherwise INT64_MAX. Meanwhile that reader has left its rings to overflow. */
int64_t readers_take_failure(struct readers *readers, struct error *error);

#include "symbol/runtimes/go/go_layout.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/runtimes/go/go_types.h"

#define PIECE_WORDS 8192
#define MOST_BSS_BYTES (UINT64_C(1) << 26)
#define MOST_GOROUTINES (UINT64_C(1) << 26)

static bool learn_offsets(struct go_layout *layout, struct target *target)
{
    struct go_field stack, sched, waiting, field;
    uint64_t g = go_types_find(target, "atomicstatus");
    if (!g || !go_types_field(target, g, "stack", &stack) ||
        !go_types_field(target, g, "sched", &sched) ||
        !go_types_field(target, g, "waiting", &waiting))
        return false;
    uint64_t sudog = go_types_pointee(target, waiting.type);
    uint64_t channel = go_types_find(target, "sendq");
    const struct {
        uint32_t *offset;
        const char *name;
        uint64_t type;
        uint32_t base;
    } wanted[] = {
        {&layout->stack_end, "hi", stack.type, stack.offset},
        {&layout->sp, "sp", sched.type, sched.offset},
        {&layout->pc, "pc", sched.type, sched.offset},
        {&layout->self, "g", sched.type, sched.offset},
        {&layout->link, "lr", sched.type, sched.offset},
        {&layout->thread, "m", g},
        {&layout->status, "atomicstatus", g},
        {&layout->id, "goid", g},
        {&layout->parkings, "trackingSeq", g},
        {&layout->waiter, "waiting", g},
        {&layout->element, "elem", sudog},
        {&layout->next_waiter, "waitlink", sudog},
        {&layout->channel, "c", sudog},
        {&layout->capacity, "dataqsiz", channel},
        {&layout->receivers, "recvq", channel},
        {&layout->senders, "sendq", channel},
    };
    uint32_t end = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!go_types_field(target, wanted[i].type, wanted[i].name, &field))
            return false;
        *wanted[i].offset = wanted[i].base + field.offset;
        end = (uint32_t)max64(end, *wanted[i].offset + 8);
    }
    layout->g_bytes = end <= GO_G_BYTES ? end : 0;
    return layout->g_bytes;
}

/* It starts with the main goroutine, and each goroutine points to itself. */
static bool is_slice_of_all(const struct go_layout *layout, struct target *target,
                            const uint64_t *slice)
{
    if (!slice[0] || slice[0] % 8 || !slice[1] || slice[1] > slice[2] || slice[2] > MOST_GOROUTINES)
        return false;
    uint64_t first = target_word(target, slice[0]);
    return first && target_word(target, first + layout->self) == first &&
           target_word(target, first + layout->id) == 1;
}

static uint64_t find_all(const struct go_layout *layout, struct target *target)
{
    struct address_range bss = target->image->go.bss;
    uint64_t named = target_symbol(target, "runtime.allgs") - target->bias;
    if (named - bss.start < bss.end - bss.start)
        bss = (struct address_range){named, named + 24};
    AUTO_FREE uint64_t *words = memory_resize(NULL, PIECE_WORDS + 2, 8);
    for (uint64_t at = bss.start; at < bss.end && at - bss.start < MOST_BSS_BYTES;
         at += UINT64_C(8) * PIECE_WORDS) {
        size_t count = (size_t)min64((int64_t)((bss.end - at) / 8), PIECE_WORDS + 2);
        if (!target_read(target, at + target->bias, words, 8 * count))
            break;
        for (size_t i = 0; i + 2 < count; i++)
            if (is_slice_of_all(layout, target, words + i))
                return at + target->bias + 8 * i;
    }
    return 0;
}

bool go_layout_learn(struct go_layout *layout, struct target *target)
{
    if (layout->g_bytes || learn_offsets(layout, target))
        layout->all = find_all(layout, target);
    return layout->all;
}

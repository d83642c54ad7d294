#include "symbol/elf/spin_loops.h"

#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/x86_decode.h"

#define BLOCK_BYTES (UINT64_C(128) << 10)
/* How far a loop may lie from its hint. A compiler moves an unlikely one to the function's end. */
#define REACH_BYTES (UINT64_C(4) << 10)
#define LONGEST_LOOP 24 /* instructions */
#define MOST_VISITS 128

struct code {
    const uint8_t *bytes;
    int64_t size;
    uint64_t address;
    unsigned machine;
};

static int64_t arm64_distance(uint32_t word, int lowest_bit, int bits)
{
    int64_t field = word >> lowest_bit & ((1U << bits) - 1);
    return 4 * (field >> (bits - 1) ? field - (INT64_C(1) << bits) : field);
}

static struct instruction arm64_decode(uint32_t word)
{
    if ((word & 0xfc000000) == 0x14000000) /* b */
        return (struct instruction){4, false, true, arm64_distance(word, 0, 26)};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return (struct instruction){4, true, true, arm64_distance(word, 5, 19)};
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return (struct instruction){4, true, true, arm64_distance(word, 5, 14)};
    return (struct instruction){4, (word & 0xfe200000) != 0xd6000000}; /* br and ret, but not blr */
}

static uint32_t word_at(const struct code *code, int64_t at)
{
    return (uint32_t)load_fixed(code->bytes + at, 4, false);
}

struct visit {
    int64_t at;
    int from, steps;
};

/* A search by breadth. Bytes that only look like a hint, inside another instruction, are never
 * come back to. */
static void add_loop(struct spin_loops *loops, const struct code *code, int64_t hint)
{
    struct visit visits[MOST_VISITS] = {{hint, -1}};
    for (int i = 0, count = 1; i < count && visits[i].steps < LONGEST_LOOP; i++) {
        int64_t at = visits[i].at;
        struct instruction own = code->machine == EM_AARCH64
                                     ? arm64_decode(word_at(code, at))
                                     : x86_decode(code->bytes + at, code->machine == EM_X86_64);
        const int64_t nexts[] = {own.goes_on ? at + own.length : -1,
                                 own.branches ? at + own.target : -1};
        for (const int64_t *next = nexts; next < nexts + COUNT_OF(nexts); next++) {
            int known = 0;
            while (known < count && visits[known].at != *next)
                known++;
            if (known == 0) {
                for (int on = i; on >= 0; on = visits[on].from)
                    map_put(&loops->addresses, code->address + (uint64_t)visits[on].at);
                return;
            }
            if (known == count && count < MOST_VISITS && *next >= 0 && *next < code->size)
                visits[count++] = (struct visit){*next, i, visits[i].steps + 1};
        }
    }
}

static void add_loops(struct spin_loops *loops, const struct code *code)
{
    static const uint32_t yield = 0xd503203f, wfe = 0xd503205f, isb = 0xd5033fdf;
    if (code->machine == EM_AARCH64) {
        for (int64_t at = 0; at < code->size; at += 4)
            if (word_at(code, at) == yield || word_at(code, at) == wfe || word_at(code, at) == isb)
                add_loop(loops, code, at);
    } else if (code->machine == EM_X86_64 || code->machine == EM_386) {
        const uint8_t *end = code->bytes + code->size;
        for (const uint8_t *at = code->bytes; (at = memchr(at, 0xf3, (size_t)(end - at))); at++)
            if (at[1] == 0x90) /* pause */
                add_loop(loops, code, at - code->bytes);
    }
}

bool spin_loops_claim(struct spin_loops *loops, uint64_t address)
{
    return !map_put(&loops->blocks, address / BLOCK_BYTES)->number++;
}

static void read_segment(struct spin_loops *loops, const struct elf_file *file,
                         const GElf_Phdr *segment, uint64_t address)
{
    GElf_Ehdr header;
    uint64_t into = address - segment->p_vaddr, before = address % BLOCK_BYTES + REACH_BYTES;
    uint64_t skipped = into > before ? into - before : 0, size = BLOCK_BYTES + 2 * REACH_BYTES;
    size = size < segment->p_filesz - skipped ? size : segment->p_filesz - skipped;
    AUTO_FREE uint8_t *buffer = memory_zeroed((size_t)size + (size_t)2 * X86_LONGEST, 1);
    ssize_t got = pread(file->fd, buffer, (size_t)size, (off_t)(segment->p_offset + skipped));
    if (got > 0 && gelf_getehdr(file->elf, &header))
        add_loops(loops, &(struct code){buffer, got, segment->p_vaddr + skipped, header.e_machine});
}

void spin_loops_read(struct spin_loops *loops, const struct elf_file *file, uint64_t address)
{
    struct layout layout = {0};
    layout_read(&layout, file);
    vec_each (segment, &layout.segments) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            read_segment(loops, file, segment, address);
            break;
        }
    }
    layout_free(&layout);
}

void spin_loops_free(struct spin_loops *loops)
{
    map_free(&loops->blocks);
    map_free(&loops->addresses);
}

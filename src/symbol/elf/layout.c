#include "symbol/elf/layout.h"

#include "base/util.h"

#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536

/* A linker puts each segment at the first offset that is free, and aligned as its address is. */
static void infer_offsets(struct layout *layout)
{
    uint64_t end = 0;
    vec_each (segment, &layout->segments) {
        uint64_t alignment = segment->p_align ? segment->p_align : 1;
        segment->p_offset = end + (segment->p_vaddr - end) % alignment;
        segment->p_filesz = segment->p_memsz;
        end = segment->p_offset + segment->p_filesz;
    }
}

void layout_read(struct layout *layout, const struct elf_file *file)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    layout->is_fixed = gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            vec_push(&layout->segments, segment);
    layout->is_inferred = !elf_file_has(file, ELF_CODE);
    if (layout->is_inferred)
        infer_offsets(layout);
}

void layout_free(struct layout *layout)
{
    vec_free(&layout->segments);
}

/* A mapping of a whole segment is known by its size, with no need of an offset. */
static bool bias_by_size(const struct layout *layout, const struct mapping *mapping, uint64_t *bias)
{
    for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
        size_t matches = 0;
        if ((mapping->start | mapping->offset) % page)
            break;
        vec_each (segment, &layout->segments) {
            uint64_t start = segment->p_vaddr & -page;
            uint64_t end = (segment->p_vaddr + segment->p_memsz + page - 1) & -page;
            /* A mapping from the start of the file may be the loader's first, of all segments. */
            if (segment->p_flags & PF_X && end - start == mapping->end - mapping->start &&
                mapping->offset && !matches++)
                *bias = mapping->start - start;
        }
        if (matches)
            return matches == 1;
    }
    return false;
}

static uint64_t bias_in(const GElf_Phdr *segment, const struct mapping *mapping)
{
    return mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
}

bool layout_bias(const struct layout *layout, const struct mapping *mapping, uint64_t *bias)
{
    if (layout->is_inferred && layout->is_fixed) {
        *bias = 0;
        return true;
    }
    if (layout->is_inferred && bias_by_size(layout, mapping, bias))
        return true;
    /* Two segments can share a page of the file, so take the one with most of the mapping. */
    int64_t most = 0;
    vec_each (segment, &layout->segments) {
        uint64_t from = mapping->offset > segment->p_offset ? mapping->offset : segment->p_offset;
        uint64_t mapping_end = mapping->offset + (mapping->end - mapping->start);
        uint64_t segment_end = segment->p_offset + segment->p_filesz;
        int64_t shared = (int64_t)((mapping_end < segment_end ? mapping_end : segment_end) - from);
        if (segment->p_flags & PF_X && shared > most) {
            most = shared;
            *bias = bias_in(segment, mapping);
        }
    }
    return most > 0;
}

bool layout_bias_by_data(const struct layout *layout, const struct mapping *mapping, uint64_t *bias)
{
    vec_each (segment, &layout->segments) {
        if (!(segment->p_flags & PF_X) && mapping->offset < segment->p_offset + segment->p_filesz) {
            *bias = bias_in(segment, mapping);
            return true;
        }
    }
    return false;
}

bool layout_has_code(const struct layout *layout, uint64_t start, uint64_t size)
{
    vec_each (segment, &layout->segments)
        if (segment->p_flags & PF_X &&
            (start - segment->p_vaddr < segment->p_memsz || segment->p_vaddr - start < size))
            return true;
    return false;
}

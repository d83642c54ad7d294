#include "symbol/unwind/arm_code.h"

#include "base/util.h"

#define MOST_BYTES (128 << 20)

/* Segments are used, and not sections, because firmware is often stripped of those. */
void arm_code_load(struct arm_code *code, const struct elf_file *file)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_ARM ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || !elf_file_has(file, ELF_CODE))
        return;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_ARM_EXIDX) {
            code->index_start = (uint32_t)segment.p_vaddr;
            code->index_size = (uint32_t)segment.p_filesz;
        }
    }
    uint64_t room = MOST_BYTES;
    for (int i = 0; code->count < COUNT_OF(code->segments) && gelf_getphdr(file->elf, i, &segment);
         i++) {
        bool has_index = code->index_size && code->index_start - segment.p_vaddr < segment.p_filesz;
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X || has_index))
            continue;
        const Elf_Data *data = segment.p_filesz > room
                                   ? NULL
                                   : elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
                                                          (size_t)segment.p_filesz, ELF_T_BYTE);
        if (data) {
            room -= data->d_size;
            code->segments[code->count++] = (struct arm_segment){
                (uint32_t)segment.p_vaddr, (uint32_t)data->d_size, data->d_buf};
        } else if (has_index) {
            code->index_size = 0;
        }
    }
}

struct cursor arm_code_at(const struct arm_code *code, uint32_t address)
{
    for (size_t i = 0; i < code->count; i++) {
        const struct arm_segment *segment = &code->segments[i];
        uint32_t offset = address - segment->start;
        if (offset < segment->size)
            return (struct cursor){segment->data + offset, segment->size - offset};
    }
    return (struct cursor){0};
}

uint32_t arm_code_word(const struct arm_code *code, uint32_t address)
{
    struct cursor word = arm_code_at(code, address);
    return (uint32_t)cursor_fixed(&word, 4);
}

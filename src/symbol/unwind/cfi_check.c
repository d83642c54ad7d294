#include "symbol/unwind/cfi_check.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/memory.h"
#include "base/util.h"

/* 32-bit ARM has the highest numbers, up to 323. */
#define MOST_REGISTERS 512
#define MOST_REMEMBERED 1024
#define OPERAND_BITS 0x3f
#define CFA_AARCH64_NEGATE_RA_STATE_WITH_PC 0x2c

struct table {
    const unsigned char *ident;
    Elf_Data data;
    bool is_eh_frame;
    struct map forms; /* of the FDEs of each CIE, by its offset */
    uint8_t *checked; /* a bit for each offset */
    uint64_t bytes_checked;
};

/* What a CIE says of its FDEs. */
enum { FORM_ADDRESS_BYTES = 15, FORM_HAS_DATA = 16 };

/* r is a register, n another number, b a block, a an address, and a digit so many bytes. */
static const char *const operands[OPERAND_BITS + 1] = {
    [DW_CFA_nop] = "",
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [CFA_AARCH64_NEGATE_RA_STATE_WITH_PC] = "",
    [DW_CFA_GNU_window_save] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void take_operand(struct cursor *program, char kind, unsigned address_bytes)
{
    if (kind == 'n')
        cursor_varint(program);
    else if (kind == 'r')
        program->failed |= cursor_varint(program) >= MOST_REGISTERS;
    else if (kind == 'b')
        cursor_take(program, cursor_varint(program));
    else
        cursor_take(program, kind == 'a' ? address_bytes : (unsigned)(kind - '0'));
}

static bool check_program(struct cursor program, unsigned address_bytes)
{
    int remembered = 0;
    while (program.left && !program.failed) {
        uint64_t code = cursor_fixed(&program, 1);
        if (code > OPERAND_BITS) {
            if ((code & ~OPERAND_BITS) == DW_CFA_offset)
                cursor_varint(&program);
            continue;
        }
        remembered += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state);
        if (!operands[code] || remembered > MOST_REMEMBERED)
            return false;
        for (const char *kind = operands[code]; *kind; kind++)
            take_operand(&program, *kind, address_bytes);
    }
    return !program.failed;
}

/* 0 for those of no fixed size, which no linker can relocate. */
static unsigned encoded_bytes(const struct table *table, uint64_t encoding)
{
    static const uint8_t sizes[8] = {[DW_EH_PE_udata2] = 2, 4, 8};
    if ((encoding & 0x70) == DW_EH_PE_aligned)
        return 0;
    return encoding & 7 ? sizes[encoding & 7] : table->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* 0 if it is damaged. */
static unsigned read_form(struct table *table, Dwarf_Off at)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next = 0;
    const Dwarf_CIE *cie = &entry.cie;
    if (at >= table->data.d_size ||
        dwarf_next_cfi(table->ident, &table->data, table->is_eh_frame, at, &next, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry) || (*cie->augmentation && *cie->augmentation != 'z'))
        return 0;
    table->bytes_checked += next - at;
    struct cursor data = {cie->augmentation_data, cie->augmentation_data_size};
    unsigned address_bytes = encoded_bytes(table, DW_EH_PE_absptr);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        unsigned size = strchr("LPR", *letter) ? encoded_bytes(table, cursor_fixed(&data, 1)) : 0;
        if (*letter == 'R')
            address_bytes = size;
        else if (*letter == 'P')
            cursor_take(&data, size ? size : UINT64_MAX);
    }
    struct cursor program = {cie->initial_instructions,
                             (size_t)(cie->initial_instructions_end - cie->initial_instructions)};
    if (data.failed || !address_bytes ||
        cie->initial_instructions > cie->initial_instructions_end ||
        cie->return_address_register >= MOST_REGISTERS || !check_program(program, address_bytes))
        return 0;
    return address_bytes | (*cie->augmentation ? FORM_HAS_DATA : 0);
}

static bool check_fde(struct table *table, Dwarf_Off at, const Dwarf_FDE *fde)
{
    struct map_entry *known = map_put(&table->forms, fde->CIE_pointer);
    if (!known->number)
        known->number = read_form(table, fde->CIE_pointer);
    unsigned address_bytes = known->number & FORM_ADDRESS_BYTES;
    struct cursor program = {fde->start, (size_t)(fde->end - fde->start)};
    table->checked[at / 8] |= 1 << at % 8;
    table->bytes_checked += program.left;
    cursor_take(&program, 2 * (uint64_t)address_bytes);
    if (known->number & FORM_HAS_DATA)
        cursor_take(&program, cursor_varint(&program));
    /* Entries that overlap could have the same bytes checked over and over. */
    return address_bytes && table->bytes_checked <= table->data.d_size &&
           check_program(program, address_bytes);
}

static bool check_in_order(struct table *table)
{
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0;; at = next) {
        int result =
            dwarf_next_cfi(table->ident, &table->data, table->is_eh_frame, at, &next, &entry);
        if (result != 0)
            return result > 0;
        if (!dwarf_cfi_cie_p(&entry) && !check_fde(table, at, &entry.fde))
            return false;
    }
}

/* The contents of .eh_frame_hdr. Its numbers are distances from its own start. */
struct index {
    struct cursor entries;
    int64_t table;
};

/* All linkers write the same encodings, or no entries. */
static bool read_index(const struct table *table, const Elf_Data *data, struct index *index)
{
    struct cursor header = {data->d_buf, data->d_size,
                            .big_endian = table->ident[EI_DATA] == ELFDATA2MSB};
    const uint8_t *form = cursor_take(&header, 4);
    index->table = 4 + (int64_t)(int32_t)cursor_fixed(&header, 4);
    if (header.failed || form[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return false;
    if (form[2] == DW_EH_PE_omit || form[3] == DW_EH_PE_omit)
        return true;
    cursor_take_array(&header, cursor_fixed(&header, 4), 8, &index->entries);
    return !header.failed && form[2] == DW_EH_PE_udata4 &&
           form[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

static bool check_indexed(struct table *table, struct index index)
{
    while (cursor_take(&index.entries, 4)) {
        Dwarf_Off next = 0,
                  at = (Dwarf_Off)((int32_t)cursor_fixed(&index.entries, 4) - index.table);
        Dwarf_CFI_Entry entry;
        if (at >= table->data.d_size)
            return false;
        if (!(table->checked[at / 8] >> at % 8 & 1) &&
            (dwarf_next_cfi(table->ident, &table->data, true, at, &next, &entry) != 0 ||
             dwarf_cfi_cie_p(&entry) || !check_fde(table, at, &entry.fde)))
            return false;
    }
    return true;
}

static bool check(struct table *table, struct index index, bool has_known_end)
{
    AUTO_FREE uint8_t *checked = memory_zeroed(table->data.d_size / 8 + 1, 1);
    table->checked = checked;
    bool is_sound = table->data.d_buf &&
                    ((index.entries.left && !has_known_end) || check_in_order(table)) &&
                    check_indexed(table, index);
    map_free(&table->forms);
    return is_sound;
}

static struct table table_of(const struct elf_file *file, const Elf_Data *data, bool is_eh_frame)
{
    return (struct table){(const unsigned char *)elf_getident(file->elf, NULL),
                          data ? *data : (Elf_Data){0}, is_eh_frame};
}

/* Without section headers, libdw takes the table to go on to the end of the file. */
static bool check_by_segment(const struct elf_file *file)
{
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(file->elf, i, &segment))
            return false;
    size_t size = 0;
    char *whole = elf_rawfile(file->elf, &size);
    struct table table = table_of(file, NULL, true);
    struct index index = {0};
    if (!whole || segment.p_offset > size || segment.p_filesz > size - segment.p_offset ||
        !read_index(&table,
                    &(Elf_Data){whole + segment.p_offset, .d_size = (size_t)segment.p_filesz},
                    &index))
        return false;
    uint64_t start = segment.p_offset + (uint64_t)index.table;
    if (start < size)
        table.data = (Elf_Data){whole + start, .d_size = size - (size_t)start};
    return check(&table, index, false);
}

bool cfi_check_eh_frame(const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".eh_frame");
    if (!section)
        return check_by_segment(file);
    struct table table = table_of(file, elf_rawdata(section, NULL), true);
    const Elf_Data *header = elf_rawdata(elf_file_section(file, ".eh_frame_hdr"), NULL);
    struct index index = {0};
    return (!header || !header->d_buf || read_index(&table, header, &index)) &&
           check(&table, index, true);
}

bool cfi_check_debug_frame(const struct elf_file *file)
{
    Elf_Data *data = elf_getdata(elf_file_section(file, ".debug_frame"), NULL);
    struct table table = table_of(file, data, false);
    return check(&table, (struct index){0}, true);
}

#include "symbol/unwind/cfi.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/unwind/arm.h"
#include "symbol/unwind/cfi_check.h"
#include "symbol/unwind/exidx.h"

#define MOST_RULES 8192
#define MOST_OPS 256

static bool has_contents(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && header.sh_size;
}

/* libdw would read and inflate every debug section, which can be gigabytes. Only our copy of the
 * section headers is changed. */
static void load_debug_frame(struct cfi *cfi, const struct elf_file *file)
{
    Elf_Scn *wanted = elf_file_section(file, ".debug_frame");
    if (cfi->dwarf || !has_contents(wanted))
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (section != wanted && gelf_getshdr(section, &header) &&
            after_prefix(elf_file_section_name(file, &header), ".debug_")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf && cfi_check_debug_frame(file)) {
        cfi->dwarf = dwarf;
    } else {
        dwarf_end(dwarf);
        cfi->is_damaged = true;
    }
}

/* The encoding that compilers use for both x86-64 and arm64. Its byte comes last. */
static bool has_relative_ranges(const Dwarf_CIE *cie)
{
    return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
           cie->augmentation_data_size &&
           cie->augmentation_data[cie->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* libdw tells the range of a row, but not that of its function. */
static void load_functions(struct cfi *cfi, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".eh_frame");
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
    const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
    if (!data || !data->d_buf || !ident)
        return;

    struct map usable = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_relative_ranges(&entry.cie))
                map_put(&usable, at);
        } else if (map_find(&usable, entry.fde.CIE_pointer)) {
            struct cursor range = {entry.fde.start, (size_t)(entry.fde.end - entry.fde.start),
                                   .big_endian = ident[EI_DATA] == ELFDATA2MSB};
            uint64_t start = header.sh_addr + (uint64_t)(range.at - (const uint8_t *)data->d_buf);
            start += (uint64_t)(int32_t)cursor_fixed(&range, 4);
            uint32_t size = (uint32_t)cursor_fixed(&range, 4);
            symtab_add(&cfi->functions, (struct symbol){.start = start, .size = size});
        }
    }
    map_free(&usable);
}

void cfi_load(struct cfi *cfi, const struct elf_file *file, const struct elf_file *debug)
{
    Dwarf_CFI *eh_frame = dwarf_getcfi_elf(file->elf);
    if (eh_frame && cfi_check_eh_frame(file)) {
        cfi->eh_frame = eh_frame;
        load_functions(cfi, file);
    } else {
        cfi->is_damaged = eh_frame || has_contents(elf_file_section(file, ".eh_frame"));
        dwarf_cfi_end(eh_frame);
    }
    load_debug_frame(cfi, file);
    load_debug_frame(cfi, debug);
    arm_code_load(&cfi->arm, file);
    if (!exidx_check(&cfi->arm)) {
        cfi->arm.index_size = 0;
        cfi->is_damaged = true;
    }
}

static void forget_rules(struct cfi *cfi)
{
    map_each (entry, &cfi->rules)
        free(entry->pointer);
    map_free(&cfi->rules);
}

void cfi_free(struct cfi *cfi)
{
    forget_rules(cfi);
    symtab_free(&cfi->functions);
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
}

struct draft {
    struct cfi_op ops[MOST_OPS];
    size_t count;
};

static bool keep(struct draft *draft, const Dwarf_Op *ops, size_t count,
                 struct cfi_expression *expression)
{
    if (!ops || !count || count > MOST_OPS - draft->count)
        return false;
    expression->first = (uint16_t)draft->count;
    expression->count = (uint16_t)count;
    for (size_t i = 0; i < count; i++)
        draft->ops[draft->count++] = (struct cfi_op){ops[i].atom, ops[i].number, ops[i].number2};
    return true;
}

static struct cfi_rule *make_rule(Dwarf_Frame *frame)
{
    struct cfi_rule rule = {0};
    struct draft draft;
    Dwarf_Op *ops = NULL, room[3];
    size_t count = 0;
    draft.count = 0;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.signal);
    if (return_register < 0 || return_register >= CFI_REGISTERS ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || !keep(&draft, ops, count, &rule.cfa))
        return NULL;
    rule.return_register = (uint8_t)return_register;

    for (int target = 0; target < CFI_REGISTERS; target++) {
        if (dwarf_frame_register(frame, target, room, &ops, &count) != 0)
            return NULL;
        /* Other undefined registers count as unchanged: libdw says it of x86-64's rbx, wrongly. */
        rule.outermost |= target == return_register && ops && !count;
        if (keep(&draft, ops, count, &rule.saved[rule.saved_count]))
            rule.saved[rule.saved_count++].target = (uint8_t)target;
    }
    struct cfi_rule *kept = memory_zeroed(1, sizeof(rule) + draft.count * sizeof(*draft.ops));
    *kept = rule;
    memcpy(kept->ops, draft.ops, draft.count * sizeof(*draft.ops));
    return kept;
}

static const struct cfi_rule *remember(struct cfi *cfi, uint64_t key, struct cfi_rule *rule)
{
    if (cfi->rules.count == MOST_RULES)
        forget_rules(cfi);
    return map_put(&cfi->rules, key)->pointer = rule;
}

const struct cfi_rule *cfi_rule(struct cfi *cfi, uint64_t address)
{
    const struct map_entry *known = map_find(&cfi->rules, address);
    if (known)
        return known->pointer;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    bool found = dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0 ||
                 dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &frame) == 0;
    return remember(cfi, address, found ? make_rule(frame) : NULL);
}

const struct cfi_rule *cfi_arm_rule(struct cfi *cfi, struct symtab *functions, uint32_t address,
                                    bool interrupted)
{
    uint64_t key = (UINT64_C(1) + interrupted) << 32 | address;
    const struct map_entry *known = map_find(&cfi->rules, key);
    return known ? known->pointer
                 : remember(cfi, key, arm_make_rule(&cfi->arm, functions, address, interrupted));
}

uint64_t cfi_function_start(struct cfi *cfi, uint64_t address)
{
    const struct symbol *function = symtab_find(&cfi->functions, address);
    return function ? function->start : address;
}

#include "symbol/elf/plt.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/stubs.h"

struct naming {
    const struct elf_file *file;
    GElf_Ehdr header;
    stub_list stubs;
    struct map by_slot; /* the stubs that have no name yet */
    struct symtab *functions;
    struct strpool *names;
    VEC(struct symbol) named;
};

static void find_stubs(struct naming *naming)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.bnd", ".plt.got", ".iplt"};
    GElf_Shdr header;
    Elf_Scn *got = elf_file_section(naming->file, ".got.plt");
    got = got ? got : elf_file_section(naming->file, ".got");
    uint64_t got_address = got && gelf_getshdr(got, &header) ? header.sh_addr : 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Scn *section = elf_file_section(naming->file, names[i]);
        Elf_Data *data =
            section && gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            stubs_find(naming->header.e_machine, (struct cursor){data->d_buf, data->d_size},
                       header.sh_addr, got_address, &naming->stubs);
    }
    vec_each (stub, &naming->stubs)
        map_put(&naming->by_slot, stub->slot)->pointer = stub;
}

/* Where relocations have no addend of their own, it is in the slot. */
static uint64_t read_slot(const struct naming *naming, uint64_t slot)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(naming->file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            !(header.sh_flags & SHF_ALLOC) || slot - header.sh_addr >= header.sh_size)
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        struct cursor words = {data ? data->d_buf : NULL, data ? data->d_size : 0,
                               .big_endian = naming->header.e_ident[EI_DATA] == ELFDATA2MSB};
        cursor_take(&words, slot - header.sh_addr);
        return cursor_fixed(&words, naming->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    }
    return 0;
}

static const struct symbol *starting_at(const struct naming *naming, uint64_t address)
{
    const struct symbol *function = symtab_find(naming->functions, address);
    return function && function->start == address ? function : NULL;
}

/* One without a symbol is IRELATIVE: it has the address of the code that picks the function. */
static char *name_target(const struct naming *naming, const struct stub *stub,
                         const GElf_Shdr *table, const GElf_Rela *entry)
{
    Elf *elf = naming->file->elf;
    size_t index = GELF_R_SYM(entry->r_info);
    if (index) {
        GElf_Shdr header;
        GElf_Sym symbol;
        Elf_Scn *symbols = elf_getscn(elf, table->sh_link);
        const char *name = gelf_getshdr(symbols, &header) &&
                                   gelf_getsym(elf_getdata(symbols, NULL), (int)index, &symbol)
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
        return name && *name ? memory_printf("%s" SYMTAB_STUB, name) : NULL;
    }
    uint64_t address =
        table->sh_type == SHT_RELA ? (uint64_t)entry->r_addend : read_slot(naming, entry->r_offset);
    address &= elf_file_code_mask(naming->file);
    /* lld can move the function's own symbol to the stub. */
    const struct symbol *function = starting_at(naming, stub->start);
    function = function ? function : starting_at(naming, address);
    return function ? memory_printf("%s" SYMTAB_STUB, function->name)
                    : memory_printf("*ABS*+0x%" PRIx64 SYMTAB_STUB, address);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
    GElf_Rel bare;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, entry);
    if (!gelf_getrel(data, index, &bare))
        return false;
    *entry = (GElf_Rela){bare.r_offset, bare.r_info};
    return true;
}

static void name_stubs(struct naming *naming, Elf_Scn *section)
{
    GElf_Shdr table;
    if (!gelf_getshdr(section, &table) || !(table.sh_flags & SHF_ALLOC) ||
        (table.sh_type != SHT_RELA && table.sh_type != SHT_REL))
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela entry;
    for (int i = 0; data && read_relocation(data, i, &entry); i++) {
        const struct stub *stub = map_get(&naming->by_slot, entry.r_offset);
        AUTO_FREE char *name = stub ? name_target(naming, stub, &table, &entry) : NULL;
        if (!name)
            continue;
        vec_push(&naming->named, (struct symbol){stub->start, strpool_add_text(naming->names, name),
                                                 stub->size, SYMTAB_TOP_RANK});
        map_remove(&naming->by_slot, entry.r_offset);
    }
}

void plt_add_symbols(const struct elf_file *file, struct symtab *functions, struct strpool *names)
{
    struct naming naming = {file, .functions = functions, .names = names};
    if (!gelf_getehdr(file->elf, &naming.header))
        return;
    find_stubs(&naming);
    for (Elf_Scn *section = NULL;
         naming.by_slot.count && (section = elf_nextscn(file->elf, section));)
        name_stubs(&naming, section);
    vec_each (symbol, &naming.named)
        symtab_add(functions, *symbol);
    vec_free(&naming.named);
    vec_free(&naming.stubs);
    map_free(&naming.by_slot);
}

#include "symbol/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/util.h"

int open_regular(const char *path, int flags, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))) {
        close(fd);
        return -1;
    }
    return fd;
}

int64_t file_time_ns(struct timespec time)
{
    int64_t seconds = max64(0, min64(time.tv_sec, INT64_MAX / 2 / SECOND));
    return seconds * SECOND + time.tv_nsec;
}

static bool identify(struct elf_file *file)
{
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return false;
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        file->build_id = build_id_from(id, (size_t)size);
    return true;
}

/* Takes over `fd`, which may be -1. */
static bool begin(struct elf_file *file, int fd)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.fd = fd};
    if (fd < 0)
        return false;
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf)
        close(fd);
    return identify(file);
}

bool elf_file_open(struct elf_file *file, const char *path)
{
    struct stat status;
    return begin(file, open_regular(path, 0, &status));
}

bool elf_file_reopen(struct elf_file *file, const struct elf_file *original)
{
    return begin(file, original->fd < 0 ? -1 : fcntl(original->fd, F_DUPFD_CLOEXEC, 0));
}

bool elf_file_wrap(struct elf_file *file, void *memory, size_t size)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.elf = elf_memory(memory, size), .fd = -1};
    return identify(file);
}

void elf_file_detach(struct elf_file *file)
{
    if (!file->elf || file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
    elf_file_detach(file);
    elf_end(file->elf);
    file->elf = NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name = elf_getshdrstrndx(file->elf, &names) == 0
                           ? elf_strptr(file->elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(elf_file_section_name(file, &header), name) == 0)
            return section;
    return NULL;
}

uint64_t elf_file_code_mask(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_machine == EM_ARM ? ~UINT64_C(1)
                                                                          : UINT64_MAX;
}

/* ARM's $a, $t, $x and $d tell code from data. Old tools gave them the type of a function. */
static bool is_mapping_symbol(const char *name)
{
    return name[0] == '$' && name[1] && strchr("atxd", name[1]) && (!name[2] || name[2] == '.');
}

static void add_symbol(const GElf_Sym *symbol, const char *name, uint64_t address_mask,
                       struct symtab *table)
{
    if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        symbol->st_size > UINT32_MAX || is_mapping_symbol(name))
        return;
    /* An indirect function shares its address with its resolver, and is what callers name. */
    uint32_t rank = symtab_rank(name, GELF_ST_BIND(symbol->st_info) != STB_LOCAL) |
                    (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? SYMTAB_TOP_RANK : 0);
    /* Assembly often has no sizes. Such a symbol names its first byte, and claims no more. */
    symtab_add(table, (struct symbol){
                          .start = symbol->st_value & address_mask,
                          .name = name,
                          .size = symbol->st_size ? (uint32_t)symbol->st_size : 1,
                          .rank = rank,
                          .is_thumb = (symbol->st_value & ~address_mask) != 0,
                      });
}

static Elf_Scn *find_table(const struct elf_file *file, unsigned type, GElf_Shdr *header)
{
    Elf_Scn *section = elf_nextscn(file->elf, NULL);
    while (section && !(gelf_getshdr(section, header) && header->sh_type == type))
        section = elf_nextscn(file->elf, section);
    return section;
}

/* A debug file keeps the headers of the code's sections. A program may have no headers at all. */
static bool has_code(const struct elf_file *file)
{
    bool is_emptied = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        if (header.sh_type != SHT_NOBITS)
            return true;
        is_emptied = true;
    }
    return !is_emptied;
}

bool elf_file_has(const struct elf_file *file, enum elf_part part)
{
    GElf_Shdr header;
    if (part == ELF_CODE)
        return has_code(file);
    if (part == ELF_SYMBOLS)
        return find_table(file, SHT_SYMTAB, &header);
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

/* libelf's copy of the table, ours, and the names. */
size_t elf_file_symbol_bytes(const struct elf_file *file, unsigned type)
{
    GElf_Shdr table, names;
    if (!find_table(file, type, &table) ||
        !gelf_getshdr(elf_getscn(file->elf, table.sh_link), &names))
        return 0;
    return (size_t)min64(INT32_MAX, 2 * (int64_t)(uint32_t)table.sh_size + (uint32_t)names.sh_size);
}

bool elf_file_symbols(const struct elf_file *file, unsigned type, struct symtab *functions,
                      struct symtab *variables)
{
    GElf_Shdr header;
    Elf_Scn *section = find_table(file, type, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return false;

    GElf_Sym symbol;
    uint64_t code_mask = elf_file_code_mask(file);
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        unsigned kind = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (kind == STT_FUNC || kind == STT_GNU_IFUNC) {
            add_symbol(&symbol, name, code_mask, functions);
        } else if (kind == STT_OBJECT && symbol.st_size) {
            add_symbol(&symbol, name, UINT64_MAX, variables);
        }
    }
    return true;
}

#include "symbol/kernel.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/kallsyms.h"

static struct build_id running_build_id(void)
{
    uint8_t notes[4096];
    AUTO_FCLOSE FILE *file = fopen("/sys/kernel/notes", "re");
    struct cursor cursor = {notes, file ? fread(notes, 1, sizeof(notes), file) : 0,
                            .big_endian = BYTE_ORDER == BIG_ENDIAN};
    while (!cursor.failed) {
        uint64_t name_size = cursor_fixed(&cursor, 4), size = cursor_fixed(&cursor, 4);
        uint64_t type = cursor_fixed(&cursor, 4);
        const uint8_t *name = cursor_take(&cursor, (name_size + 3) & ~UINT64_C(3));
        const uint8_t *id = cursor_take(&cursor, (size + 3) & ~UINT64_C(3));
        if (name && id && type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
            return build_id_from(id, size);
    }
    return (struct build_id){0};
}

static void load_kallsyms(struct kernel *kernel, const char *path,
                          const struct kernel_identity *identity)
{
    if (!kernel->functions.symbols.count)
        kernel->shift = kallsyms_read(path, identity, &kernel->kallsyms, &kernel->functions);
}

/* An anchor is a label of the linker script, so it is not among the functions. */
static uint64_t find_anchor(const struct elf_file *file, const char *anchor)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, ".symtab");
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name && strcmp(name, anchor) == 0)
            return symbol.st_value;
    }
    return 0;
}

/* It is open. */
static void load_vmlinux(struct kernel *kernel, const struct build_id *id,
                         const struct kernel_identity *identity)
{
    struct elf_file *file = &kernel->vmlinux;
    uint64_t anchor = identity->anchor ? find_anchor(file, identity->anchor) : 0;
    if ((id->size && !build_id_equal(id, &file->build_id)) || (identity->anchor && !anchor)) {
        elf_file_close(file);
        return;
    }
    struct symtab variables = {0};
    elf_file_symbols(file, SHT_SYMTAB, &kernel->functions, &variables);
    symtab_free(&variables);
    elf_file_detach(file);
    kernel->shift = anchor ? identity->anchor_address - anchor : 0;
}

/* The same name in perf's cache can be that of a folder, or of a vmlinux. */
static bool is_text(const char *path)
{
    struct stat status;
    struct elf_file file = {0};
    bool is = stat(path, &status) == 0 && S_ISREG(status.st_mode) && !elf_file_open(&file, path);
    elf_file_close(&file);
    return is;
}

static void load_cached_kallsyms(struct kernel *kernel, const struct stores *stores,
                                 const struct build_id *id, const struct kernel_identity *identity)
{
    path_list names = {0};
    vec_each (cache, &stores->caches)
        stores_add_names(*cache, id, "[kernel.kallsyms]", &names);
    vec_each (name, &names) {
        AUTO_FREE char *inside = memory_printf("%s/kallsyms", *name);
        if (is_text(inside))
            load_kallsyms(kernel, inside, identity);
        else if (is_text(*name))
            load_kallsyms(kernel, *name, identity);
    }
    path_list_free(&names);
}

void kernel_load(struct kernel *kernel, const struct symbol_options *options, struct stores *stores,
                 const struct kernel_identity *identity)
{
    struct build_id id = build_id_from(identity->build_id, identity->build_id_size);
    if (options->kallsyms || options->live) {
        load_kallsyms(kernel, options->kallsyms ? options->kallsyms : "/proc/kallsyms", identity);
        return;
    }
    if (options->vmlinux) {
        if (elf_file_open(&kernel->vmlinux, options->vmlinux))
            load_vmlinux(kernel, &id, identity);
        return;
    }
    /* Without an anchor, a table from another boot would give other functions' names. */
    if (!identity->anchor)
        return;
    struct build_id running = running_build_id();
    if (build_id_equal(&id, &running))
        load_kallsyms(kernel, "/proc/kallsyms", identity);
    load_cached_kallsyms(kernel, stores, &id, identity);
    struct search search = {stores, &(struct mapping){.path = "vmlinux"}, id};
    vec_push(&search.roots, memory_printf("%s", ""));
    if (!kernel->functions.symbols.count && search_open(&search, ELF_SYMBOLS, &kernel->vmlinux))
        load_vmlinux(kernel, &id, identity);
    path_list_free(&search.roots);
}

void kernel_free(struct kernel *kernel)
{
    symtab_free(&kernel->functions);
    vec_free(&kernel->kallsyms);
    elf_file_close(&kernel->vmlinux);
}

struct frame kernel_frame(struct kernel *kernel, uint64_t address, struct strpool *strings)
{
    struct frame frame = {.kind = FRAME_KERNEL, .image = KERNEL_IMAGE, .address = address};
    const struct symbol *symbol = symtab_find(&kernel->functions, address - kernel->shift);
    if (!symbol) {
        frame.flaw = kernel->functions.symbols.count ? FLAW_NONE : FLAW_MISSING;
        return frame;
    }
    frame.symbol = symtab_label(&kernel->functions, symbol, strings);
    const char *module = kernel->vmlinux.elf ? "" : kallsyms_module(symbol->name);
    if (*module)
        frame.image = module;
    return frame;
}

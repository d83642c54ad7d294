#include "symbol/elf/image.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/mini_debug.h"
#include "symbol/elf/plt.h"
#include "symbol/runtimes/recognition.h"

static struct image *create_bare(const struct elf_file *file)
{
    struct image *image = NEW(struct image);
    image->file = *file;
    GElf_Ehdr header;
    if (gelf_getehdr(file->elf, &header)) {
        image->machine = header.e_machine;
        image->entry = header.e_entry & elf_file_code_mask(file);
    }
    layout_read(&image->layout, file);
    return image;
}

struct image *image_create_small(const struct elf_file *file, size_t most_bytes)
{
    struct image *image = create_bare(file);
    unsigned type = elf_file_symbol_bytes(file, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM;
    size_t size = elf_file_symbol_bytes(file, type);
    image->flaw = size > most_bytes ? FLAW_UNREAD : type == SHT_DYNSYM ? FLAW_STRIPPED : FLAW_NONE;
    if (size <= most_bytes && elf_file_symbols(file, type, &image->functions, &image->variables))
        image->symbol_bytes = size;
    go_module_read(&image->go, file, &image->layout, most_bytes - image->symbol_bytes);
    image->symbol_bytes += image->go.table_bytes;
    linkage_read(&image->linkage, file, NULL);
    elf_file_detach(&image->file);
    return image;
}

/* Only a build id can tie another file to it. */
static bool find_part(struct search *search, enum elf_part part, struct elf_file *file)
{
    return search->build_id.size && search_open(search, part, file);
}

static bool add_symbols(struct image *image, const struct elf_file *file, unsigned type)
{
    return elf_file_symbols(file, type, &image->functions, &image->variables);
}

static void load_symbols(struct image *image, struct search *search)
{
    if (add_symbols(image, &image->file, SHT_SYMTAB) ||
        (find_part(search, ELF_SYMBOLS, &image->debug) &&
         add_symbols(image, &image->debug, SHT_SYMTAB)))
        return;
    image->flaw = FLAW_STRIPPED;
    add_symbols(image, &image->file, SHT_DYNSYM);
    elf_file_close(&image->debug);
    if (mini_debug_open(&image->file, &image->debug, &image->unpacked))
        add_symbols(image, &image->debug, SHT_SYMTAB);
    else if (elf_file_section(&image->file, ".gnu_debugdata"))
        image->flaw = FLAW_DAMAGED;
}

static void load_lines(struct image *image, struct search *search, size_t most_cost)
{
    struct elf_file other = {0};
    if (elf_file_has(&image->file, ELF_LINES))
        lines_load(&image->lines, &image->file, search, most_cost);
    else if (elf_file_has(&image->debug, ELF_LINES))
        lines_load(&image->lines, &image->debug, search, most_cost);
    else if (find_part(search, ELF_LINES, &other))
        lines_load(&image->lines, &other, search, most_cost);
    elf_file_close(&other);
}

struct image *image_create(const struct elf_file *file, struct search *search, size_t most_cost)
{
    struct image *image = create_bare(file);
    GElf_Word checksum = 0;
    search->build_id = file->build_id;
    search->link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
    load_symbols(image, search);
    struct elf_file again;
    if (elf_file_reopen(&again, file)) {
        plt_add_symbols(&again, &image->functions, &image->names);
        linkage_read(&image->linkage, &again, &image->names);
    }
    elf_file_close(&again);
    symtab_sort(&image->functions);
    go_module_read(&image->go, file, &image->layout, SIZE_MAX);
    /* Go's DWARF says no more than its pclntab, and takes far longer to read. */
    bool is_only_go = image->go.table.count && !elf_file_section(file, ".eh_frame");
    /* Those of an interpreter say nothing of the program, and would hold up the reading of it. */
    if (most_cost && !is_only_go && (most_cost == SIZE_MAX || !recognition_is_machinery(image)))
        load_lines(image, search, most_cost);
    if (!is_only_go)
        cfi_load(&image->cfi, file, &image->debug);
    elf_file_detach(&image->file);
    elf_file_detach(&image->debug);
    return image;
}

struct image *image_create_vdso(const struct search *search)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    /* The section headers come last. libelf wants memory that it may write. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    void *copy = memcpy(memory_zeroed(size, 1), header, size);
    struct elf_file file;
    if (!elf_file_wrap(&file, copy, size)) {
        free(copy);
        return NULL;
    }
    struct search own = *search;
    struct image *image = image_create(&file, &own, 0);
    image->memory = copy;
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    lines_free(&image->lines);
    pclntab_free(&image->go.table);
    spin_loops_free(&image->spin_loops);
    map_free(&image->described);
    cfi_free(&image->cfi);
    symtab_free(&image->functions);
    symtab_free(&image->variables);
    strpool_free(&image->names);
    linkage_free(&image->linkage);
    layout_free(&image->layout);
    elf_file_close(&image->debug);
    elf_file_close(&image->file);
    vec_free(&image->unpacked);
    free(image->memory);
    free(image);
}

void image_forget_names(struct image *image)
{
    image->build_id = NULL;
    map_free(&image->functions.labels);
    map_free(&image->variables.labels);
    map_free(&image->described);
}

/* A version may follow, after "@@". */
static bool is_spelt(const struct symbol *symbol, const char *name)
{
    const char *rest = after_prefix(symbol->name, name);
    return rest && (!*rest || after_prefix(rest, "@@"));
}

const struct symbol *image_symbol(const struct image *image, const char *name)
{
    const struct symtab *tables[] = {&image->variables, &image->functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        vec_each (symbol, &tables[i]->symbols)
            if (*symbol->name == *name && is_spelt(symbol, name))
                return symbol;
    return NULL;
}

static void name_function(struct image *image, uint64_t address, struct strpool *strings,
                          struct frame *frame)
{
    const struct symbol *symbol = symtab_find(&image->functions, address);
    if (!symbol) {
        frame->address = cfi_function_start(&image->cfi, address);
        symbol = symtab_find(&image->functions, frame->address);
        /* Only a symbol without a size takes that of the function. */
        if (symbol && symbol->size > 1)
            symbol = NULL;
    }
    if (symbol) {
        frame->symbol = symtab_label(&image->functions, symbol, strings);
        frame->address = symbol->start;
    } else if (image->flaw) {
        frame->flaw = image->flaw;
        if (!image->build_id)
            image->build_id = strpool_add_text(strings, build_id_text(&image->file.build_id).text);
        frame->build_id = image->build_id;
    }
}

static void list_frames(struct image *image, const char *path, uint64_t address,
                        struct strpool *strings, frame_list *frames)
{
    struct go_function go;
    if (pclntab_find(&image->go.table, address, &go)) {
        pclntab_describe(&image->go.table, &go, address, strings, frames);
        vec_each (frame, frames)
            frame->image = path;
        return;
    }
    struct frame function = {.image = path, .address = address};
    name_function(image, address, strings, &function);
    lines_find(&image->lines, address, frames, &function);
    vec_push(frames, function);
    enum flaw flaw = image->cfi.is_damaged ? FLAW_DAMAGED : image->lines.flaw;
    vec_each (frame, frames)
        frame->flaw = flaw ? flaw : frame->flaw;
}

const struct stack *image_describe(struct image *image, const char *path, uint64_t address,
                                   enum code_role role, struct strpool *strings)
{
    struct map_entry *known =
        map_put(&image->described, map_pair(map_pair((uintptr_t)path, address), role));
    if (known->pointer)
        return known->pointer;

    frame_list frames = {0};
    list_frames(image, path, address, strings, &frames);
    /* It tells a profile's functions of one name apart. A wait's callers do that for it. */
    struct frame *function = &frames.items[frames.count - 1];
    if (function->symbol && role == CODE_OF_WAIT)
        function->address = 0;
    frames.items[0].spins = role == CODE_THAT_SPINS;
    known->pointer = (void *)stack_intern(strings, frames.items, frames.count);
    vec_free(&frames);
    return known->pointer;
}

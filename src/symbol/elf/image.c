#include "symbol/elf/image.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/memory.h"
#include "base/util.h"

/* Frees `path`. */
static bool try_debug_file(struct image *image, char *path)
{
    if (elf_file_open(&image->debug, path) &&
        !(build_id_equal(&image->debug.build_id, &image->file.build_id) &&
          elf_file_symbols(&image->debug, SHT_SYMTAB, &image->functions, &image->variables)))
        elf_file_close(&image->debug);
    free(path);
    return image->debug.elf;
}

/* The places are GDB's. */
static bool find_debug_file(struct image *image, const char *path, const root_list *roots)
{
    if (!image->file.build_id.size)
        return false;
    struct build_id_text id = build_id_text(&image->file.build_id);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &checksum);
    int folder = (int)(basename(path) - path);
    vec_each (root, roots) {
        if (try_debug_file(image, memory_printf("%s/usr/lib/debug/.build-id/%.2s/%s.debug", *root,
                                                id.text, id.text + 2)))
            return true;
        if (link &&
            (try_debug_file(image, memory_printf("%s%.*s%s", *root, folder, path, link)) ||
             try_debug_file(image, memory_printf("%s%.*s.debug/%s", *root, folder, path, link)) ||
             try_debug_file(image,
                            memory_printf("%s/usr/lib/debug%.*s%s", *root, folder, path, link))))
            return true;
    }
    return false;
}

static struct image *create_bare(const struct elf_file *file)
{
    struct image *image = NEW(struct image);
    image->file = *file;
    GElf_Ehdr header;
    if (gelf_getehdr(file->elf, &header)) {
        image->machine = header.e_machine;
        image->entry = header.e_entry;
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            vec_push(&image->code, segment);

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
    elf_file_detach(&image->file);
    return image;
}

struct image *image_create(const struct elf_file *file, const char *path, const root_list *roots,
                           bool with_lines)
{
    struct image *image = create_bare(file);
    if (!elf_file_symbols(file, SHT_SYMTAB, &image->functions, &image->variables) &&
        !find_debug_file(image, path, roots)) {
        image->flaw = FLAW_STRIPPED;
        elf_file_symbols(file, SHT_DYNSYM, &image->functions, &image->variables);
    }
    cfi_load(&image->cfi, file, &image->debug);
    cfi_load_functions(&image->cfi, file);
    if (with_lines && !lines_load(&image->lines, file) &&
        (image->debug.elf || find_debug_file(image, path, roots)))
        lines_load(&image->lines, &image->debug);
    elf_file_detach(&image->file);
    elf_file_detach(&image->debug);
    return image;
}

struct image *image_create_vdso(const root_list *roots)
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
    struct image *image = image_create(&file, "", roots, false);
    image->memory = copy;
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    lines_free(&image->lines);
    cfi_free(&image->cfi);
    symtab_free(&image->functions);
    symtab_free(&image->variables);
    vec_free(&image->code);
    elf_file_close(&image->debug);
    elf_file_close(&image->file);
    free(image->memory);
    free(image);
}

bool image_bias(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
                uint64_t *bias)
{
    /* Two segments can share a page of the file, so take the one with most of the mapping. */
    int64_t most = 0;
    vec_each (segment, &image->code) {
        uint64_t from = offset > segment->p_offset ? offset : segment->p_offset;
        uint64_t mapping_end = offset + (end - start);
        uint64_t segment_end = segment->p_offset + segment->p_filesz;
        int64_t shared = (int64_t)((mapping_end < segment_end ? mapping_end : segment_end) - from);
        if (shared > most) {
            most = shared;
            *bias = start - offset + segment->p_offset - segment->p_vaddr;
        }
    }
    return most > 0;
}

void image_describe(struct image *image, uint64_t address, struct strpool *strings,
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

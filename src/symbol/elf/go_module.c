#include "symbol/elf/go_module.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1
#define VERSION_OFFSET 32
#define VERSION_IS_INLINE 2
#define MOST_HEADER_BYTES 256
/* The last tree's length is not told. */
#define MOST_TREE_BYTES (1 << 18)
#define TREES_CHECKED 16

/* The words of runtime.moduledata. Each slice has three. From WORD_TYPES on, Go 1.20 has two more
 * before them. */
enum {
    WORD_HEADER,
    WORD_SLICES,
    SLICES = 6,
    WORD_MAX_PC = 21,
    WORD_TEXT,
    WORD_BSS = 28,
    WORD_TYPES = 35,
    WORD_FUNCTION_DATA = 38,
    WORDS = 48
};

struct program {
    const struct elf_file *file;
    const struct layout *layout;
    uint64_t file_bytes;
    unsigned word_bytes;
};

/* How many bytes the file has for `address` and after it, and where. */
static uint64_t extent_at(const struct program *program, uint64_t address, uint64_t *offset)
{
    vec_each (segment, &program->layout->segments) {
        uint64_t inside = address - segment->p_vaddr;
        *offset = segment->p_offset + inside;
        if (inside < segment->p_filesz && *offset < program->file_bytes)
            return segment->p_filesz - inside < program->file_bytes - *offset
                       ? segment->p_filesz - inside
                       : program->file_bytes - *offset;
    }
    return 0;
}

/* As many of them as there are. */
static struct cursor read_at(const struct program *program, uint64_t address, uint8_t *out,
                             size_t size)
{
    uint64_t offset = 0, extent = extent_at(program, address, &offset);
    ssize_t done =
        extent ? pread(program->file->fd, out, extent < size ? (size_t)extent : size, (off_t)offset)
               : 0;
    return (struct cursor){out, (size_t)max64(0, done)};
}

static void read_version(struct go_module *module, const struct program *program,
                         const GElf_Shdr *section)
{
    uint8_t buffer[VERSION_OFFSET + 128];
    struct cursor info = read_at(program, section->sh_addr, buffer, sizeof(buffer));
    if (!cursor_take(&info, VERSION_OFFSET) || !(buffer[15] & VERSION_IS_INLINE))
        return;
    uint64_t length = cursor_varint(&info);
    const char *text = (const char *)cursor_take(&info, length);
    if (!text || length < 2 || memcmp(text, "go", 2) != 0)
        return;
    for (size_t i = 0; i + 2 < length && i + 1 < sizeof(module->version) && text[i + 2] > ' ' &&
                       text[i + 2] <= '~';
         i++)
        module->version[i] = text[i + 2];
}

/* Some linkers leave a position-independent program's pointers to its relocations alone. */
static void relocate(const struct program *program, uint64_t start, uint8_t *data, size_t size)
{
    struct elf_file file;
    GElf_Shdr header;
    GElf_Rela entry;
    if (!elf_file_reopen(&file, program->file))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file.elf, section));) {
        bool is_dynamic = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
                          header.sh_flags & SHF_ALLOC;
        Elf_Data *entries = is_dynamic ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
            uint64_t at = entry.r_offset - start, value = htole64((uint64_t)entry.r_addend);
            if (!GELF_R_SYM(entry.r_info) && at < size && size - at >= program->word_bytes)
                memcpy(data + at, &value, program->word_bytes);
        }
    }
    elf_file_close(&file);
}

static uint64_t slice_bytes(const uint64_t *words, size_t slice)
{
    static const uint8_t item_bytes[SLICES] = {1, 4, 1, 1, 1, 8};
    return (uint32_t)words[WORD_SLICES + 3 * slice + 1] * (uint64_t)item_bytes[slice];
}

/* It starts with the address of the table's header, and the slices of the parts that follow. */
static bool is_moduledata(const struct program *program, const uint64_t *words,
                          struct pclntab *table)
{
    for (const uint64_t *slice = words + WORD_SLICES;
         slice < words + WORD_SLICES + 3 * (size_t)SLICES; slice += 3)
        if (slice[0] <= words[WORD_HEADER] || !slice[1] || slice[1] != slice[2])
            return false;
    uint8_t buffer[8];
    struct cursor header = read_at(program, words[WORD_HEADER], buffer, sizeof(buffer));
    uint64_t magic = cursor_fixed(&header, 6);
    table->has_start_line = magic == MAGIC_OF_1_20;
    table->quantum = (uint8_t)cursor_fixed(&header, 1);
    return (magic == MAGIC_OF_1_18 || magic == MAGIC_OF_1_20) && table->quantum &&
           cursor_fixed(&header, 1) == program->word_bytes;
}

static bool search(const struct program *program, struct cursor data, uint64_t *words,
                   struct pclntab *table)
{
    for (; data.left >= 2 * (size_t)program->word_bytes; cursor_take(&data, program->word_bytes)) {
        struct cursor rest = data;
        for (size_t i = 0; i < WORD_SLICES + 1; i++)
            words[i] = cursor_fixed(&rest, program->word_bytes);
        if (words[WORD_SLICES] - words[WORD_HEADER] - 1 >= MOST_HEADER_BYTES)
            continue;
        for (size_t i = WORD_SLICES + 1; i < WORDS; i++)
            words[i] = cursor_fixed(&rest, program->word_bytes);
        if (is_moduledata(program, words, table))
            return true;
    }
    return false;
}

/* It has a section of its own as of Go 1.26. */
static bool find_moduledata(const struct program *program, uint64_t *words, struct pclntab *table)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(program->file, ".go.module");
    section = section ? section : elf_file_section(program->file, ".noptrdata");
    if (!section || !gelf_getshdr(section, &header) || header.sh_size > program->file_bytes)
        return false;
    AUTO_FREE uint8_t *copy = memory_zeroed((size_t)header.sh_size + 1, 1);
    struct cursor data = read_at(program, header.sh_addr, copy, (size_t)header.sh_size);
    if (search(program, data, words, table))
        return true;
    relocate(program, header.sh_addr, copy, data.left);
    return search(program, data, words, table);
}

static bool read_tables(struct go_module *module, const struct program *program,
                        const uint64_t *words, size_t most_bytes)
{
    struct pclntab *table = &module->table;
    struct cursor *parts[SLICES] = {&table->names, &table->units,   &table->files,
                                    &table->runs,  &table->records, &table->index};
    uint64_t size = 0, offset = 0;
    for (size_t i = 0; i < SLICES; i++) {
        uint64_t end =
            (uint32_t)(words[WORD_SLICES + 3 * i] - words[WORD_HEADER]) + slice_bytes(words, i);
        size = end > size ? end : size;
    }
    if (size > extent_at(program, words[WORD_HEADER], &offset) || size > most_bytes)
        return false;
    module->table_bytes = (size_t)size;
    table->memory = memory_resize(NULL, (size_t)size, 1);
    if (read_at(program, words[WORD_HEADER], table->memory, (size_t)size).left != size)
        return false;
    for (size_t i = 0; i < SLICES; i++)
        *parts[i] = (struct cursor){table->memory +
                                        (uint32_t)(words[WORD_SLICES + 3 * i] - words[WORD_HEADER]),
                                    (size_t)slice_bytes(words, i)};
    table->text = words[WORD_TEXT];
    table->count = (size_t)max64(1, (int64_t)table->index.left / 8) - 1;
    /* Not so where the linker has split a vast program's code, and entries are no addresses. */
    struct go_function last;
    if (table->count)
        pclntab_function(table, table->count - 1, &last);
    return table->count && last.end == words[WORD_MAX_PC];
}

static bool has_trees_at(const struct program *program, const struct pclntab *table, uint64_t base)
{
    struct go_function function;
    uint8_t call[PCLNTAB_MOST_CALL_BYTES];
    for (size_t i = 0, checked = 0; i < table->count && checked < TREES_CHECKED; i++) {
        if (!pclntab_function(table, i, &function) || function.tree == PCLNTAB_NO_TREE)
            continue;
        if (!pclntab_is_tree(table, &function,
                             read_at(program, base + function.tree, call, sizeof(call))))
            return false;
        checked++;
    }
    return true;
}

/* Releases move the word that the trees count from, and renumber the kinds of function. That of
 * wrappers is always the last. */
static void read_trees(struct go_module *module, const struct program *program,
                       const uint64_t *words, size_t most_bytes)
{
    struct pclntab *table = &module->table;
    struct go_function function;
    uint32_t first = PCLNTAB_NO_TREE, last = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (!pclntab_function(table, i, &function))
            continue;
        table->wrapper_id = function.id > table->wrapper_id ? function.id : table->wrapper_id;
        first = function.tree < first ? function.tree : first;
        last = function.tree != PCLNTAB_NO_TREE && function.tree > last ? function.tree : last;
    }
    size_t word = WORD_FUNCTION_DATA;
    while (word < WORDS && !has_trees_at(program, table, words[word]))
        word++;
    uint64_t offset = 0;
    int64_t size = word < WORDS && first <= last
                       ? min64((int64_t)(last - first) + MOST_TREE_BYTES,
                               (int64_t)extent_at(program, words[word] + first, &offset))
                       : 0;
    if (!size || (uint64_t)size > most_bytes - module->table_bytes)
        return;
    vec_reserve(&table->trees, (size_t)size);
    table->trees.count =
        read_at(program, words[word] + first, table->trees.items, (size_t)size).left;
    table->trees_offset = first;
    module->table_bytes += (size_t)size;
}

void go_module_read(struct go_module *module, const struct elf_file *file,
                    const struct layout *layout, size_t most_bytes)
{
    GElf_Shdr header;
    struct stat status;
    Elf_Scn *info = elf_file_section(file, ".go.buildinfo");
    if (!info || !gelf_getshdr(info, &header) || fstat(file->fd, &status) != 0)
        return;
    struct program program = {file, layout, (uint64_t)min64(status.st_size, INT32_MAX),
                              gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4};
    uint64_t words[WORDS] = {0};
    module->is_go = true;
    read_version(module, &program, &header);
    if (!find_moduledata(&program, words, &module->table) ||
        !read_tables(module, &program, words, most_bytes)) {
        pclntab_free(&module->table);
        module->table_bytes = 0;
        return;
    }
    read_trees(module, &program, words, most_bytes);
    const uint64_t *types = words + WORD_TYPES + (module->table.has_start_line ? 2 : 0);
    module->bss = (struct address_range){words[WORD_BSS], words[WORD_BSS + 1]};
    module->types = (struct address_range){types[0], types[1]};
}

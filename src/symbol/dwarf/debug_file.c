#include "symbol/dwarf/debug_file.h"

#include <limits.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/util.h"

/* Inflating a byte takes several times as long as reading one. */
#define INFLATING_COST 4
/* The old .zdebug sections are taken to be this many times their size. */
#define USUAL_RATIO 4

/* What follows "debug_" in the section's name, or NULL. */
static const char *topic_of(const char *name)
{
    const char *topic = after_prefix(name, ".debug_");
    return topic ? topic : after_prefix(name, ".zdebug_");
}

static bool is_needed(const char *topic)
{
    static const char *const needed[] = {"info",        "abbrev", "line",   "line_str", "str",
                                         "str_offsets", "addr",   "ranges", "rnglists"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strcmp(topic, needed[i]) == 0)
            return true;
    return false;
}

/* gelf_getchdr() would read the whole section. */
static uint64_t inflated_size(const struct elf_file *file, const GElf_Shdr *header)
{
    uint8_t start[sizeof(Elf64_Chdr)] = {0};
    bool is_big = elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2MSB;
    size_t word = gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4;
    if (pread(file->fd, start, sizeof(start), (off_t)header->sh_offset) < 0)
        return 0;
    return load_fixed(start + word, word, is_big);
}

static double cost_of(const struct elf_file *file, const GElf_Shdr *header, const char *name)
{
    if (header->sh_flags & SHF_COMPRESSED)
        return (double)header->sh_size + INFLATING_COST * (double)inflated_size(file, header);
    return (double)header->sh_size * (name[1] == 'z' ? 1 + INFLATING_COST * USUAL_RATIO : 1);
}

/* libdw reads and inflates every section that it knows, and opens whatever the link to an alternate
 * file names. So the others are marked as empty in our copy of the headers. */
static double choose_sections(const struct elf_file *file)
{
    double cost = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_file_section_name(file, &header), *topic = topic_of(name);
        if (topic && is_needed(topic)) {
            cost += cost_of(file, &header, name);
        } else if (strstr(name, "debug") || strcmp(name, ".gdb_index") == 0) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return cost;
}

static const Elf_Data *data_of(const struct elf_file *file, const char *topic)
{
    AUTO_FREE char *plain = memory_printf(".debug_%s", topic);
    AUTO_FREE char *packed = memory_printf(".zdebug_%s", topic);
    Elf_Scn *section = elf_file_section(file, plain);
    const Elf_Data *data = elf_getdata(section ? section : elf_file_section(file, packed), NULL);
    return data && data->d_buf && data->d_size ? data : NULL;
}

/* libdw would read on past the end of the section. */
static bool has_unended_text(const struct elf_file *file, const char *topic)
{
    const Elf_Data *data = data_of(file, topic);
    return data && ((const char *)data->d_buf)[data->d_size - 1];
}

static Dwarf *begin(struct elf_file *file)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    elf_file_detach(file);
    if (!has_unended_text(file, "str") && !has_unended_text(file, "line_str"))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

/* The link holds a path, which may be relative to the file itself, and then a build id. */
static void find_alternate(struct debug_file *debug, const struct search *search)
{
    const Elf_Data *link = elf_getdata(elf_file_section(&debug->file, ".gnu_debugaltlink"), NULL);
    const char *name = link ? link->d_buf : NULL;
    size_t length = name ? strnlen(name, link->d_size) + 1 : 0;
    if (!name || length >= link->d_size)
        return;
    AUTO_FREE char *descriptor = memory_printf("/proc/self/fd/%d", debug->file.fd);
    char own[PATH_MAX] = "";
    if (name[0] != '/' && readlink(descriptor, own, sizeof(own) - 1) < 0)
        own[0] = '\0';
    AUTO_FREE char *path = memory_printf("%.*s%s", (int)(basename(own) - own), own, name);
    struct search alternate = {search->stores, &(struct mapping){.path = path},
                               build_id_from((const void *)(name + length), link->d_size - length),
                               search->roots};
    search_open(&alternate, ELF_LINES, &debug->alternate_file);
}

static enum flaw read_sections(struct debug_file *debug, const struct search *search,
                               size_t most_cost)
{
    find_alternate(debug, search);
    double cost = choose_sections(&debug->file) + choose_sections(&debug->alternate_file);
    if (cost > (double)most_cost)
        return FLAW_LARGE;
    debug->cost = (size_t)cost;
    debug->dwarf = begin(&debug->file);
    const Elf_Data *entries = data_of(&debug->file, "info");
    if (!debug->dwarf || !entries)
        return FLAW_DAMAGED;
    debug->entry_bytes = entries->d_size;
    if (debug->alternate_file.elf && !(debug->alternate = begin(&debug->alternate_file)))
        return FLAW_DAMAGED;
    if (debug->alternate)
        dwarf_setalt(debug->dwarf, debug->alternate);
    return FLAW_NONE;
}

enum flaw debug_file_open(struct debug_file *debug, const struct elf_file *file,
                          const struct search *search, size_t most_cost)
{
    if (!elf_file_reopen(&debug->file, file))
        return FLAW_NONE;
    enum flaw flaw = read_sections(debug, search, most_cost);
    if (flaw)
        debug_file_close(debug);
    return flaw;
}

void debug_file_close(struct debug_file *debug)
{
    dwarf_end(debug->dwarf);
    dwarf_end(debug->alternate);
    elf_file_close(&debug->file);
    elf_file_close(&debug->alternate_file);
    *debug = (struct debug_file){0};
}

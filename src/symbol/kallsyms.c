#include "symbol/kallsyms.h"

#include <limits.h>

#include "base/util.h"

#define SMALLEST_PAGE 4096
/* Left alone, stdio reads /proc a kilobyte at a time. */
#define READ_BYTES 16384
/* A longer way to a module's next symbol is a gap, where other code may have been loaded since. */
#define MOST_MODULE_FUNCTION_BYTES (64 << 10)

struct line {
    uint64_t address;
    uint32_t name; /* an offset in the names */
    char type;
    bool is_function;
};

typedef VEC(struct line) line_list;

const char *kallsyms_module(const char *name)
{
    return name + strlen(name) + 1;
}

static bool is_code(char type)
{
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* Labels that mark a place, and would pass for the function or the gap that follows it. */
static bool is_marker(const char *name)
{
    if (name[0] != '_')
        return name[0] == '$';
    if (after_prefix(name, "__pfx_"))
        return true;
    if (!strchr(name, 'x')) /* which is rare, and far quicker to look for */
        return false;
    return strstr(name, "_text_start") || strstr(name, "_text_end") || strcmp(name, "_text") == 0 ||
           strcmp(name, "_stext") == 0 || strcmp(name, "_etext") == 0 ||
           strcmp(name, "_sinittext") == 0 || strcmp(name, "_einittext") == 0 ||
           strcmp(name, "__pi__text") == 0 || strcmp(name, "__pi__etext") == 0;
}

static void put_word(bytes *names, const char *word, size_t length)
{
    bytes_put(names, word, length);
    vec_push(names, 0);
}

/* strtoull() and strcspn() would be a tenth of the time of a profile. */
static uint64_t take_hex(char **text)
{
    static const uint8_t values_plus_1[UCHAR_MAX + 1] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    uint64_t number = 0;
    char *at = *text;
    for (; values_plus_1[(uint8_t)*at]; at++)
        number = number << 4 | (values_plus_1[(uint8_t)*at] - 1U);
    *text = at;
    return number;
}

/* "ffffffffc0a01000 t name\t[module]" */
static void add_line(char *text, const char *anchor, bytes *names, line_list *lines)
{
    uint64_t address = take_hex(&text);
    if (!address || text[0] != ' ' || !text[1] || text[2] != ' ' || names->count > UINT32_MAX)
        return;
    char *name = text + 3;
    size_t length = 0;
    while ((uint8_t)name[length] > ' ')
        length++;
    bool has_module = name[length] == ' ' || name[length] == '\t';
    const char *module = name + length + (has_module ? strspn(name + length, " \t") : 0);
    size_t module_length = has_module ? strcspn(module, "\r\n") : 0;
    name[length] = '\0';
    /* Half the lines only tell where the function before them ends, and so need no name. */
    bool is_function = is_code(text[1]) && !is_marker(name);
    bool is_named = is_function || (anchor && strcmp(name, anchor) == 0);
    vec_push(lines, (struct line){address, is_named || module_length ? (uint32_t)names->count : 0,
                                  text[1], is_function});
    if (!is_named && !module_length)
        return;
    put_word(names, name, is_named ? length : 0);
    put_word(names, module, module_length);
}

static int by_address(const void *a, const void *b)
{
    const struct line *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

/* Only the lines of modules can be out of order. */
static void sort_lines(line_list *lines)
{
    for (size_t i = 1; i < lines->count; i++) {
        if (lines->items[i].address < lines->items[i - 1].address) {
            vec_sort(lines, by_address);
            return;
        }
    }
}

/* `next` is the first line with a higher address, or NULL. */
static uint64_t size_of(const struct line *line, const struct line *next, const char *names)
{
    const char *module = kallsyms_module(names + line->name);
    uint64_t room = next ? next->address - line->address : UINT64_MAX;
    uint64_t rest_of_page = SMALLEST_PAGE - line->address % SMALLEST_PAGE;
    bool adjoins =
        next && strcmp(module, kallsyms_module(names + next->name)) == 0 &&
        (*module ? is_code(next->type) && room <= MOST_MODULE_FUNCTION_BYTES : room <= UINT32_MAX);
    return adjoins || room < rest_of_page ? room : rest_of_page;
}

static void add_functions(const line_list *lines, const char *names, bool with_modules,
                          struct symtab *functions)
{
    size_t next = 0;
    vec_each (line, lines) {
        while (next < lines->count && lines->items[next].address <= line->address)
            next++;
        const char *name = names + line->name, *module = kallsyms_module(name);
        /* BPF programs and trampolines come and go, and others take their place. */
        if (!*name || !line->is_function || (*module && !with_modules) ||
            strcmp(module, "[bpf]") == 0 || after_prefix(module, "[__builtin__"))
            continue;
        uint64_t size = size_of(line, next < lines->count ? &lines->items[next] : NULL, names);
        symtab_add(functions, (struct symbol){line->address, name, (uint32_t)size,
                                              symtab_rank(name, line->type == 'T')});
    }
}

uint64_t kallsyms_read(const char *path, const struct kernel_identity *identity, bytes *names,
                       struct symtab *functions)
{
    char text[1024], buffer[READ_BYTES];
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (file)
        setvbuf(file, buffer, _IOFBF, sizeof(buffer));
    line_list lines = {0};
    if (!names->count)
        bytes_put(names, "\0", 2); /* no name, in no module */
    while (file && fgets(text, sizeof(text), file))
        add_line(text, identity->anchor, names, &lines);
    sort_lines(&lines);

    uint64_t shift = 0;
    vec_each (line, &lines) {
        if (identity->anchor &&
            strcmp((const char *)names->items + line->name, identity->anchor) == 0) {
            shift = identity->anchor_address - line->address;
            break;
        }
    }
    /* A kernel that has moved is of another boot, and its modules have moved differently. */
    add_functions(&lines, (const char *)names->items, shift == 0, functions);
    vec_free(&lines);
    return shift;
}

#include "formats/ftrace/text_frame.h"

#include "base/memory.h"
#include "base/util.h"
#include "tracepoint/scan.h"

bool text_is_plain_frame(struct text line)
{
    const char *text = line.start;
    return text[0] == '\t' && line.length > ADDRESS_COLUMNS &&
           ends_word(text[ADDRESS_COLUMNS + 1]) && text[ADDRESS_COLUMNS] != ' ' &&
           skip_hex(skip_spaces(text)) == text + ADDRESS_COLUMNS + 1;
}

bool text_is_perf_frame(struct text line)
{
    const char *address = skip_spaces(line.start);
    const char *end = skip_hex(address);
    return end > address && is_blank(*end) && has_suffix(line, ")") &&
           (strstr(end, " (/") || strstr(end, " ([") || has_suffix(line, INLINED));
}

bool text_is_source_line(struct text line)
{
    const char *text = expect(line.start, "  ");
    return text && !is_blank(*text) && strpbrk(text, ":[") && !strstr(text, "+0x") &&
           strchr("0123456789?])", line.start[line.length - 1]);
}

bool text_is_ftrace_frame(const char *line)
{
    return expect(skip_spaces(line), "=> ") != NULL;
}

static const char *intern(struct strpool *strings, struct text text)
{
    return text.length && !text_is(text, "[unknown]")
               ? strpool_add(strings, text.start, text.length)
               : NULL;
}

static const char *find_in(struct text text, const char *needle)
{
    return memmem(text.start, text.length, needle, strlen(needle));
}

static struct text without_offset(struct text text)
{
    const char *plus = memrchr(text.start, '+', text.length);
    const char *digits = expect(plus, "+0x");
    return digits && skip_hex(digits) == text.start + text.length ? between(text.start, plus)
                                                                  : text;
}

/* A symbol and a path may both have spaces and parentheses. Returns the space before the image. */
static const char *find_image(struct text text)
{
    const char *end = text.start + text.length;
    for (const char *at = text.start; (at = find_in(between(at, end), "+0x")); at++)
        if (expect(skip_hex(at + 3), " ("))
            return skip_hex(at + 3);
    const char *image = find_in(text, " (/");
    image = image ? image : find_in(text, " ([");
    return image ? image : has_suffix(text, INLINED) ? end - strlen(INLINED) : end;
}

/* What is in the parentheses at `open`. More columns may follow them. */
static struct text image_at(const char *open, const char *end)
{
    const char *close = NULL;
    int depth = 0;
    for (const char *at = open; at < end && (depth > 0 || !close); at++) {
        depth += (*at == '(') - (*at == ')');
        close = *at == ')' && ends_word(at[1]) ? at : close;
    }
    struct text image = without_offset(between(open + 1, close ? close : end));
    image.length -= has_suffix(image, " (deleted)") ? strlen(" (deleted)") : 0;
    return image;
}

static const char *module_of(const char *path, struct strpool *strings)
{
    const char *name = basename(path);
    const char *end = strstr(name, ".ko");
    if (!end || (end[3] && end[3] != '.'))
        return NULL;
    AUTO_FREE char *module = memory_printf("[%.*s]", (int)(end - name), name);
    for (char *dash = module; (dash = strchr(dash, '-'));)
        *dash = '_';
    return strpool_add_text(strings, module);
}

/* By the names that the symbols of a perf.data file have. */
static void name_image(struct frame *frame, struct strpool *strings)
{
    const char *image = frame->image ? frame->image : "";
    const char *module = module_of(image, strings);
    bool is_vmlinux = expect(image, "[kernel.kallsyms]") || expect(basename(image), "vmlinux");
    bool in_kernel = is_vmlinux || module || (frame->address >> 63 && !expect(image, "[vsyscall]"));
    bool is_jit = expect(image, "//anon") || (expect(image, "/tmp/perf-") && strstr(image, ".map"));
    frame->kind = in_kernel ? FRAME_KERNEL : is_jit ? FRAME_JIT : FRAME_NATIVE;
    if (module)
        frame->image = module;
    else if (is_vmlinux || (in_kernel && !expect(image, "[")))
        frame->image = KERNEL_IMAGE;
    else if (is_jit)
        frame->image = "[jit]";
}

struct frame text_perf_frame(struct text text, struct strpool *strings)
{
    const char *end = text.start + text.length;
    const char *address = skip_spaces(text.start);
    const char *rest = skip_hex(address);
    const char *image = find_image(between(rest, end));
    struct text symbol =
        without_offset(between(skip_spaces(rest) < image ? skip_spaces(rest) : image, image));
    const char *version = memchr(symbol.start, '@', symbol.length);
    if (expect(version, "@@") || expect(version, "@GLIBC"))
        symbol = between(symbol.start, version);

    struct frame frame = {.symbol = intern(strings, symbol),
                          .address = strtoull(address, NULL, 16)};
    if (image < end && !expect(image, INLINED))
        frame.image = intern(strings, image_at(image + 1, end));
    name_image(&frame, strings);
    frame.flaw = frame.symbol || !frame.image ? FLAW_NONE : FLAW_UNPRINTED;
    return frame;
}

/* A data address with its own symbol, a weight and others may come first, and a physical address
 * after. All are padded numbers, so it is the last one that has names, or else just the last. */
struct text text_find_perf_frame(const char *fields)
{
    struct text found = {fields, 0};
    bool has_names = false;
    const char *start = NULL;
    for (const char *at = fields;;) {
        const char *word = skip_spaces(at);
        const char *end = skip_hex(word);
        bool is_address =
            end > word && ends_word(*end) && (at == fields || end - at > ADDRESS_COLUMNS);
        if (start && (is_address || !*word)) {
            struct text part = between(start, at);
            bool is_named = find_in(part, "+0x") || find_in(part, " (");
            found = is_named || !has_names ? part : found;
            has_names |= is_named;
        }
        if (!*word)
            return found;
        start = is_address ? word : start;
        at = word + strcspn(word, " \t");
    }
}

/* The kernel prints `function+0x1/0x20 [module] <address>` or `path[+0x12] <address>`, and
 * trace-cmd `function (address)`. */
struct frame text_ftrace_frame(const char *line, bool in_kernel, struct strpool *strings)
{
    const char *name = skip_spaces(expect(skip_spaces(line), "=>"));
    const char *offset = in_kernel ? NULL : strstr(name, "[+0x");
    const char *address = strpbrk(name, "<(");
    struct frame frame = {in_kernel ? FRAME_KERNEL : FRAME_NATIVE,
                          .image = in_kernel ? KERNEL_IMAGE : NULL};
    if (offset) {
        frame.image = intern(strings, between(name, offset));
        frame.address = strtoull(offset + 2, NULL, 16);
    } else if (is_digit(*name) || address == name) {
        frame.address = strtoull(name + (address == name), NULL, 16);
        frame.address =
            frame.address == UINT64_MAX || frame.address == UINT32_MAX ? 0 : frame.address;
    } else if (!expect(name, "??")) {
        const char *module = strstr(name, " [");
        frame.symbol =
            intern(strings, between(name, name + strcspn(name, *name == '[' ? "+<" : "+ ")));
        if (module)
            frame.image = intern(strings, between(module + 1, skip_word(module + 1)));
    }
    return frame;
}

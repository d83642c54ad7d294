#include "symbol/runtimes/target.h"

#include <utf8proc.h>

#include "base/util.h"

#define PAGE_BYTES 4096

bool target_read(struct target *target, uint64_t address, void *out, size_t size)
{
    if (address >= PAGE_BYTES && --target->reads_left >= 0 &&
        target->read(target, address, out, size))
        return true;
    memset(out, 0, size);
    return false;
}

uint64_t target_number(struct target *target, uint64_t address, size_t size)
{
    uint64_t number = 0;
    if (size <= sizeof(number))
        target_read(target, address, &number, size);
    return number;
}

/* It may end just before a page that is not mapped. */
bool target_text(struct target *target, uint64_t address, char *out, size_t size)
{
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = (size_t)min64((int64_t)(size - done), PAGE_BYTES - (address + done) % PAGE_BYTES);
        if (!target_read(target, address + done, out + done, part))
            break;
        if (memchr(out + done, 0, part))
            return true;
    }
    *out = 0;
    return false;
}

static int32_t take_character(struct cursor *text, size_t width)
{
    int32_t code = -1;
    if (!width) {
        utf8proc_ssize_t length = utf8proc_iterate(text->at, (utf8proc_ssize_t)text->left, &code);
        cursor_take(text, (uint64_t)max64(1, length));
        return code;
    }
    code = (int32_t)cursor_fixed(text, width);
    if (width != 2 || code >> 10 != 0xd800 >> 10)
        return code;
    int32_t low = (int32_t)cursor_fixed(text, width);
    return low >> 10 == 0xdc00 >> 10 ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : -1;
}

const char *target_name(struct target *target, uint64_t address, size_t count, size_t width)
{
    uint8_t raw[4 * TARGET_NAME_BYTES], name[4 * TARGET_NAME_BYTES];
    size_t length = 0;
    struct cursor text = {raw, count * (width ? width : 1)};
    if (!count || count >= TARGET_NAME_BYTES || width > 4 ||
        !target_read(target, address, raw, text.left))
        return NULL;
    while (text.left) {
        int32_t code = take_character(&text, width);
        if (!utf8proc_codepoint_valid(code) || utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            return NULL;
        length += (size_t)utf8proc_encode_char(code, name + length);
    }
    return strpool_add(target->strings, (const char *)name, length);
}

uint64_t target_symbol(const struct target *target, const char *name)
{
    const struct symbol *symbol = image_symbol(target->image, name);
    return symbol ? symbol->start + target->bias : 0;
}

uint64_t target_c_symbol(const struct target *target, const char *name)
{
    vec_each (region, &target->process->regions) {
        const char *path = region->origin->mapping.path;
        struct image *image = path && image_is_runtime(path)
                                  ? image_cache_image(target->image_cache, target->process, region)
                                  : NULL;
        const struct symbol *symbol = image ? image_symbol(image, name) : NULL;
        if (symbol)
            return symbol->start + region->origin->bias;
    }
    return target_symbol(target, name);
}

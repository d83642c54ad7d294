#include "render/escape.h"

#include <stdbool.h>
#include <string.h>
#include <utf8proc.h>

struct character {
    size_t bytes;
    int32_t code; /* U+FFFD for a byte that starts no character */
    int width;    /* negative unless it is printable */
};

/* Terminals differ from utf8proc in two ways: a spacing mark has a column, and the vowel and last
 * consonant of a Hangul syllable share those of its first. */
static int width_of(int32_t code)
{
    const utf8proc_property_t *property = utf8proc_get_property(code);
    switch (property->category) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
    case UTF8PROC_CATEGORY_CN:
        return -1;
    case UTF8PROC_CATEGORY_MC:
        return 1;
    default:
        if (property->boundclass == UTF8PROC_BOUNDCLASS_V ||
            property->boundclass == UTF8PROC_BOUNDCLASS_T)
            return 0;
        return utf8proc_charwidth(code);
    }
}

/* A surrogate is not valid UTF-8. */
static struct character next_character(const char *text, size_t length)
{
    int32_t code = 0;
    utf8proc_ssize_t bytes =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)length, &code);
    if (bytes <= 0)
        return (struct character){1, 0xfffd, -1};
    return (struct character){(size_t)bytes, code, width_of(code)};
}

/* Writes the start of `text` that no form escapes, which is all of nearly every name. */
static size_t put_plain(FILE *out, const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && text[at] >= ' ' && text[at] <= '~' && text[at] != '"' && text[at] != '\\')
        at++;
    if (out)
        fwrite_unlocked(text, 1, at, out);
    return at;
}

static int put_printable(FILE *out, const char *text, size_t length, char doubled)
{
    size_t at = put_plain(out, text, length);
    int width = (int)at;
    while (at < length) {
        struct character character = next_character(text + at, length - at);
        width += character.width >= 0 ? character.width : 4 * (int)character.bytes;
        for (size_t end = at + character.bytes; at < end; at++) {
            if (out && character.width < 0)
                fprintf(out, "\\x%02x", (unsigned char)text[at]);
            else if (out && text[at] == doubled)
                fprintf(out, "%c%c", doubled, doubled);
            else if (out)
                fputc(text[at], out);
        }
    }
    return width;
}

int escape_terminal(FILE *out, const char *text, size_t length)
{
    return put_printable(out, text, length, '\0');
}

int escape_terminal_text(FILE *out, const char *text)
{
    return escape_terminal(out, text, strlen(text));
}

size_t escape_fit(const char *escaped, size_t length, int room, int *width)
{
    size_t at = 0;
    for (*width = 0; at < length;) {
        struct character character = next_character(escaped + at, length - at);
        if (*width + character.width > room)
            break;
        *width += character.width;
        at += character.bytes;
    }
    return at;
}

/* Past U+FFFF, JSON has only UTF-16's pairs. */
static void put_json_code(FILE *out, unsigned code)
{
    if (code > 0xffff)
        fprintf(out, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10), 0xdc00 + (code & 0x3ff));
    else
        fprintf(out, "\\u%04x", code);
}

void escape_json(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    putc_unlocked('"', out);
    text += put_plain(out, text, strlen(text));
    for (size_t length = strlen(text); length;) {
        struct character character = next_character(text, length);
        if (character.code == '"' || character.code == '\\')
            fprintf(out, "\\%c", (char)character.code);
        else if (character.width < 0)
            put_json_code(out, (unsigned)character.code);
        else
            fwrite(text, 1, character.bytes, out);
        text += character.bytes;
        length -= character.bytes;
    }
    putc_unlocked('"', out);
}

void escape_csv(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, "\",; ") ? "\"" : "";
    char first = text[strspn(text, " ")];
    fputs_unlocked(quote, out);
    if (first && strchr("=+-@", first))
        fputc('\'', out);
    put_printable(out, text, strlen(text), '"');
    fputs_unlocked(quote, out);
}

void escape_label(FILE *out, const char *text)
{
    for (size_t length = strlen(text); length;) {
        struct character character = next_character(text, length);
        bool is_coded = character.width < 0 || *text == '%';
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        for (size_t i = 0; i < character.bytes; i++) {
            if (is_coded)
                fprintf(out, "%%%02X", (unsigned char)text[i]);
            else
                fputc(text[i], out);
        }
        text += character.bytes;
        length -= character.bytes;
    }
}

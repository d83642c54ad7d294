#include "render/escape.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

struct character {
    size_t bytes;
    wchar_t code; /* U+FFFD for a byte that starts no character */
    int width;    /* negative unless it is printable */
};

/* Its bytes, or 0 if it is not valid UTF-8. mbrtowc() would need locale files, which the machine
 * under a static binary may lack; this conversion is built into glibc. wcwidth() then calls all but
 * ASCII unprintable, which is safe. */
static size_t decode(const unsigned char *text, size_t length, wchar_t *code)
{
    static iconv_t converter;
    int earlier = errno; /* the cause of a failed write, which is told once all is written */
    if (!converter)
        converter = iconv_open("WCHAR_T", "UTF-8");
    char *in = (char *)text, *out = (char *)code;
    size_t room = sizeof(*code);
    iconv(converter, &in, &length, &out, &room);
    errno = earlier;
    return room || !*code || *code > 0x10ffff ? 0 : (size_t)(in - (const char *)text);
}

static struct character next_character(const char *text, size_t length)
{
    wchar_t code = 0;
    size_t bytes = decode((const unsigned char *)text, length, &code);
    if (bytes == 0)
        return (struct character){1, 0xfffd, -1};
    return (struct character){bytes, code, wcwidth(code)};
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
        else if (character.width < 0 && character.code <= 0xffff)
            fprintf(out, "\\u%04x", (unsigned)character.code);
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
        wchar_t code = 0;
        size_t bytes = decode((const unsigned char *)text, length, &code);
        if (!bytes || code < ' ' || code == 0x7f || code == '%')
            fprintf(out, "%%%02X", (unsigned char)*text);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *text);
        else
            fwrite(text, 1, bytes, out);
        text += bytes ? bytes : 1;
        length -= bytes ? bytes : 1;
    }
}

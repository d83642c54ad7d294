#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *checked(void *pointer)
{
    if (!pointer) {
        fputs("cpuwhy: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

void *memory_aligned(size_t size)
{
    return checked(aligned_alloc(size, size));
}

char *memory_vprintf(const char *format, va_list args)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *memory_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = memory_vprintf(format, args);
    va_end(args);
    return text;
}

void memory_append(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *tail = memory_vprintf(format, args);
    va_end(args);
    char *joined = memory_printf("%s%s", *text ? *text : "", tail);
    free(*text);
    free(tail);
    *text = joined;
}

/* Allocation that does not fail: out of memory, the process says so and aborts. Sizes that come
 * from a file are checked against a limit before they reach these functions. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
/* At a multiple of `size`, which is a power of two. */
void *memory_aligned(size_t size) __attribute__((returns_nonnull, malloc));
char *memory_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

char *memory_vprintf(const char *format, va_list args)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Adds formatted text to the end of `*text`, which may be NULL. */
void memory_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

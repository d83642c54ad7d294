#include "render/field.h"

int field_number(FILE *out, int64_t value, int decimals, int width)
{
    char text[32];
    char *end = text + sizeof(text);
    char *start = end;
    if (value != NO_VALUE) {
        uint64_t rest = (uint64_t)llabs(value);
        for (int digits = 0; rest || digits <= decimals; digits++, rest /= 10) {
            if (decimals && digits == decimals)
                *--start = '.';
            *--start = (char)('0' + rest % 10);
        }
    }
    if (value < 0)
        *--start = '-';
    int length = (int)(end - start);
    field_spaces(out, width - length);
    while (start < end)
        putc_unlocked(*start++, out);
    return length > width ? length : width;
}

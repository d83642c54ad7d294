#include "symbol/runtimes/cpython/line_table.h"

#define NO_LINE (-128)

enum location { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NONE = 15 };

/* Pairs of steps to the start of the next line's instructions. */
static uint32_t by_starts(struct cursor table, uint32_t line, int64_t offset)
{
    for (size_t i = 0; i + 1 < table.left && (offset -= table.at[i]) >= 0; i += 2)
        line += (uint32_t)(int8_t)table.at[i + 1];
    return line;
}

/* Pairs of a length, and of the step to its line. */
static uint32_t by_ranges(struct cursor table, uint32_t line, int64_t offset)
{
    for (size_t i = 0; i + 1 < table.left; i += 2) {
        int8_t step = (int8_t)table.at[i + 1];
        line += step == NO_LINE ? 0 : (uint32_t)step;
        if ((offset -= table.at[i]) < 0)
            return step == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Six bits to a byte, with the sign in the lowest. */
static uint32_t signed_number(const uint8_t *at, size_t left)
{
    uint32_t number = 0;
    for (size_t i = 0; i < left && i < 5 && (!i || at[i - 1] & 0x40); i++)
        number |= (uint32_t)(at[i] & 0x3f) << 6 * i;
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Each entry starts with a byte that has the top bit, its kind, and its length in instructions. */
static uint32_t by_locations(struct cursor table, uint32_t line, int64_t offset)
{
    for (size_t i = 0; i < table.left; i++) {
        if (!(table.at[i] & 0x80))
            continue;
        unsigned kind = table.at[i] >> 3 & 0x0f;
        if (kind == NO_COLUMNS || kind == LONG)
            line += signed_number(table.at + i + 1, table.left - i - 1);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            line += kind - ONE_LINE;
        if ((offset -= 2 * (int64_t)((table.at[i] & 7) + 1)) < 0)
            return kind == NONE ? 0 : line;
    }
    return 0;
}

uint32_t python_line(int minor, struct cursor table, uint32_t first_line, int64_t offset)
{
    if (offset < 0)
        return first_line;
    return (minor == 9    ? by_starts
            : minor == 10 ? by_ranges
                          : by_locations)(table, first_line, offset);
}

#include "symbol/elf/x86_decode.h"

#include "base/bytes.h"

/* What follows each opcode, after the tables in appendix A of Intel's manual:
 *   .  nothing      m  ModRM          p  it is a prefix     r  REX, or else nothing
 *   b  a byte       B  ModRM, byte    c  a short Jcc        C  a near Jcc
 *   z  a word       Z  ModRM, word    j  a short JMP        J  a near JMP
 *   v  a word as wide as the register t  TEST, NOT, MUL..   i  INC, CALL, JMP..
 *   e  an escape to the second table  3  a third opcode     x  control does not go on */
static const char first_forms[] = "mmmmbzxxmmmmbzxe"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "rrrrrrrrrrrrrrrr"
                                  "................"
                                  "xxxmppppzZbBxxxx"
                                  "cccccccccccccccc"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "xxxx....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBxxxxBZx.xxxxxx"
                                  "mmmmxxxxmmmmmmmm"
                                  "ccccxxxxzJxjxxxx"
                                  "pxppx.tt......mi";
static const char second_forms[] = "xmxxx.xxxxxxxmxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "xxxxxxxxmmmmmmmm"
                                   "x.xxxxxx3x3xxxxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.xxxxmmmm"
                                   "CCCCCCCCCCCCCCCC"
                                   "mmmmmmmmmmmmmmmm"
                                   "xx.mBmxxxxxmBmmm"
                                   "mmmmmmmmmxBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmx";

#define MOST_PREFIXES 8

/* With its SIB byte and its displacement. */
static int modrm_length(const uint8_t *modrm)
{
    int mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == 4;
    int base = modrm[has_sib] & 7;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static struct instruction branch(const uint8_t *code, int at, int size, bool goes_on)
{
    int64_t distance = size == 1 ? (int8_t)code[at] : (int32_t)load_fixed(code + at, 4, false);
    return (struct instruction){at + size, goes_on, true, at + size + distance};
}

/* `at` is just past the opcode. */
static struct instruction take_operands(const uint8_t *code, int at, char form, int word, bool wide)
{
    int operation = code[at] >> 3 & 7;
    if (form == 'c' || form == 'j')
        return branch(code, at, 1, form == 'c');
    if (form == 'C' || form == 'J')
        return branch(code, at, 4, form == 'C');
    if (form == 'x' || form == 'p' || (form == 'i' && (operation == 4 || operation == 5)))
        return (struct instruction){0};
    if (form == 't')
        form = (char)(operation > 1 ? 'm' : code[at - 1] & 1 ? 'Z' : 'B');
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'i')
        at += modrm_length(code + at);
    if (form == 'b' || form == 'B')
        at++;
    else if (form == 'z' || form == 'Z' || form == 'v')
        at += wide && form == 'v' ? 8 : word;
    return (struct instruction){at, true};
}

struct instruction x86_decode(const uint8_t *code, bool is_64_bit)
{
    int at = 0, word = 4;
    bool wide = false;
    for (; at < MOST_PREFIXES && first_forms[code[at]] == 'p'; at++)
        word = code[at] == 0x66 ? 2 : word;
    if (is_64_bit && first_forms[code[at]] == 'r')
        wide = code[at++] & 8;
    word = wide ? 4 : word;
    char form = first_forms[code[at++]];
    if (form == 'e')
        form = second_forms[code[at++]];
    if (form == '3') {
        form = code[at - 1] == 0x38 ? 'm' : 'B';
        at++;
    }
    return take_operands(code, at, form, word, wide);
}

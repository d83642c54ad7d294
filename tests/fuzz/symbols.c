/* The targets that give names to addresses. */
#include <elf.h>

#include "base/util.h"
#include "fuzz.h"
#include "symbol/jit_map.h"
#include "symbol/kallsyms.h"

#define CODE_START 0x400000
#define CODE_BYTES 0x1000
#define ARM_PLACE 0x94 /* 32 bytes into the input */
#define STACK_START 0x7000
#define STACK_BYTES 128
#define PID 1

void fuzz_kallsyms(struct cursor input)
{
    struct kernel_identity kernel = {.anchor = fuzz_take_choice(&input) % 2 ? "_text" : NULL,
                                     .anchor_address = UINT64_C(0xffffffff81000000)};
    bytes names = {0};
    struct symtab functions = {0};
    kallsyms_read(fuzz_save(input.at, input.left), &kernel, &names, &functions);
    for (size_t i = 0; i < functions.symbols.count; i++) {
        uint64_t address = functions.symbols.items[i].start;
        const struct symbol *found = symtab_find(&functions, address);
        FUZZ_REQUIRE(found && found->start <= address && *found->name);
        FUZZ_REQUIRE(strlen(kallsyms_module(found->name)) < input.left);
    }
    symtab_free(&functions);
    vec_free(&names);
}

void fuzz_jit_map(struct cursor input)
{
    struct strpool strings = {0};
    struct jit_map *map = jit_map_create(fuzz_save(input.at, input.left), 0);
    AUTO_FREE char *text = fuzz_text(input);
    for (const char *line = text; line; line = strchr(line + (*line == '\n'), '\n')) {
        const char *name = jit_map_name(map, strtoull(line, NULL, 16), &strings);
        FUZZ_REQUIRE(!name || (*name && memmem(input.at, input.left, name, strlen(name))));
    }
    jit_map_destroy(map);
    strpool_free(&strings);
}

static const char *save_parts(const void *head, size_t head_size, struct cursor rest)
{
    bytes file = {0};
    bytes_put(&file, head, head_size);
    bytes_put(&file, rest.at, rest.left);
    const char *path = fuzz_save(file.items, file.count);
    vec_free(&file);
    return path;
}

/* A program that has nothing but these rules for unwinding. */
static const char *save_program(uint16_t machine, struct cursor eh_frame)
{
    struct head {
        Elf64_Ehdr file;
        Elf64_Phdr code;
        Elf64_Shdr sections[3];
        char names[24];
    };
    const struct head head = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_type = ET_EXEC,
         .e_machine = machine,
         .e_version = EV_CURRENT,
         .e_phoff = offsetof(struct head, code),
         .e_shoff = offsetof(struct head, sections),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1,
         .e_shentsize = sizeof(Elf64_Shdr),
         .e_shnum = COUNT_OF(head.sections),
         .e_shstrndx = 1},
        {PT_LOAD, PF_R | PF_X, .p_vaddr = CODE_START, .p_filesz = CODE_BYTES, CODE_BYTES},
        {{0},
         {1, SHT_STRTAB, .sh_offset = offsetof(struct head, names), sizeof(head.names)},
         {11, SHT_PROGBITS, SHF_ALLOC, CODE_START, sizeof(head), eh_frame.left}},
        "\0.shstrtab\0.eh_frame",
    };
    return save_parts(&head, sizeof(head), eh_frame);
}

/* An ARM program that has an exception index at the start of its code. */
static const char *save_arm_program(struct cursor code, uint32_t index_bytes)
{
    struct head {
        Elf32_Ehdr file;
        Elf32_Phdr segments[2];
    };
    const struct head head = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
         .e_type = ET_EXEC,
         .e_machine = EM_ARM,
         .e_version = EV_CURRENT,
         .e_phoff = offsetof(struct head, segments),
         .e_ehsize = sizeof(Elf32_Ehdr),
         .e_phentsize = sizeof(Elf32_Phdr),
         .e_phnum = COUNT_OF(head.segments)},
        {{PT_LOAD, 0, CODE_START, .p_filesz = (uint32_t)(sizeof(head) + code.left), CODE_BYTES,
          PF_R | PF_X},
         {PT_ARM_EXIDX, sizeof(head), CODE_START + sizeof(head), .p_filesz = index_bytes}},
    };
    return save_parts(&head, sizeof(head), code);
}

static void unwind_in(const char *program, struct snapshot *snapshot)
{
    AUTO_FREE char *path = realpath(program, NULL);
    for (size_t i = 0; i < COUNT_OF(snapshot->registers); i++)
        snapshot->registers[i] = STACK_START;
    struct strpool strings = {0};
    struct symbols *symbols = symbols_create(&(struct symbol_options){0}, &strings);
    struct callchain chain = {0};
    symbols_map(symbols, PID, &(struct mapping){CODE_START, CODE_START + CODE_BYTES, 0, path});
    symbols_unwind(symbols, PID, snapshot, &chain);
    FUZZ_REQUIRE(chain.user_count >= 1 && chain.user_count <= SYMBOLS_MOST_FRAMES);
    const struct stack *stack = symbols_stack(symbols, PID, &chain);
    FUZZ_REQUIRE(stack);
    stack_each (frame, stack)
        fputs(frame_label(frame, &strings), stderr);
    symbols_destroy(symbols);
    strpool_free(&strings);
}

/* A copy of a stack, then an .eh_frame section, then a byte that chooses the machine. For 32-bit
 * ARM the middle part is an index and code, and the byte also gives the size of the index. */
void fuzz_unwind(struct cursor input)
{
    unsigned choice = fuzz_take_choice(&input);
    uint16_t machine = choice % 2 ? EM_AARCH64 : EM_X86_64;
    bool is_arm32 = choice % 4 == 3;
    struct snapshot snapshot = {.pc = CODE_START + (is_arm32 ? ARM_PLACE : 0x10),
                                .stack_start = STACK_START,
                                .stack = cursor_take(&input, STACK_BYTES),
                                .stack_size = STACK_BYTES,
                                .machine = machine,
                                .is_32_bit = choice & 2};
    if (snapshot.stack)
        unwind_in(is_arm32 ? save_arm_program(input, choice / 4 * 8)
                           : save_program(choice & 2 ? EM_386 : machine, input),
                  &snapshot);
}

/* A copy of a stack, then a Go program, then a byte that chooses the machine and the place. */
void fuzz_go(struct cursor input)
{
    unsigned choice = fuzz_take_choice(&input);
    struct snapshot snapshot = {.pc = CODE_START + (choice & ~3U),
                                .stack_start = STACK_START,
                                .stack = cursor_take(&input, STACK_BYTES),
                                .stack_size = STACK_BYTES,
                                .machine = choice % 2 ? EM_AARCH64 : EM_X86_64};
    if (snapshot.stack)
        unwind_in(fuzz_save(input.at, input.left), &snapshot);
}

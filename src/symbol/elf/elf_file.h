/* An ELF file that anybody may have written, and may be changing. It is read and never mapped, so
 * that truncating it cannot raise SIGBUS. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "symbol/elf/build_id.h"
#include "symbol/elf/symtab.h"

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int fd;   /* -1 once detached */
    struct build_id build_id;
};

/* Stripping shares these out among files of one build id. */
enum elf_part { ELF_CODE, ELF_SYMBOLS, ELF_LINES };

/* Opens a regular file for reading, or returns -1. Opening anything else can block, or act. */
int open_regular(const char *path, int flags, struct stat *status);
int64_t file_time_ns(struct timespec time);

bool elf_file_open(struct elf_file *file, const char *path);
/* For large sections that are needed once: libelf keeps what it has read until a file is closed. */
bool elf_file_reopen(struct elf_file *file, const struct elf_file *original);
/* `memory` must outlive the file. */
bool elf_file_wrap(struct elf_file *file, void *memory, size_t size);
/* Closes the descriptor. What has been read stays, and nothing more can be. */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

bool elf_file_has(const struct elf_file *file, enum elf_part part);
/* NULL unless the section is there and has contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* Takes off the bit by which a pointer to a function on ARM says that it is Thumb code. */
uint64_t elf_file_code_mask(const struct elf_file *file);
/* About how much memory the next function would take; 0 if there is no such table. */
size_t elf_file_symbol_bytes(const struct elf_file *file, unsigned type);
/* Adds the symbols of the table of this type, SHT_SYMTAB or SHT_DYNSYM. False if there is none. */
bool elf_file_symbols(const struct elf_file *file, unsigned type, struct symtab *functions,
                      struct symtab *variables);

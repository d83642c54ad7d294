#include "symbol/elf/linkage.h"

static bool has_interpreter(const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

void linkage_read(struct linkage *linkage, const struct elf_file *file, struct strpool *names)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Scn *section = elf_file_section(file, ".dynamic");
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    bool has_soname = false;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        linkage->is_program |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
        has_soname |= entry.d_tag == DT_SONAME;
        const char *name = names && (entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME)
                               ? elf_strptr(file->elf, header.sh_link, (size_t)entry.d_un.d_val)
                               : NULL;
        if (name && entry.d_tag == DT_NEEDED)
            vec_push(&linkage->needed, strpool_add_text(names, name));
        else if (name)
            linkage->soname = strpool_add_text(names, name);
    }
    /* A few libraries can be run too. */
    GElf_Ehdr kind;
    linkage->is_program |= (gelf_getehdr(file->elf, &kind) && kind.e_type == ET_EXEC) ||
                           (!has_soname && has_interpreter(file));
}

void linkage_free(struct linkage *linkage)
{
    vec_free(&linkage->needed);
}

#include "symbol/dwarf/die_name.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/symtab.h"

#define MOST_REFERENCES 8
#define MOST_SCOPES 32

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static char *demangled_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    name = name ? name : text_of(die, DW_AT_MIPS_linkage_name);
    /* In C it is a label for the assembler, such as __GI_memcpy. */
    return name ? symtab_demangle(name) : NULL;
}

/* Only the first declaration stands inside its class or namespace. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < MOST_REFERENCES; i++, die = next)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
              dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &next))
            break;
    return die;
}

/* Moves `scope` to its child that is `die`, or holds it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *die, int64_t *steps)
{
    Dwarf_Die child, next;
    if (dwarf_child(scope, &child) != 0)
        return false;
    while (--*steps > 0 && dwarf_siblingof(&child, &next) == 0 && next.addr <= die->addr)
        child = next;
    *scope = child;
    return *steps > 0;
}

static void enter_scope(char **name, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    char *whole = tag == DW_TAG_subprogram ? demangled_name(scope) : NULL;
    const char *own = text_of(scope, DW_AT_name);
    if (whole) {
        free(*name);
        *name = whole;
    } else if (tag != DW_TAG_lexical_block) {
        const char *unnamed = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
        memory_append(name, "%s%s", *name ? "::" : "", own ? own : unnamed);
    }
}

static bool has_scopes(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go;
}

/* GCC gives no linkage name to a function that is local to its unit. */
char *die_name(Dwarf_Die *die, int64_t *steps)
{
    char *name = demangled_name(die);
    const char *own = text_of(die, DW_AT_name);
    if (name || !own)
        return name;
    Dwarf_Die declaration = declaration_of(*die), scope;
    if (dwarf_diecu(&declaration, &scope, NULL, NULL) && has_scopes(&scope))
        for (int i = 0; i < MOST_SCOPES && step_towards(&scope, &declaration, steps) &&
                        scope.addr != declaration.addr;
             i++)
            enter_scope(&name, &scope);
    memory_append(&name, "%s%s", name ? "::" : "", own);
    return name;
}

/* The number counts in the unit of the attribute, which after LTO or dwz is not that of the call.
 */
const char *die_file(Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    Dwarf_Half version = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (dwarf_formudata(attribute, &number) != 0 ||
        !dwarf_cu_die(attribute->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (!number && version < 5) || dwarf_getsrcfiles(&unit, &files, &count) != 0 ||
        number >= count)
        return NULL;
    return dwarf_filesrc(files, (size_t)number, NULL, NULL);
}

bool die_is_systems(Dwarf_Die *die, const char *name)
{
    static const char *const roots[] = {"/usr/lib/", "/usr/local/go/", "/rustc/", "/rust/deps/"};
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/"};
    Dwarf_Attribute attribute;
    const char *path = die_file(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
    for (size_t i = 0; path && i < COUNT_OF(roots); i++)
        if (after_prefix(path, roots[i]))
            return true;
    for (size_t i = 0; path && i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return after_prefix(name, "std::") ||
           (path && after_prefix(path, "/usr/") && strstr(path, "/include/"));
}

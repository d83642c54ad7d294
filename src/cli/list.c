#include "cli/list.h"

#include "base/memory.h"
#include "base/units.h"
#include "capture/proc/proc.h"

#define BLANKS " \t\r"

bool list_is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

/* Blanks separate numbers, ranges and paths. Elsewhere they are part of a name, as in "Web Content"
 * or "Worker 2". */
static bool has_several(const char *item)
{
    return *item == '/' || !item[strspn(item, "0123456789-" BLANKS)];
}

static void add_item(char **list, char *item)
{
    item += strspn(item, BLANKS);
    for (size_t length = strlen(item); length && strchr(BLANKS, item[length - 1]);)
        item[--length] = '\0';
    bool is_path = *item == '/', splits = has_several(item);
    while (*item) {
        int length = (int)strcspn(item, BLANKS), blanks = (int)strspn(item + length, BLANKS);
        bool ends = blanks && splits && (!is_path || item[length + blanks] == '/');
        memory_append(list, "%.*s%s", ends ? length : length + blanks, item, ends ? "," : "");
        item += length + blanks;
    }
}

char *list_with_commas(const char *text)
{
    AUTO_FREE char *copy = memory_printf("%s", text);
    char *list = memory_printf("%s", ""), *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (*list && list[strlen(list) - 1] != ',' && line[strspn(line, BLANKS)])
            memory_append(&list, ",");
        while (line) {
            add_item(&list, strsep(&line, ","));
            memory_append(&list, "%s", line ? "," : "");
        }
    }
    return list;
}

/* Kernel threads and init have the numbers of the usual intervals, and are seldom meant. */
static bool is_likely_id(int32_t id, int32_t listed)
{
    struct proc_thread task, other;
    if (!proc_read_thread(id, id, &task))
        return false;
    return (!task.kernel && id != 1) ||
           (proc_read_thread(listed, listed, &other) && strcmp(task.comm, other.comm) == 0);
}

bool list_check_operand(struct options *options, const char *ids, const char *word,
                        struct error *error)
{
    struct session_options *session = &options->session;
    int64_t id = 0, listed = 0;
    if (!units_parse_integer(word, INT32_MAX, &id))
        return true;
    units_parse_integer(ids, INT32_MAX, &listed);
    int64_t duration_ns = session->schedule.duration_ns;
    if ((duration_ns && id * SECOND > duration_ns) ||
        (!session->input && is_likely_id((int32_t)id, (int32_t)listed)))
        return scope_ambiguous_id(id, error);
    session->doubted_id = session->input && id > 1 ? id : 0;
    return true;
}

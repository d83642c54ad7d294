#include "top/top_filter.h"

#include <math.h>

#include "base/units.h"
#include "top/top_rows.h"

static size_t trimmed_length(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

bool top_filter_parse(struct top_filter *filter, const char *typed, struct error *error)
{
    struct top_filter parsed = {.negated = *typed == '!', .value_at = *typed == '!'};
    snprintf(parsed.typed, sizeof(parsed.typed), "%s", typed);
    char *name = parsed.typed + parsed.value_at + strspn(parsed.typed + parsed.value_at, " ");
    char *relation = strpbrk(name, "=<>");
    if (relation && relation != name) {
        size_t length = trimmed_length(name, (size_t)(relation - name));
        parsed.column = top_find_column(name, length);
        if (!parsed.column)
            return error_set(error,
                             "There is no field %.*s; h lists them, and COMMAND= finds any name.",
                             (int)length, name);
        char *value = relation + 1 + strspn(relation + 1, " ");
        value[trimmed_length(value, strlen(value))] = '\0';
        parsed.relation = *relation;
        parsed.value_at = (size_t)(value - parsed.typed);
    }
    if (parsed.column && parsed.column->type != COLUMN_TEXT) {
        const char *value = parsed.typed + parsed.value_at;
        char *end = NULL;
        parsed.number = strtod(value, &end);
        if (end == value || *end)
            return error_set(error, "%s is a number, and '%s' is not", parsed.column->heading,
                             value);
    }
    *filter = parsed;
    return true;
}

static bool contains(const char *text, const char *part)
{
    return text && strcasestr(text, part);
}

static bool mentions(const struct thread_row *row, enum group_kind by, const char *text)
{
    if (by == BY_CGROUP)
        return contains(row->cgroup, text) || contains(row->cgroup_name, text);
    int64_t id = 0;
    const char *end = units_parse_integer(text, INT32_MAX, &id);
    if (by == BY_PARENT)
        return (end && !*end && id == row->ppid) || contains(row->parent_comm, text);
    return (end && !*end && (id == row->tid || id == row->pid)) || contains(row->comm, text) ||
           contains(row->process_name, text);
}

/* A share is compared as it is shown. Null stands in no relation to anything. */
static bool relates(const struct top_filter *filter, const struct thread_row *row)
{
    const struct column *column = filter->column;
    int order = 0;
    if (column->type == COLUMN_TEXT) {
        const char *text = CELL(const char *, row, column->offset);
        if (!text || filter->relation == '=')
            return contains(text, filter->typed + filter->value_at);
        order = strcmp(text, filter->typed + filter->value_at);
    } else {
        int64_t value = CELL(int64_t, row, column->offset);
        if (value == NO_VALUE)
            return false;
        order = compare_reals(column->type == COLUMN_SHARE
                                  ? round(1000 * ratio(value, row->interval_ns)) / 10
                                  : (double)value,
                              filter->number);
    }
    return filter->relation == '<' ? order < 0 : filter->relation == '>' ? order > 0 : order == 0;
}

bool top_filter_takes(const struct top_filter *filter, const struct thread_row *row,
                      enum group_kind by)
{
    const char *value = filter->typed + filter->value_at;
    return !*value ||
           filter->negated != (filter->column ? relates(filter, row) : mentions(row, by, value));
}

#include "report/profile/functions.h"

#include <math.h>

/* Of the normal distribution, for 95%. */
#define Z 1.96

#define NAMES \
    TEXT_AT("symbol", function.symbol, "the function"), \
        TEXT_AT("image", function.image, "the name of its program or library"), \
        TEXT_AT("path", function.path, "and the whole path"), \
    { \
        .key = "address", .offset = offsetof(ROW, function.address), \
        .help = "in the image; it tells functions of one name apart" \
    }

#define ROW struct caller_row

static const struct column caller_columns[] = {
    NAMES,
    COLUMN(samples, NULL, COLUMN_NUMBER, "in which it had called the function"),
    COLUMN(share, NULL, COLUMN_REAL, "of the function's total"),
    {0},
};

#undef ROW
#define ROW struct function_row
#define SHARES \
    COLUMN(samples, NULL, COLUMN_NUMBER, "in its own code"), \
        COLUMN(share, NULL, COLUMN_REAL, "of all, each weighted by its period"), \
        COLUMN(share_low, NULL, COLUMN_REAL, "the 95% confidence interval of that"), \
        COLUMN(share_high, NULL, COLUMN_REAL, "and its other end")

const struct column function_columns[] = {
    NAMES,
    SHARES,
    COLUMN(total_samples, NULL, COLUMN_NUMBER, "with -g: in it or in what it calls"),
    COLUMN(total_share, NULL, COLUMN_REAL, "and their share"),
    NESTED(callers, caller_columns, "with -g: its direct callers"),
    {0},
};

const struct column line_columns[] = {
    NAMES, COLUMN(line, NULL, COLUMN_TEXT, "as path:number; null if unknown"), SHARES, {0}};

static size_t number_of(struct functions *functions, const struct frame *frame)
{
    struct map_entry *known = map_put(&functions->by_frame, (uintptr_t)frame);
    if (known->number)
        return (size_t)known->number - 1;
    struct function_row row = {
        function_among(functions->starts, frame, functions->strings),
        frame && functions->by_line ? frame_source_line(frame, functions->strings) : NULL};
    uint64_t key = map_pair(function_key(&row.function), (uintptr_t)row.line);
    size_t number = map_index(&functions->numbers, key, functions->rows.count);
    if (number == functions->rows.count)
        vec_push(&functions->rows, row);
    known->number = (int64_t)number + 1;
    return number;
}

static void add_call(struct functions *functions, size_t callee, size_t caller,
                     struct sample_sum sum)
{
    struct function_row *row = &functions->rows.items[callee];
    size_t index =
        map_index(&functions->calls, (uint64_t)callee << 32 | caller, row->caller_rows.count);
    struct caller_row *call = vec_at(&row->caller_rows, index);
    call->function = functions->rows.items[caller].function;
    call->samples += sum.count;
    call->share += sum.weight;
}

/* Outermost first, so that a recursive function's caller is the one that began it. */
static void add_callers(struct functions *functions, const struct stack *stack,
                        struct sample_sum sum)
{
    size_t caller = SIZE_MAX;
    functions->stacks++;
    for (size_t i = stack ? stack->count : 1; i-- > 0;) {
        if (stack && stack->frames[i]->is_system && i + 1 < stack->count)
            continue;
        size_t number = number_of(functions, stack_frames(stack)[i]);
        struct function_row *row = &functions->rows.items[number];
        if (row->last_stack != functions->stacks) {
            row->last_stack = functions->stacks;
            row->total_samples += sum.count;
            row->total_share += sum.weight;
            if (caller != SIZE_MAX)
                add_call(functions, number, caller, sum);
        }
        caller = number;
    }
}

/* Shares hold weights until the finish. */
void functions_add(struct functions *functions, const struct stack *stack, struct sample_sum sum)
{
    size_t leaf = number_of(functions, stack_leaf(stack));
    functions->rows.items[leaf].samples += sum.count;
    functions->rows.items[leaf].share += sum.weight;
    sample_sum_add(&functions->all, sum);
    if (functions->with_callers)
        add_callers(functions, stack, sum);
}

/* Wilson's, which stays honest near 0 and 1. */
static void set_interval(struct function_row *row, double samples)
{
    double share = row->share, spread = Z * Z / samples;
    double middle = (share + spread / 2) / (1 + spread);
    double reach = sqrt(spread * fmax(0, share * (1 - share)) + spread * spread / 4) / (1 + spread);
    row->share_low = fmax(0, fmin(share, middle - reach));
    row->share_high = fmin(1, fmax(share, middle + reach));
}

static int compare_callers(const void *left, const void *right)
{
    const struct caller_row *a = left, *b = right;
    return a->share != b->share ? compare_reals(b->share, a->share)
                                : strcmp(a->function.symbol, b->function.symbol);
}

static int compare_rows(const void *left, const void *right)
{
    const struct function_row *a = left, *b = right;
    int order = compare_reals(b->share, a->share);
    order = order ? order : compare_reals(b->total_share, a->total_share);
    return order ? order : strcmp(a->function.symbol, b->function.symbol);
}

struct table functions_finish(struct functions *functions)
{
    vec_each (row, &functions->rows) {
        vec_each (caller, &row->caller_rows)
            caller->share /= row->total_share;
        vec_sort(&row->caller_rows, compare_callers);
        row->share /= functions->all.weight;
        row->total_share /= functions->all.weight;
        set_interval(row, sample_sum_worth(&functions->all));
        if (functions->with_callers) {
            row->callers = TABLE("callers", caller_columns, &row->caller_rows);
        } else {
            row->total_samples = NO_VALUE;
            row->total_share = NAN;
        }
    }
    vec_sort(&functions->rows, compare_rows);
    struct table table = functions->by_line ? TABLE("lines", line_columns, &functions->rows)
                                            : TABLE("symbols", function_columns, &functions->rows);
    table.has_nested = functions->with_callers;
    return table;
}

void functions_free(struct functions *functions)
{
    vec_each (row, &functions->rows)
        vec_free(&row->caller_rows);
    vec_free(&functions->rows);
    map_free(&functions->numbers);
    map_free(&functions->calls);
    map_free(&functions->by_frame);
}

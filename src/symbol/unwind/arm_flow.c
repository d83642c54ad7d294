#include "symbol/unwind/arm_flow.h"

#include "base/map.h"
#include "symbol/unwind/arm_decode.h"

#define MOST_STEPS 8192
#define MOST_BYTES_TO_TABLE 32
#define CHANGED_BY_CALLS (ARM_ARGUMENTS | ARM_BIT(ARM_IP) | ARM_BIT(ARM_LR))
#define LITERAL_KEY(address) (UINT64_C(1) << 40 | (address) >> 2)

/* One way through the code. Its values are in terms of the registers where the search began. */
struct path {
    uint32_t address;
    uint8_t assumed; /* a condition that holds, or ARM_ALWAYS */
    uint8_t if_then; /* as the processor's ITSTATE */
    bool has_popped_link;
    struct arm_frame now;
    struct arm_value saved[ARM_REGISTERS]; /* where each one's first value has been stored */
};

typedef VEC(struct path) path_list;

struct search {
    const struct arm_code *code;
    struct arm_place place;
    bool seeks_return; /* and nothing more */
    /* A call may never return, and then anything can follow it. So paths with the fewest calls go
     * first, and none may enter a literal, leave its function, or save a link that it has lost. */
    path_list paths, after_calls;
    struct map seen;
    size_t steps;
    struct arm_flow flow;
};

static bool is_saved(const struct path *path, unsigned number)
{
    return path->saved[number].kind;
}

static bool try_return(struct search *search, const struct path *path, struct arm_value target)
{
    bool is_link = arm_value_equal(target, arm_value_of(ARM_LR)) && !is_saved(path, ARM_LR) &&
                   path->now.values[ARM_SP].kind;
    bool returns = is_link || arm_is_popped(&path->now, target);
    if (returns && !search->flow.returns) {
        search->flow.returns = true;
        search->flow.at_return = path->now;
        search->flow.at_return.values[ARM_PC] = target;
    }
    return returns;
}

/* Once the link register is off the stack, a jump leaves the function. */
static bool try_tail_call(struct search *search, const struct path *path)
{
    struct arm_value link = path->now.values[ARM_LR];
    return (path->has_popped_link || arm_is_popped(&path->now, link)) &&
           try_return(search, path, link);
}

static void try_place(struct search *search, const struct path *path, bool interrupted)
{
    struct arm_flow *flow = &search->flow;
    if (!flow->arrives && search->place.interrupted == interrupted &&
        search->place.address == path->address) {
        flow->arrives = true;
        flow->at_place = path->now;
        memcpy(flow->saved, path->saved, sizeof(flow->saved));
    }
}

static void branch(struct search *search, path_list *list, struct path path, uint32_t address)
{
    path.address = address;
    if (++search->steps < MOST_STEPS)
        vec_push(list, path);
}

/* Only the comparison of the index, a little earlier, tells how long the table is. */
static uint32_t count_cases(const struct arm_code *code, uint32_t table, uint32_t index)
{
    for (uint32_t back = 6; back <= MOST_BYTES_TO_TABLE; back += 2) {
        uint32_t word = arm_code_word(code, table - back);
        if (index < 8 && (word & 0xff00) == (0x2800 | index << 8))
            return (word & 0xff) + 1;
        if ((word & 0xff00ffff) == (0x0f00f1b0 | index))
            return (word >> 16 & 0xff) + 1;
    }
    return 0;
}

static void branch_by_table(struct search *search, const struct path *path,
                            const struct arm_instruction *jump)
{
    struct cursor table = arm_code_at(search->code, path->address - 1);
    for (uint32_t left = count_cases(search->code, path->address - 1, jump->base); left; left--)
        branch(search, &search->paths, *path,
               path->address + 2 * (uint32_t)cursor_fixed(&table, jump->step));
}

static struct arm_value load(struct path *path, unsigned number, struct arm_value address)
{
    unsigned first = number == ARM_PC ? ARM_LR : number;
    if (!arm_value_equal(path->saved[first], address))
        return arm_value_load(address);
    path->saved[first] = (struct arm_value){0};
    path->has_popped_link |= first == ARM_LR && arm_is_popped(&path->now, arm_value_load(address));
    return arm_value_of(first);
}

static void change_registers(struct path *path, const struct arm_instruction *instruction)
{
    struct arm_value *values = path->now.values;
    struct arm_value base = values[instruction->base];
    struct arm_value next = arm_value_plus(base, instruction->offset);
    values[instruction->base] = arm_value_plus(base, instruction->step);
    for (uint32_t left = instruction->registers; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctz(left);
        if (instruction->action == ARM_ADD)
            values[number] = next;
        else if (instruction->action == ARM_LOAD)
            values[number] = load(path, number, next);
        else if (instruction->action != ARM_STORE)
            values[number] = (struct arm_value){0};
        else if (instruction->base == ARM_SP && !is_saved(path, number) &&
                 arm_value_equal(values[number], arm_value_of(number)))
            path->saved[number] = next;
        next = arm_value_plus(next, 4);
    }
}

/* The path's address is the next one already. False if it does not go on there. */
static bool execute(struct search *search, struct path *path, struct arm_instruction *instruction)
{
    struct arm_value *values = path->now.values;
    switch (instruction->action) {
    case ARM_INVALID:
        return false;
    case ARM_IF_THEN:
        path->if_then = (uint8_t)instruction->offset;
        return true;
    case ARM_JUMP_BY_TABLE:
        branch_by_table(search, path, instruction);
        return false;
    case ARM_JUMP:
    case ARM_JUMP_IF_ZERO:
        if (instruction->action == ARM_JUMP_IF_ZERO || !try_tail_call(search, path))
            branch(search, &search->paths, *path, instruction->target);
        return instruction->action == ARM_JUMP_IF_ZERO;
    case ARM_CALL:
        search->flow.has_call |= (int32_t)path->saved[ARM_LR].offset >= 0;
        change_registers(path, &(struct arm_instruction){ARM_OTHER, CHANGED_BY_CALLS});
        try_place(search, path, false);
        if (path->address != search->place.end)
            branch(search, &search->after_calls, *path, path->address);
        return false;
    case ARM_LITERAL:
        map_put(&search->seen, LITERAL_KEY(instruction->target));
        break;
    default:
        break;
    }
    if (arm_pushes(instruction, ARM_BIT(ARM_LR)) &&
        !arm_value_equal(values[ARM_LR], arm_value_of(ARM_LR)))
        return false;
    change_registers(path, instruction);
    search->flow.has_free_size |= !values[ARM_SP].kind;
    if (!(instruction->registers & ARM_BIT(ARM_PC)) || instruction->action == ARM_STORE)
        return true;
    /* The linker's stubs jump through ip. Any other register may hold a case of a switch. */
    if (!try_return(search, path, values[ARM_PC]) && !try_tail_call(search, path) &&
        instruction->base == ARM_IP)
        try_return(search, path, values[ARM_LR]);
    return false;
}

static uint8_t take_condition(struct path *path, const struct arm_instruction *instruction)
{
    uint8_t state = path->if_then;
    path->if_then = state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
    return state ? state >> 4 : instruction->condition;
}

static bool step(struct search *search, struct path *path)
{
    uint64_t key = (uint64_t)path->assumed << 32 | path->address;
    if (map_find(&search->seen, key) || map_find(&search->seen, LITERAL_KEY(path->address)))
        return false;
    map_put(&search->seen, key);
    try_place(search, path, true);
    struct arm_instruction instruction = arm_decode(search->code, path->address);
    uint8_t condition = take_condition(path, &instruction);
    path->address += instruction.size;
    /* An epilogue can be several instructions with one condition, which run all or none. */
    if (condition < ARM_ALWAYS && condition == (path->assumed ^ 1))
        return true;
    if (condition < ARM_ALWAYS && condition != path->assumed) {
        struct path skipping = *path;
        bool moves_stack = (instruction.step && instruction.base == ARM_SP) ||
                           instruction.registers & ARM_BIT(ARM_SP);
        skipping.assumed = moves_stack ? condition ^ 1 : ARM_ALWAYS;
        path->assumed = moves_stack ? condition : ARM_ALWAYS;
        branch(search, &search->paths, skipping, path->address);
    }
    if (condition >= ARM_ALWAYS || instruction.action == ARM_JUMP)
        path->assumed = ARM_ALWAYS;
    return execute(search, path, &instruction);
}

static bool is_over(const struct search *search)
{
    return search->steps >= MOST_STEPS || (search->flow.returns && search->seeks_return);
}

static void explore(struct search *search, uint32_t start, bool has_link)
{
    struct path path = {.assumed = ARM_ALWAYS, .now = arm_frame_unchanged()};
    path.now.values[ARM_LR].kind = has_link ? VALUE_SUM : VALUE_UNKNOWN;
    branch(search, &search->paths, path, start);
    for (size_t waited = 0; !is_over(search);) {
        if (search->paths.count)
            path = search->paths.items[--search->paths.count];
        else if (waited < search->after_calls.count)
            path = search->after_calls.items[waited++];
        else
            break;
        while (!is_over(search) && step(search, &path))
            search->steps++;
    }
    vec_free(&search->paths);
    vec_free(&search->after_calls);
    map_free(&search->seen);
}

struct arm_flow arm_flow_follow(const struct arm_code *code, struct arm_place place, uint32_t start)
{
    struct search search = {code, place, .seeks_return = !start};
    explore(&search, start ? start : place.address, start || place.interrupted);
    return search.flow;
}

#include "symbol/runtimes/v8/code_cache.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

/* Much less than the time between two polls. */
#define TRUSTED_NS (5 * MS)
/* A search that fails may have gone a long way. */
#define MISSED_NS (100 * MS)
/* Too short for other code to come, get hot, and go as well. */
#define RECENT_NS (100 * MS)
#define MOST_BYTES (32 << 20)
#define MAP_ENTRY_BYTES (4 * sizeof(struct map_entry))

static void destroy(struct v8_code *code)
{
    v8_code_free(code);
    free(code);
}

void v8_code_cache_free(struct v8_code_cache *cache)
{
    vec_each (code, &cache->codes)
        destroy(*code);
    vec_free(&cache->codes);
    v8_scripts_free(&cache->scripts);
    map_free(&cache->misses);
    cache->bytes = 0;
}

static size_t first_ending_after(const struct v8_code_cache *cache, uint64_t address)
{
    return FIRST_WHERE(i, 0, cache->codes.count,
                       cache->codes.items[i]->start + cache->codes.items[i]->size > address);
}

static struct v8_code *find(struct v8_code_cache *cache, uint64_t address)
{
    if (cache->bytes + cache->scripts.bytes > MOST_BYTES)
        v8_code_cache_free(cache);
    size_t at = first_ending_after(cache, address);
    struct v8_code *code = at < cache->codes.count ? cache->codes.items[at] : NULL;
    return code && code->start <= address ? code : NULL;
}

static bool is_trusted(const struct v8_heap *heap, struct v8_code *code, int64_t now_ns)
{
    if (code && now_ns - code->checked_ns > TRUSTED_NS && v8_code_is_current(heap, code))
        code->checked_ns = now_ns;
    return code && now_ns - code->checked_ns <= TRUSTED_NS;
}

/* Where there is no code now, a stack was in the one that has only just gone. */
static struct v8_code *if_recent(struct v8_code *code, int64_t now_ns)
{
    return code && now_ns - code->checked_ns < RECENT_NS ? code : NULL;
}

/* It takes the place of those that it overlaps. */
static struct v8_code *add(struct v8_code_cache *cache, const struct v8_code *found)
{
    size_t first = first_ending_after(cache, found->start), end = first;
    while (end < cache->codes.count && cache->codes.items[end]->start < found->start + found->size)
        destroy(cache->codes.items[end++]);
    vec_reserve(&cache->codes, cache->codes.count + 1);
    struct v8_code **codes = cache->codes.items;
    memmove(codes + first + 1, codes + end, (cache->codes.count - end) * sizeof(struct v8_code *));
    cache->codes.count = cache->codes.count + 1 - (end - first);
    codes[first] = NEW(struct v8_code);
    *codes[first] = *found;
    codes[first]->found_ns = found->checked_ns;
    cache->bytes += sizeof(*found);
    return codes[first];
}

struct v8_code *v8_cached_code(const struct v8_heap *heap, struct v8_code_cache *cache,
                               uint64_t address)
{
    int64_t now_ns = units_now_ns();
    struct v8_code *code = find(cache, address);
    code = code && code->tier != V8_INTERPRETED ? code : NULL;
    if (is_trusted(heap, code, now_ns))
        return code;
    const struct map_entry *miss = map_find(&cache->misses, address);
    if (miss && now_ns - miss->number < MISSED_NS)
        return if_recent(code, now_ns);
    struct v8_code found = {.checked_ns = now_ns};
    if (v8_code_read_at(heap, address, &found))
        return add(cache, &found);
    map_put(&cache->misses, address)->number = now_ns;
    cache->bytes += MAP_ENTRY_BYTES;
    return if_recent(code, now_ns);
}

struct v8_code *v8_cached_bytecode(const struct v8_heap *heap, struct v8_code_cache *cache,
                                   uint64_t bytecode)
{
    if (!v8_is_pointer(bytecode))
        return NULL;
    int64_t now_ns = units_now_ns();
    struct v8_code *code = find(cache, v8_address(bytecode, heap->at.bytecode_data));
    code = code && code->tier == V8_INTERPRETED && code->object == bytecode ? code : NULL;
    if (is_trusted(heap, code, now_ns))
        return code;
    struct v8_code found = {.checked_ns = now_ns};
    return v8_code_read_bytecode(heap, bytecode, &found) ? add(cache, &found)
                                                         : if_recent(code, now_ns);
}

/* A stack is unwound some time after it was copied, and the place may have had another use. */
static bool may_be_in_other_code(const struct v8_code *code, int64_t stack_ns)
{
    return stack_ns && (stack_ns < code->found_ns || stack_ns > code->checked_ns + TRUSTED_NS);
}

const struct stack *v8_cached_frames(const struct v8_heap *heap, struct v8_code_cache *cache,
                                     struct v8_code *code, struct v8_clues clues, int64_t offset,
                                     bool is_return)
{
    if (!code->function.name) {
        if (!v8_code_read_function(heap, &cache->scripts, clues, code))
            return NULL;
        cache->bytes += v8_code_bytes(code);
    }
    if (may_be_in_other_code(code, clues.time_ns) &&
        v8_shared_by_clues(heap, code, clues) != code->shared)
        return NULL;
    struct map_entry *entry = map_put(&code->stacks, (uint64_t)offset << 1 | is_return);
    if (!entry->pointer) {
        entry->pointer = (void *)v8_code_frames(heap, code, offset, is_return);
        cache->bytes += MAP_ENTRY_BYTES;
    }
    return entry->pointer;
}

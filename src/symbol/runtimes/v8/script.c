#include "symbol/runtimes/v8/script.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/util.h"

#define MOST_CHARACTERS (64 << 20)
#define MOST_LINES (2 << 20)
/* A source that cannot be read so often is not just being moved. */
#define MOST_TRIES 2
#define CHUNK_CHARACTERS 32768

/* As ECMAScript has them: LF, CR, CR LF, and the separators of lines and of paragraphs. */
static void find_line_ends(struct v8_script *script, const uint8_t *text, size_t count,
                           size_t width, uint32_t position, bool *after_return)
{
    for (size_t i = 0; i < count; i++) {
        unsigned code = width == 1 ? text[i] : (unsigned)load_fixed(text + 2 * i, 2, false);
        if (code == '\n' && *after_return)
            script->line_ends.items[script->line_ends.count - 1]++;
        else if (code == '\n' || code == '\r' || (code | 1) == 0x2029)
            vec_push(&script->line_ends, position + (uint32_t)i);
        *after_return = code == '\r';
    }
}

static bool count_lines(const struct v8_heap *heap, uint64_t object, struct v8_script *script)
{
    v8_pieces pieces = {0};
    uint64_t source = v8_field(heap, object, heap->at.script_source);
    bool is_read = v8_string_pieces(heap, source, MOST_CHARACTERS, &pieces), after_return = false;
    AUTO_FREE uint8_t *text = memory_resize(NULL, CHUNK_CHARACTERS, 2);
    uint32_t position = 0;
    vec_each (piece, &pieces) {
        for (size_t done = 0; is_read && done < piece->count; done += CHUNK_CHARACTERS) {
            size_t count = (size_t)min64((int64_t)(piece->count - done), CHUNK_CHARACTERS);
            is_read = script->line_ends.count < MOST_LINES &&
                      target_read(heap->target, piece->address + done * piece->width, text,
                                  count * piece->width);
            if (is_read)
                find_line_ends(script, text, count, piece->width, position, &after_return);
            position += (uint32_t)count;
        }
    }
    vec_free(&pieces);
    /* The collector may have moved it meanwhile. */
    return is_read && v8_field(heap, object, heap->at.script_source) == source;
}

/* A module is named by its URL. That of one without a file holds its very source. */
static const char *path_of(const struct v8_heap *heap, uint64_t object)
{
    char name[TARGET_NAME_BYTES], *out = name;
    if (!v8_name(heap, v8_field(heap, object, heap->at.script_name), name))
        return NULL;
    const char *in = after_prefix(name, "file://");
    for (; in && *in && *in != '?' && *in != '#'; in++) {
        *out++ = *in;
        if (*in == '%' && isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2]) && in[1] >= '2') {
            out[-1] = (char)strtol((char[]){in[1], in[2], 0}, NULL, 16);
            in += 2;
        }
    }
    if (in)
        *out = 0;
    else if (strstr(name, "://"))
        name[strcspn(name, "?#")] = 0; /* a query may hold a secret */
    /* As in "[eval]". An image in square brackets is the system's. */
    char *end = *name == '[' ? strchr(name, ']') : NULL;
    if (end)
        *name = '<', *end = '>';
    return strpool_add_text(heap->target->strings,
                            *name && !after_prefix(name, "data:") ? name : "<anonymous>");
}

const struct v8_script *v8_script(const struct v8_heap *heap, struct v8_scripts *scripts,
                                  uint64_t object)
{
    if (v8_type(heap, object) != heap->at.script_type)
        return NULL;
    uint64_t id = v8_field(heap, object, heap->at.script_id);
    struct v8_script *script = map_get(&scripts->by_address, object);
    if (!script || script->id != id) {
        script = NEW(struct v8_script);
        script->id = id;
        vec_push(&scripts->all, script);
        scripts->bytes += sizeof(*script);
        map_put(&scripts->by_address, object)->pointer = script;
    }
    if (script->path)
        return script;
    const char *path = path_of(heap, object);
    script->line_offset = v8_integer(v8_field(heap, object, heap->at.script_line_offset));
    script->has_lines = count_lines(heap, object, script);
    /* All that was read is void if the script has gone since. */
    bool is_read = path && (script->has_lines || ++script->tries > MOST_TRIES) &&
                   v8_type(heap, object) == heap->at.script_type &&
                   v8_field(heap, object, heap->at.script_id) == id;
    if (!is_read || !script->has_lines)
        vec_free(&script->line_ends);
    scripts->bytes += script->line_ends.capacity * sizeof(uint32_t);
    script->path = is_read ? path : NULL;
    return is_read ? script : NULL;
}

void v8_scripts_free(struct v8_scripts *scripts)
{
    vec_each (script, &scripts->all) {
        vec_free(&(*script)->line_ends);
        free(*script);
    }
    vec_free(&scripts->all);
    map_free(&scripts->by_address);
    scripts->bytes = 0;
}

uint32_t v8_script_line(const struct v8_script *script, int32_t position)
{
    if (!script->has_lines || position < 0)
        return 0;
    size_t before = FIRST_WHERE(i, 0, script->line_ends.count,
                                script->line_ends.items[i] >= (uint32_t)position);
    return (uint32_t)max64(0, (int64_t)before + 1 + script->line_offset);
}

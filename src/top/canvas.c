#include "top/canvas.h"

#include "base/memory.h"
#include "render/escape.h"

#define WIDEST_PROSE 100

void canvas_open(struct canvas *canvas, int width, int height)
{
    *canvas = (struct canvas){.width = width, .height = height};
    canvas->stream = open_memstream(&canvas->text, &canvas->size);
    if (!canvas->stream)
        abort(); /* out of memory */
}

void canvas_close(struct canvas *canvas)
{
    fclose(canvas->stream);
    free(canvas->text);
    vec_free(&canvas->strokes);
}

static void put_within(struct canvas *canvas, enum style style, const char *text, size_t length,
                       int room)
{
    struct stroke stroke = {canvas->x, canvas->y, .style = style, .offset = canvas->size};
    room = (int)min64(room, canvas->width - canvas->x);
    if (room <= 0)
        return;
    stroke.width = escape_terminal(canvas->stream, text, length);
    fflush(canvas->stream);
    stroke.length = canvas->size - stroke.offset;
    if (stroke.width > room)
        stroke.length =
            escape_fit(canvas->text + stroke.offset, stroke.length, room, &stroke.width);
    if (stroke.width)
        vec_push(&canvas->strokes, stroke);
    canvas->x += stroke.width;
}

void canvas_put(struct canvas *canvas, enum style style, const char *text)
{
    put_within(canvas, style, text, strlen(text), CANVAS_ENDLESS);
}

void canvas_printf(struct canvas *canvas, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = memory_vprintf(format, args);
    va_end(args);
    canvas_put(canvas, style, text);
}

void canvas_put_field(struct canvas *canvas, enum style style, const char *text, int width)
{
    int end = (int)min64(canvas->width, canvas->x + width);
    bool is_cut = canvas->x + escape_terminal_text(NULL, text) > end;
    put_within(canvas, style, text, strlen(text), end - canvas->x - is_cut);
    if (is_cut)
        canvas_put(canvas, style, "+");
    canvas_pad(canvas, style, end);
}

void canvas_pad(struct canvas *canvas, enum style style, int x)
{
    if (style == STYLE_PLAIN)
        canvas->x = (int)max64(canvas->x, x);
    else if (x > canvas->x && x < CANVAS_ENDLESS)
        canvas_printf(canvas, style, "%*s", x - canvas->x, "");
}

void canvas_end_line(struct canvas *canvas)
{
    canvas->x = 0;
    canvas->y++;
}

void canvas_wrap(struct canvas *canvas, enum style style, int indent, const char *prose)
{
    while (*prose) {
        size_t length = strcspn(prose, " \n");
        int end = canvas->x + 1 + escape_terminal(NULL, prose, length);
        if (canvas->x && end > min64(canvas->width, WIDEST_PROSE))
            canvas_end_line(canvas);
        canvas->x = canvas->x ? canvas->x + 1 : indent;
        put_within(canvas, style, prose, length, CANVAS_ENDLESS);
        prose += length;
        if (*prose != ' ' || !prose[1])
            canvas_end_line(canvas);
        prose += *prose != '\0';
    }
}

void canvas_scroll(struct canvas *canvas, int top, int skipped, int bottom)
{
    size_t kept = 0;
    vec_each (stroke, &canvas->strokes) {
        bool moves = stroke->y >= top;
        stroke->y -= moves ? skipped : 0;
        if (stroke->y < bottom && (!moves || stroke->y >= top))
            canvas->strokes.items[kept++] = *stroke;
    }
    canvas->strokes.count = kept;
    canvas->y = (int)min64(bottom, canvas->y - skipped);
}

void canvas_print(const struct canvas *canvas, FILE *out)
{
    int x = 0;
    int y = 0;
    vec_each (stroke, &canvas->strokes) {
        const char *text = canvas->text + stroke->offset;
        size_t length = stroke->length;
        while (length && text[length - 1] == ' ')
            length--;
        for (; y < stroke->y; y++, x = 0)
            fputc('\n', out);
        if (!length)
            continue;
        fprintf(out, "%*s%.*s", stroke->x - x, "", (int)length, text);
        x = stroke->x + stroke->width - (int)(stroke->length - length);
    }
    for (; y < canvas->y; y++)
        fputc('\n', out);
}

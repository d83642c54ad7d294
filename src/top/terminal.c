#include "top/terminal.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "base/memory.h"
#include "top/terminal_signals.h"

#define ESCAPE_DELAY_MS 50
#define CONTROL(letter) ((letter) - '@')

static const struct {
    attr_t attributes;
    short colour; /* 0 for the terminal's own */
} looks[STYLES] = {
    [STYLE_STRONG] = {A_BOLD},
    [STYLE_FAINT] = {A_DIM},
    [STYLE_HEADING] = {A_REVERSE},
    [STYLE_SORTED] = {A_BOLD | A_UNDERLINE},
    [STYLE_CHOSEN] = {A_REVERSE, COLOR_CYAN},
    [STYLE_TRUTH] = {A_NORMAL, COLOR_GREEN},
    [STYLE_CLAIM] = {A_NORMAL, COLOR_CYAN},
    [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
    [STYLE_CRITICAL] = {A_BOLD, COLOR_RED},
};

/* Terminals send either of two sequences for a key, whichever their description has. */
static const struct {
    int code;
    enum press press;
    const char *sequences[2];
} named_keys[] = {
    {KEY_UP, PRESS_UP, {"\033[A", "\033OA"}},         {KEY_DOWN, PRESS_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, PRESS_RIGHT, {"\033[C", "\033OC"}},   {KEY_LEFT, PRESS_LEFT, {"\033[D", "\033OD"}},
    {KEY_HOME, PRESS_HOME, {"\033[H", "\033[1~"}},    {KEY_END, PRESS_END, {"\033[F", "\033[4~"}},
    {KEY_PPAGE, PRESS_PAGE_UP, {"\033[5~"}},          {KEY_NPAGE, PRESS_PAGE_DOWN, {"\033[6~"}},
    {KEY_BACKSPACE, PRESS_BACKSPACE, {"\177", "\b"}}, {KEY_ENTER, PRESS_ENTER, {"\r"}},
};

static struct {
    SCREEN *screen;
    FILE *keys;
    int signals;
    bool has_colours, has_gone;
} terminal;

bool terminal_has_unicode(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    if (!locale)
        return false;
    bool is_utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return is_utf8;
}

static void choose_colours(void)
{
    const char *no_colour = getenv("NO_COLOR");
    terminal.has_colours = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                           use_default_colors() == OK;
    for (short style = 0; terminal.has_colours && style < STYLES; style++)
        if (looks[style].colour)
            init_pair(style, looks[style].colour, -1);
}

/* What endwin() would send, for a handler that may not call it. Padding is left out. */
static char *farewell(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    char *text = memory_printf("\r");
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        const char *padding = sequence ? strstr(sequence, "$<") : NULL;
        if (sequence)
            memory_append(&text, "%.*s", padding ? (int)(padding - sequence) : INT16_MAX, sequence);
    }
    return text;
}

static void fit(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

static bool can_move_cursor(void)
{
    int status = 0;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool can = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can;
}

bool terminal_open(FILE *keys, struct error *error)
{
    const char *name = getenv("TERM");
    terminal.keys = keys;
    terminal.signals = terminal_signals_take(error);
    if (terminal.signals < 0)
        return false;
    terminal.screen = can_move_cursor() ? newterm(NULL, stdout, keys) : NULL;
    if (!terminal.screen) {
        terminal_close();
        return error_set(error, "cannot draw on a terminal with TERM=%s; set TERM, or use -b",
                         name ? name : "");
    }
    AUTO_FREE char *sequences = farewell();
    terminal_signals_arm(sequences);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        for (size_t j = 0; j < 2 && named_keys[i].sequences[j]; j++)
            define_key(named_keys[i].sequences[j], named_keys[i].code);
    choose_colours();
    /* Until it has once been resumed, ncurses makes a write for each move of the cursor. */
    endwin();
    refresh();
    fit();
    return true;
}

void terminal_close(void)
{
    if (terminal.screen) {
        endwin();
        delscreen(terminal.screen);
    }
    terminal.screen = NULL;
    terminal_signals_disarm();
    close(terminal.signals);
    fclose(terminal.keys);
}

void terminal_open_canvas(struct canvas *canvas)
{
    canvas_open(canvas, COLS, LINES);
}

void terminal_show(const struct canvas *canvas)
{
    erase();
    vec_each (stroke, &canvas->strokes) {
        bool is_coloured = terminal.has_colours && looks[stroke->style].colour;
        attr_set(looks[stroke->style].attributes, is_coloured ? (short)stroke->style : 0, NULL);
        mvaddnstr(stroke->y, stroke->x, canvas->text + stroke->offset, (int)stroke->length);
    }
    refresh();
}

void terminal_wait(int fd, int timeout_ms)
{
    struct pollfd fds[] = {
        {fileno(terminal.keys), POLLIN}, {terminal.signals, POLLIN}, {fd, POLLIN}};
    poll(fds, COUNT_OF(fds), timeout_ms);
    terminal.has_gone |= (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
}

static int obey(int number)
{
    if (number == SIGINT || number == SIGTERM || number == SIGHUP)
        return PRESS_QUIT;
    if (number == SIGCONT) {
        /* After SIGSTOP, which cannot be caught, a shell has set its own modes. */
        terminal_signals_stop(0);
        reset_prog_mode();
        keypad(stdscr, TRUE);
    } else if (number != SIGWINCH) {
        endwin();
        terminal_signals_stop(number);
        refresh();
    }
    fit();
    return PRESS_REDRAW;
}

int terminal_read(void)
{
    int number = terminal_signals_read(terminal.signals);
    if (terminal.has_gone || number)
        return terminal.has_gone ? PRESS_QUIT : obey(number);
    int code = getch();
    if (code == CONTROL('L'))
        return obey(SIGWINCH);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if (code == named_keys[i].code)
            return (int)named_keys[i].press;
    /* A sequence that we do not know must not be taken for Esc and some keys. */
    if (code == PRESS_ESCAPE) {
        int next = getch();
        if (next == '[') {
            do
                next = getch();
            while (next >= ' ' && next < '@');
            return PRESS_OTHER;
        }
        if (next != ERR)
            ungetch(next);
    }
    return code == ERR ? PRESS_NONE : code <= UINT8_MAX ? code : PRESS_OTHER;
}

#include "cli/top/screen.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cli/text.h"

enum { DEFAULT_HEIGHT = 24 };

/* The alternate screen, no cursor, and no wrapping; and their opposites. */
#define TAKE_OVER "\033[?1049h\033[?25l\033[?7l"
#define HAND_BACK "\033[?7h\033[?25h\033[?1049l"
/* A terminal that knows these two escapes shows a frame only once it is whole. */
#define HOLD "\033[?2026h"
#define RELEASE "\033[?2026l"
#define CLEAR "\033[H\033[J"

static struct termios original;

void screen_enter(void) {
    static char frame[1 << 16];
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    tcgetattr(STDIN_FILENO, &original);
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    keys.c_iflag &= ~(tcflag_t)IXON;
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(TAKE_OVER, stdout);
}

void screen_leave(void) {
    fputs(HAND_BACK, stdout);
    fflush(stdout);
    /* Keys that were meant for us must not reach the shell. */
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &original);
}

int screen_height(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row
                                                                       : DEFAULT_HEIGHT;
}

void screen_begin_frame(void) { fputs(HOLD CLEAR, stdout); }

void screen_end_frame(void) {
    fputs(RELEASE, stdout);
    fflush(stdout);
}

static void write_cut(terminal_style style, const char *text) {
    g_autofree char *safe = text_line(text);
    g_autofree char *cut = text_shorten(safe, MAX(terminal_width(stdout), 1), false);
    terminal_write(stdout, style, cut);
}

void screen_line(terminal_style style, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    write_cut(style, text);
    putchar('\n');
}

void screen_footer(const char *text) {
    printf("\033[%d;1H", screen_height());
    write_cut(STYLE_DIM, text);
}

#define NCURSES_WIDECHAR 1

#include <sys/ioctl.h>
#include <sys/param.h>

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "core/base/text.h"
#include "tui/dashboard/terminal.h"

#define ESCAPE_MS 25
#define SIDE_MAX 2000

struct terminal {
	SCREEN *screen;
	FILE *input;
	attr_t attributes[ROLES];
	short pairs[ROLES];
	struct canvas shown;
};

/* What a signal handler needs to put the terminal back. */
static struct {
	struct termios modes;
	char sequence[256];
	int fd;
} rescue;

static const int fatal_signals[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGUSR1,
	SIGUSR2, SIGALRM, SIGXCPU };

static void
restore_and_die(int number)
{
	if (write(STDOUT_FILENO, rescue.sequence, strlen(rescue.sequence)) != -1)
		tcsetattr(rescue.fd, TCSANOW, &rescue.modes);
	signal(number, SIG_DFL);
	raise(number);
}

/* Leaves alone any handler that is there already, such as a sanitizer's. */
static void
replace_handlers(void (*from)(int), void (*to)(int))
{
	struct sigaction old;

	for (size_t i = 0; i < COUNT(fatal_signals); i++)
		if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == from)
			signal(fatal_signals[i], to);
}

static void
prepare_rescue(bool mouse)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	snprintf(rescue.sequence, sizeof(rescue.sequence), "%s", mouse ? "\033[?1006;1000l" : "");
	for (size_t i = 0; i < COUNT(capabilities); i++) {
		const char *text = tigetstr(capabilities[i]);

		if (text != NULL && strchr(text, '$') == NULL)
			append(rescue.sequence, sizeof(rescue.sequence), "%s", text);
	}
	replace_handlers(SIG_DFL, restore_and_die);
}

/* New terminals are often unknown to a server's database, and all of them speak xterm. */
static SCREEN *
open_screen(FILE *input)
{
	const char *names[] = { getenv("TERM"), "xterm-256color", "xterm", "vt100" };
	SCREEN *screen = NULL;

	for (size_t i = 0; screen == NULL && i < COUNT(names); i++)
		if (names[i] != NULL && !text_is(names[i], "") && !text_is(names[i], "unknown"))
			screen = newterm(names[i], stdout, input);
	return screen;
}

bool
terminal_usable(void)
{
	int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC);

	if (fd != -1)
		close(fd);
	return (fd != -1 || isatty(STDIN_FILENO)) && !text_is(getenv("TERM"), "dumb");
}

struct terminal *
terminal_open(bool mouse, struct error *err)
{
	/* Standard input may be a pipe that is being shown. */
	FILE *input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	struct terminal *t;

	if (input == NULL || tcgetattr(rescue.fd = fileno(input), &rescue.modes) == -1) {
		error_set(
		    err, "no terminal to read keys from (%s); try `optop report`", strerror(errno));
		return NULL;
	}
	t = xcalloc(1, sizeof(*t));
	t->input = input;
	if ((t->screen = open_screen(input)) == NULL) {
		error_set(err,
		    "no terminal description is installed, not even xterm's; try `optop report`");
		free(t);
		return NULL;
	}
	prepare_rescue(mouse);
	raw();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	leaveok(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_MS);
	curs_set(0);
	if (has_colors() && text_is(getenv("NO_COLOR"), "") && start_color() == OK)
		use_default_colors();
	if (mouse) {
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
		mouseinterval(0);
	}
	return t;
}

void
terminal_close(struct terminal *t)
{
	if (t == NULL)
		return;
	endwin();
	delscreen(t->screen);
	replace_handlers(restore_and_die, SIG_DFL);
	if (t->input != stdin)
		fclose(t->input);
	free(t->shown.cells);
	free(t);
}

int
terminal_fd(const struct terminal *t)
{
	return fileno(t->input);
}

void
terminal_set_theme(struct terminal *t, const struct theme *theme)
{
	static const attr_t attributes[] = { A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE };

	for (enum role role = 0; role < ROLES; role++) {
		/* Direct-colour terminals take numbers past 7 for red, green and blue. */
		struct style style = theme_style(theme, role, COLORS > 256 ? 8 : COLORS);
		bool coloured =
		    style.colour != COLOUR_DEFAULT || style.background != COLOUR_DEFAULT;

		t->attributes[role] = A_NORMAL;
		for (size_t i = 0; i < COUNT(attributes); i++)
			t->attributes[role] |= style.attributes & 1u << i ? attributes[i] : 0;
		t->pairs[role] = (short)(coloured ? role + 1 : 0);
		if (coloured)
			init_pair(t->pairs[role], (short)style.colour, (short)style.background);
	}
	t->shown.height = 0;
}

void
terminal_fit(struct terminal *t, struct canvas *canvas)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
		int rows = MIN(size.ws_row, SIDE_MAX), columns = MIN(size.ws_col, SIDE_MAX);

		if (rows != LINES || columns != COLS) {
			resize_term(rows, columns);
			terminal_repaint(t);
		}
	}
	canvas_reset(canvas, MIN(COLS, SIDE_MAX), MIN(LINES, SIDE_MAX));
}

static void
show_row(const struct terminal *t, const struct cell *cells, int y, int width)
{
	cchar_t line[SIDE_MAX];
	int n = 0;

	for (const struct cell *cell = cells; cell < cells + width; cell++) {
		const wchar_t text[] = { (wchar_t)cell->code, (wchar_t)cell->mark, 0 };

		if (cell->code != 0)
			setcchar(&line[n++], text, t->attributes[cell->role], t->pairs[cell->role],
			    NULL);
	}
	mvadd_wchnstr(y, 0, line, n);
}

void
terminal_show(struct terminal *t, const struct canvas *canvas)
{
	bool fresh = t->shown.width != canvas->width || t->shown.height != canvas->height;
	size_t width = (size_t)canvas->width;

	if (fresh)
		canvas_reset(&t->shown, canvas->width, canvas->height);
	for (int y = 0; y < canvas->height; y++) {
		const struct cell *cells = canvas->cells + (size_t)y * width;
		struct cell *shown = t->shown.cells + (size_t)y * width;

		if (fresh || memcmp(shown, cells, width * sizeof(*cells)) != 0)
			show_row(t, memcpy(shown, cells, width * sizeof(*cells)), y, canvas->width);
	}
	wnoutrefresh(stdscr);
	doupdate();
}

void
terminal_repaint(struct terminal *t)
{
	t->shown.height = 0;
	clearok(curscr, TRUE);
}

/* The handler that curses has for SIGTSTP restores the terminal, and takes it back afterwards. */
void
terminal_suspend(struct terminal *t)
{
	kill(0, SIGTSTP);
	terminal_repaint(t);
}

static struct key_press
mouse_key(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return (struct key_press){ K_F0, 0, 0 };
	return (struct key_press){ event.bstate & BUTTON4_PRESSED ? K_UP :
		    event.bstate & BUTTON5_PRESSED		  ? K_DOWN :
		    event.bstate & BUTTON1_PRESSED		  ? K_CLICK :
								    K_F0,
		event.y, event.x };
}

/* Keys that mean nothing to us come out as F0, which nothing is bound to. */
struct key_press
terminal_key(struct terminal *t)
{
	static const uint32_t keys[][2] = { { KEY_UP, K_UP }, { KEY_DOWN, K_DOWN },
		{ KEY_LEFT, K_LEFT }, { KEY_RIGHT, K_RIGHT }, { KEY_PPAGE, K_PAGE_UP },
		{ KEY_NPAGE, K_PAGE_DOWN }, { KEY_HOME, K_HOME }, { KEY_END, K_END },
		{ KEY_BTAB, K_BACK_TAB }, { KEY_ENTER, K_ENTER }, { KEY_BACKSPACE, K_BACKSPACE } };
	wint_t code;
	int kind = get_wch(&code);

	(void)t;
	if (kind == ERR)
		return (struct key_press){ K_NONE, 0, 0 };
	if (kind == OK)
		return (struct key_press){ code == '\r' ? K_ENTER :
			    code == '\b'		? K_BACKSPACE :
			    code == 0			? K_F0 :
							  code,
			0, 0 };
	if (code == KEY_MOUSE)
		return mouse_key();
	for (size_t i = 0; i < COUNT(keys); i++)
		if (keys[i][0] == code)
			return (struct key_press){ keys[i][1], 0, 0 };
	return (struct key_press){ code > KEY_F0 && code <= KEY_F(12) ? K_F(code - KEY_F0) : K_F0,
		0, 0 };
}

bool
terminal_gone(const struct terminal *t)
{
	struct pollfd ready = { terminal_fd(t), POLLIN, 0 };
	int waiting;

	/* A background job that cannot be stopped gets EIO for every read, with bytes waiting. */
	return poll(&ready, 1, 0) > 0 &&
	    (ioctl(ready.fd, FIONREAD, &waiting) == -1 || waiting == 0 ||
		(tcgetpgrp(ready.fd) != -1 && tcgetpgrp(ready.fd) != getpgrp()));
}

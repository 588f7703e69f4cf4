#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "keyboard.h"
#include "plain_terminal.h"
#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/base/window.h"

enum {
	ESCAPE_DELAY_MS = 50,
	LARGEST_SIDE = 2000,
	/* For the main loop to act on a signal that asks us to end. */
	GRACE_S = 1,
};

/* A mutable global: a signal handler has no other way to find it. */
static struct {
	struct termios modes;
	char sequence[256];
	size_t length;
	volatile sig_atomic_t has_terminal;
	volatile sig_atomic_t ending_signal;
} rescue;

/* Never waits for the terminal, which may have stalled. */
static void restore_terminal(void)
{
	const int flags = fcntl(STDOUT_FILENO, F_GETFL);

	tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
	/* TCOON undoes a Ctrl-S only after TCOOFF. */
	tcflow(STDOUT_FILENO, TCOOFF);
	tcflow(STDOUT_FILENO, TCOON);
	fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
	if (write(STDOUT_FILENO, rescue.sequence, rescue.length) < (ssize_t)rescue.length) {
		tcflush(STDOUT_FILENO, TCOFLUSH);
		(void)!write(STDOUT_FILENO, rescue.sequence, rescue.length);
	}
	fcntl(STDOUT_FILENO, F_SETFL, flags);
}

static void rescue_and_die(int signal_number)
{
	if (signal_number == SIGBUS)
		window_catch_fault();
	(void)signal(signal_number, SIG_DFL);
	if (rescue.has_terminal)
		restore_terminal();
	(void)raise(signal_number);
}

static bool is_in_background(void)
{
	const pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void mask_signal(int how, int signal_number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal_number);
	pthread_sigmask(how, &set, NULL);
}

static void end_at_once(int unused)
{
	(void)unused;
	if (rescue.has_terminal && !is_in_background())
		restore_terminal();
	(void)signal(rescue.ending_signal, SIG_DFL);
	(void)raise(rescue.ending_signal);
	mask_signal(SIG_UNBLOCK, rescue.ending_signal); /* its own handler may be running */
}

/* The main loop may be stuck in a write to the terminal, or stopped for one in the background. */
static void ask_to_end(int signal_number)
{
	const int saved_errno = errno;

	if (rescue.ending_signal)
		return;
	rescue.ending_signal = signal_number;
	if (is_in_background())
		end_at_once(0);
	(void)signal(SIGALRM, end_at_once);
	alarm(GRACE_S);
	(void)raise(SIGWINCH); /* wakes the main loop */
	errno = saved_errno;
}

static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP };
	const struct sigaction rescuing = { .sa_handler = rescue_and_die,
					    .sa_flags = SA_NODEFER | SA_ONSTACK };

	if (has_mouse())
		string_append(rescue.sequence, sizeof rescue.sequence, "\033[?1006;1000l");
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);

		if (sequence && !strchr(sequence, '$')) /* padding needs curses to send it */
			string_append(rescue.sequence, sizeof rescue.sequence, "%s", sequence);
	}
	rescue.length = strlen(rescue.sequence);
	thread_add_signal_stack();
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigaction(faults[i], &rescuing, NULL);
}

static bool is_ignored(int signal_number)
{
	struct sigaction now;

	return sigaction(signal_number, NULL, &now) || now.sa_handler == SIG_IGN;
}

static void catch_ending(int signal_number)
{
	const struct sigaction asking = { .sa_handler = ask_to_end, .sa_flags = SA_RESTART };

	if (!is_ignored(signal_number))
		sigaction(signal_number, &asking, NULL);
	mask_signal(SIG_UNBLOCK, signal_number);
}

/* Everything that would end or stop us wakes the main loop, unless it is being ignored. */
static int open_signals(void)
{
	static const int ending[] = { SIGHUP,  SIGINT,	SIGQUIT,   SIGTERM, SIGUSR1, SIGUSR2,
				      SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGCONT);
	if (!is_ignored(SIGTSTP))
		sigaddset(&set, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		catch_ending(ending[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		catch_ending(number);

	const int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

static void fit_to_window(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(MIN(size.ws_row, LARGEST_SIDE), MIN(size.ws_col, LARGEST_SIDE));
	clearok(curscr, TRUE);
}

static void open_input(struct terminal *terminal)
{
	terminal->input =
		isatty(STDIN_FILENO) ? NULL : fdopen(file_open(AT_FDCWD, "/dev/tty"), "r");
	terminal->input_fd = fileno(terminal->input ? terminal->input : stdin);
	if (!isatty(terminal->input_fd))
		terminal->input_fd = -1;
}

/* While GNU screen reports the mouse, it holds back a lone Esc until the next key. */
static bool is_in_gnu_screen(void)
{
	struct span type = span_of(termname());

	return getenv("STY") || span_strip_prefix(&type, "screen.");
}

static void set_modes(void)
{
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	keyboard_define_keys();
	nodelay(stdscr, TRUE);
	typeahead(-1);
	idlok(stdscr, TRUE); /* rows that move up or down together are scrolled, not sent again */
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	mouseinterval(0);
	if (!is_in_gnu_screen())
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | WHEEL_DOWN, NULL);
}

/* A node often lacks the description of the terminal that its user sits at. NULL means TERM. */
static const char *known_type(void)
{
	static const char *const types[] = { NULL, "xterm" };
	int outcome;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (setupterm(types[i], STDOUT_FILENO, &outcome) == OK) {
			del_curterm(cur_term);
			return types[i];
		}
	}
	plain_terminal_offer();
	return PLAIN_TERMINAL;
}

/*
 * Unless it finds SIGTSTP ignored at the start, ncurses ignores it during each refresh, which
 * discards a Ctrl-Z that is pending.
 */
static SCREEN *start_curses(FILE *input)
{
	const sighandler_t on_suspend = signal(SIGTSTP, SIG_IGN);
	SCREEN *screen = newterm(known_type(), stdout, input);

	(void)signal(SIGTSTP, on_suspend);
	return screen;
}

int terminal_open(struct terminal *terminal, struct error *error)
{
	*terminal = (struct terminal){ .signal_fd = open_signals() };
	if (terminal->signal_fd < 0) {
		error_set(error, "cannot watch for signals: %s", error_name(terminal->signal_fd));
		return terminal->signal_fd;
	}
	open_input(terminal);
	rescue.has_terminal = tcgetattr(STDOUT_FILENO, &rescue.modes) == 0;
	terminal->screen = start_curses(terminal->input ? terminal->input : stdin);
	if (!terminal->screen || !tigetstr("cup")) {
		terminal_close(terminal);
		error_set(error, "cannot draw on this terminal: set TERM, or use -b");
		return -ENOTTY;
	}
	set_modes();
	prepare_rescue();
	fit_to_window();
	/* Until it has resumed once, ncurses writes at each cursor move, not once a frame. */
	endwin();
	terminal_refresh();
	return 0;
}

/* With no second screen the frame stays, and the shell's prompt takes its last line. */
static void give_back(void)
{
	if (!tigetstr("rmcup") && tigetstr("cup")) {
		move(LINES - 1, 0);
		clrtoeol();
		refresh();
	}
	endwin();
}

void terminal_leave_frame(void)
{
	char line[LARGEST_SIDE * MB_LEN_MAX];

	if (isendwin() || !tigetstr("rmcup"))
		return;
	endwin();
	for (int y = 0; y < LINES - 1; y++) {
		if (mvinnstr(y, 0, line, (int)sizeof line - 1) == ERR)
			continue;

		struct span text = span_of(line);
		while (span_strip_suffix(&text, " "))
			continue;
		if (text.length && file_write(STDOUT_FILENO, text) == 0)
			file_write(STDOUT_FILENO, span_of("\n"));
	}
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		/* Killed while suspended, we are in the background: the terminal is the shell's. */
		if (!isendwin())
			give_back();
		delscreen(terminal->screen);
	}
	rescue.has_terminal = false;
	alarm(0);
	rescue.ending_signal = 0;
	if (terminal->input)
		(void)fclose(terminal->input);
	file_close(terminal->signal_fd);
}

/* Stops by SIGTSTP itself, which the kernel ignores where no shell could resume us. */
static void suspend(void)
{
	give_back();
	(void)raise(SIGTSTP);
	mask_signal(SIG_UNBLOCK, SIGTSTP);
	mask_signal(SIG_BLOCK, SIGTSTP);
}

int terminal_handle_signals(struct terminal *terminal)
{
	struct signalfd_siginfo info;

	while (read(terminal->signal_fd, &info, sizeof info) == (ssize_t)sizeof info &&
	       !rescue.ending_signal) {
		if (info.ssi_signo == SIGTSTP)
			suspend();
		else if (info.ssi_signo == SIGCONT && !isendwin())
			endwin(); /* after SIGSTOP: the next refresh then sets every mode again */
		fit_to_window();
	}
	return rescue.ending_signal;
}

void terminal_refresh(void)
{
	const bool is_resuming = isendwin();

	refresh();
	if (is_resuming) /* curses would do it only once the next key has been typed */
		keypad(stdscr, TRUE);
}

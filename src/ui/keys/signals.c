/* The menu of signals. */
#include <signal.h>

#include "targets.h"

static const struct {
	int number;
	const char *name;
	const char *effect;
} signals[] = {
	{ SIGTERM, "SIGTERM", "Ask it to end" },
	{ SIGKILL, "SIGKILL", "End it at once, with no clean-up" },
	{ SIGINT, "SIGINT", "Interrupt, as Ctrl-C does" },
	{ SIGHUP, "SIGHUP", "Hang up; many daemons reload" },
	{ SIGSTOP, "SIGSTOP", "Stop it until SIGCONT" },
	{ SIGCONT, "SIGCONT", "Let a stopped process go on" },
	{ SIGQUIT, "SIGQUIT", "End it with a core dump; Java prints its stacks" },
	{ SIGUSR1, "SIGUSR1", "Its meaning is up to the program" },
	{ SIGUSR2, "SIGUSR2", "Its meaning is up to the program" },
	{ SIGABRT, "SIGABRT", "Abort it with a core dump" },
	{ SIGTSTP, "SIGTSTP", "Stop it, as Ctrl-Z does" },
	{ SIGALRM, "SIGALRM", "A timer has run out" },
	{ SIGWINCH, "SIGWINCH", "The window has changed its size" },
};

static const char *signal_name(int number)
{
	size_t i = 0;

	while (signals[i].number != number)
		i++;
	return signals[i].name;
}

static void accept_signal(struct ui *ui)
{
	const int number = (int)dialog_entry(&ui->dialog)->value;

	targets_confirm(ui, &(struct action){ ACTION_SIGNAL, .argument = number },
			signal_name(number));
}

void signals_pick(struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter chooses  type a name or number  Esc cancels",
		.accept = accept_signal,
	};
	char text[TARGETS_TEXT_SIZE];

	if (!targets_fix(ui))
		return;
	dialog_open(ui, &menu, "Signal for %s", targets_describe(ui, ACTION_SIGNAL, text));
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		dialog_add(&ui->dialog,
			   string_printf(text, sizeof text, "%-2d %s", signals[i].number,
					 signals[i].name),
			   signals[i].effect, signals[i].number, MARK_NONE);
}

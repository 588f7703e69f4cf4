#include "chore.h"

#include <stdlib.h>

#include "proctop/base/clock.h"
#include "state.h"

#define LAST_CHORE_NS (250 * NS_PER_MS)

static void free_chore(struct errand *errand)
{
	free(CONTAINER_OF(errand, struct chore, errand));
}

struct chore *chore_new(struct ui *ui, size_t size)
{
	struct chore *chore = ui->chore ? NULL : calloc(1, size);

	if (chore)
		chore->errand.destroy = free_chore;
	else
		screen_say(ui, STYLE_BAD,
			   ui->chore ? "Still busy with the last request." : "Out of memory.");
	return chore;
}

void chore_start(struct ui *ui, struct chore *chore)
{
	const int result = errand_start(&chore->errand);

	if (result < 0)
		screen_say(ui, STYLE_BAD, "Cannot start a thread: %s.", error_name(result));
	else
		ui->chore = chore;
}

void chore_finish(struct ui *ui)
{
	struct chore *chore = ui->chore;

	if (!chore || !errand_is_done(&chore->errand))
		return;
	ui->chore = NULL;
	chore->finish(chore, ui);
	errand_drop(&chore->errand);
}

void chore_leave(struct ui *ui)
{
	if (!ui->chore)
		return;
	errand_await(&ui->chore->errand, LAST_CHORE_NS);
	errand_drop(&ui->chore->errand);
}

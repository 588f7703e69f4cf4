#include "gpu_pane.h"

bool gpu_pane_suits(const struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	return row && ui->query->shows_gpus && ui->query->table.view->subject == SUBJECT_TASK &&
	       ui->spec->view != VIEW_COUNTERS &&
	       query_value(ui->query, pane_column(ui, "gpu_ids"), row).text;
}

static void draw_gpus(struct pane *pane)
{
	const struct pane_line lines[] = { { "busy", pane_column(pane->ui, "gpu") },
					   { "mem", pane_column(pane->ui, "gpu_mem") } };
	const char *ids = pane_value(pane, "gpu_ids").text;
	const struct value gpus = pane_value(pane, "gpu_alloc");
	char texts[2][320];

	pane_draw_lines(pane, lines, ARRAY_SIZE(lines));
	string_printf(texts[1], sizeof texts[1], "On GPU %s", ids ? ids : "");
	string_printf(texts[0], sizeof texts[0], "On GPU %s; its job has %.0f", ids ? ids : "",
		      gpus.number);
	PANE_SAY(pane, STYLE_PLAIN, 1, texts[gpus.number < 1], texts[1]);
	PANE_SAY(pane, STYLE_FAINT, pane_word_rows(pane),
		 "busy: per cent of the time with any work on a GPU; G lists the GPUs",
		 "busy: time with any work", "");
}

const struct pane_kind gpu_pane = { "GPU", "gpu gpu_mem", "gpu_ids gpu_alloc", .draw = draw_gpus };

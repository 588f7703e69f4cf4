/* In the CPUs view: where the time of the selected CPU goes. */
#include "pane.h"

static void draw_busy(struct pane *pane)
{
	const struct pane_line lines[] = { { "all", pane_column(pane->ui, "cpu") },
					   { "user", pane_column(pane->ui, "cpu_user") },
					   { "system", pane_column(pane->ui, "cpu_system") },
					   { "irq", pane_column(pane->ui, "cpu_irq") } };

	pane_draw_lines(pane, lines, ARRAY_SIZE(lines));
	PANE_SAY(pane, STYLE_FAINT, 1,
		 pane->row->kind == ROW_ENTITY ? "Enter lists who runs on it"
					       : "Enter lists its CPUs");
	PANE_SAY(pane, STYLE_FAINT, pane->rows,
		 "system is time in the kernel, and irq its part in interrupts",
		 "irq is part of system");
}

static void draw_idle(struct pane *pane)
{
	const struct pane_line lines[] = { { "idle", pane_column(pane->ui, "cpu_idle") },
					   { "iowait", pane_column(pane->ui, "cpu_iowait") },
					   { "steal", pane_column(pane->ui, "cpu_steal") } };

	pane_draw_lines(pane, lines, ARRAY_SIZE(lines));
	PANE_SAY(pane, STYLE_FAINT, 1, "iowait: idle while a task waits for I/O",
		 "iowait: idle, awaiting I/O", "");
	PANE_SAY(pane, STYLE_FAINT, 1, "steal: taken by the hypervisor", "");
}

const struct pane_kind busy_cpu_pane = { "Busy time", "cpu cpu_user cpu_system cpu_irq", "",
					 .draw = draw_busy };
const struct pane_kind idle_cpu_pane = { "Other time", "cpu_idle cpu_iowait cpu_steal", "",
					 .draw = draw_idle };

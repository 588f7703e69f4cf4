/* The header's line for GPUs: of the node that the screen is narrowed to, or of all nodes. */
#include <string.h>

#include "draw.h"
#include "proctop/derive/gpus.h"
#include "proctop/derive/rates.h"
#include "proctop/query/cell.h"
#include "proctop/query/tally.h"

enum {
	FIGURE_CELLS = 45, /* as in the lines above, so that the meters are in line */
	WIDEST_METER = 64,
};

/* Busy shares and power are of whole GPUs, and memory is of their instances where they have some.
 */
struct gpu_totals {
	size_t count;
	size_t measured;
	size_t idle;
	size_t lost;
	struct gathered busy, mem, mem_total, watts, celsius;
	double shares[WIDEST_METER];
};

static void add_gpu(struct gpu_totals *totals, const struct member *gpu)
{
	const struct value busy = gpu_share(gpu, GPU_BUSY);

	if (!gpu_has_flag(gpu->entity, GPU_IS_SPLIT)) {
		gathered_add(&totals->mem, gpu_gauge(gpu->entity, GPU_MEM_USED));
		gathered_add(&totals->mem_total, gpu_gauge(gpu->entity, GPU_MEM_TOTAL));
	}
	if (entity_has(gpu->entity, GPU_INSTANCE))
		return;
	if (totals->count < WIDEST_METER)
		totals->shares[totals->count] = value_is_known(busy) ? busy.number / 100 : -1;
	totals->count++;
	totals->measured += value_is_known(busy);
	totals->idle += busy.status == STATUS_OK && busy.number < GPU_LEAST_WORK;
	totals->lost += gpu_has_flag(gpu->entity, GPU_IS_LOST);
	gathered_add(&totals->busy, busy);
	gathered_add(&totals->watts, gpu_watts(gpu));
	if (entity_has(gpu->entity, GPU_CELSIUS))
		gathered_raise(&totals->celsius, gpu_gauge(gpu->entity, GPU_CELSIUS));
}

static void add_node(struct gpu_totals *totals, const struct interval *interval)
{
	for (size_t i = 0; i < snapshot_gpu_count(interval->now); i++) {
		const struct member gpu = entity_member(interval, LIST_GPUS, i);

		add_gpu(totals, &gpu);
	}
}

/* A bar for each where there is room, or else a cell for each, or one bar for all. */
static void draw_meter(const struct gpu_totals *totals, struct pen pen, struct value mean)
{
	const int count = (int)MIN(totals->count, WIDEST_METER + 1);
	const int cells = (pen_room(&pen) + 1) / count;

	if (cells < 1 || count > WIDEST_METER) {
		paint_bar(&pen, STYLE_GRAPH, mean.number / 100, 0, pen_room(&pen));
		return;
	}
	for (int i = 0; i < count; i++) {
		if (totals->shares[i] < 0)
			paint_repeat(&pen, STYLE_FAINT, "?", 1);
		else if (cells >= LEAST_CELLS_PER_BAR)
			paint_bar(&pen, STYLE_GRAPH, totals->shares[i], 0, cells - 1);
		else
			paint_level(&pen, STYLE_GRAPH, totals->shares[i]);
		paint_blank(&pen, totals->shares[i] >= 0 && cells >= LEAST_CELLS_PER_BAR ? 1
				  : cells >= LEAST_CELLS_PER_BAR			 ? cells - 1
								 : cells > 1);
	}
}

static void put(const struct ui *ui, struct pen *pen, const char *word, struct gathered figure,
		enum unit unit, const char *suffix)
{
	const struct label label = value_label(value_of(figure.number), unit, ui->spec);

	if (!figure.is_known ||
	    (int)(strlen(word) + strlen(label.text) + strlen(suffix)) >= pen_room(pen))
		return;
	paint(pen, STYLE_FAINT, word);
	paintf(pen, STYLE_PLAIN, "%s%s%s", label.text, suffix,
	       gathered_value(figure).status == STATUS_PARTIAL ? "+" : "");
}

static void draw_figures(const struct ui *ui, struct pen *pen, const struct gpu_totals *totals)
{
	if (totals->lost)
		paintf(pen, STYLE_BAD, "  %zu lost", totals->lost);
	put(ui, pen, "  memory ", totals->mem, UNIT_MEMORY, "");
	if (totals->mem.is_known)
		put(ui, pen, "/", totals->mem_total, UNIT_MEMORY, "");
	put(ui, pen, "  ", totals->watts, UNIT_INTEGER, "W");
	put(ui, pen, "  ", totals->celsius, UNIT_INTEGER, pen_symbol(pen, "°C", "C"));
	if (totals->idle && totals->count > 1)
		put(ui, pen, "  idle ", (struct gathered){ (double)totals->idle, .is_known = true },
		    UNIT_INTEGER, "");
}

void gpu_line_draw(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);
	struct gpu_totals totals = { 0 };

	for (size_t i = 0; i < ui->query->hosts.count; i++)
		if (!ui_chosen_host(ui) || ui_chosen_host(ui) == &ui->query->hosts.items[i])
			add_node(&totals, &ui->query->hosts.items[i].interval);
	paint(&pen, STYLE_STRONG, "GPU ");
	if (!totals.count) {
		paint(&pen, STYLE_FAINT,
		      ui_chosen_host(ui) && !snapshot_has_gpus(ui_chosen_host(ui)->interval.now)
			      ? "none"
			      : "pending");
		return;
	}

	struct value mean = gathered_value(totals.busy);
	mean.number /= (double)MAX(totals.measured, 1);
	if (totals.measured && totals.measured < totals.count) /* no bound of either kind */
		mean.status = STATUS_OK;

	struct label percent = value_label(mean, UNIT_INTEGER, ui->spec);
	string_append(percent.text, sizeof percent.text, "%s", value_is_known(mean) ? "%" : "");
	paint_right(&pen, STYLE_PLAIN, percent.text, (int)strlen("100%"));
	paint(&pen, STYLE_FAINT, " of ");
	paintf(&pen, STYLE_PLAIN, "%zu ", totals.measured ? totals.measured : totals.count);

	const struct pen meter =
		pen_take(&pen, CLAMP(pen_room(&pen) - FIGURE_CELLS, 0, WIDEST_METER));
	if (totals.measured)
		draw_meter(&totals, meter, mean);
	draw_figures(ui, &pen, &totals);
}

/* What the row reads and writes, how much of that reaches a disk, and in which file. */
#include <math.h>
#include <string.h>

#include "pane.h"
#include "proctop/query/cell.h"

/* Sums over the whole history: words that followed each sample would flicker. */
struct io_sums {
	double read, write, disk_read, disk_write, children;
};

static double sum_of(const struct pane *pane, const char *column)
{
	const struct history_series series = pane_series(pane, column);
	double sum = 0;

	for (size_t i = 0; i < HISTORY_LENGTH; i++)
		sum += fmax((double)series.values[i], 0);
	return sum;
}

static void describe_totals(struct pane *pane)
{
	const struct value read = pane_value(pane, "read_total");
	const struct label read_label = value_label(read, UNIT_BYTES, pane->ui->spec);
	const struct label written =
		value_label(pane_value(pane, "write_total"), UNIT_BYTES, pane->ui->spec);
	char texts[3][160];

	if (!value_is_known(read) || pane->rows <= 0)
		return;
	string_printf(texts[0], sizeof texts[0],
		      "So far, with its ended children: %s read, %s written", read_label.text,
		      written.text);
	string_printf(texts[1], sizeof texts[1], "So far: %s read, %s written", read_label.text,
		      written.text);
	string_printf(texts[2], sizeof texts[2], "So far %s in, %s out", read_label.text,
		      written.text);
	PANE_SAY(pane, STYLE_FAINT, 1, texts[0], texts[1], texts[2], "");
}

static void describe_silence(struct pane *pane)
{
	const struct history_series reads = pane_series(pane, "read");
	size_t samples = 1;
	char text[64];

	while (samples < HISTORY_LENGTH && !isnan(reads.values[HISTORY_LENGTH - 1 - samples]))
		samples++;
	string_printf(text, sizeof text, "No I/O in the last %s",
		      history_span_label(pane->ui, samples).text);
	PANE_SAY(pane, STYLE_PLAIN, pane->rows, text);
	describe_totals(pane);
}

static void explain_gap(struct pane *pane, const struct io_sums *sums)
{
	const bool is_of_reads =
		fabs(sums->read - sums->disk_read) >= fabs(sums->write - sums->disk_write);

	if (pane->is_compact)
		PANE_SAY(pane, STYLE_FAINT, 1,
			 sums->disk_read + sums->disk_write > 1.1 * (sums->read + sums->write)
				 ? "disk counts mmap too"
				 : "disk omits cache, pipes");
	else if (is_of_reads && sums->disk_read > 1.1 * sums->read)
		PANE_SAY(pane, STYLE_FAINT, 1,
			 "disk read also counts mmap and read-ahead; read does not",
			 "disk read adds mmap and read-ahead", "disk read counts mmap too");
	else if (is_of_reads)
		PANE_SAY(pane, STYLE_FAINT, 1, "read also counts the page cache, pipes and sockets",
			 "read also counts the cache and pipes", "read adds cache, pipes");
	else if (sums->disk_write > 1.1 * sums->write)
		PANE_SAY(pane, STYLE_FAINT, 1,
			 "disk write counts whole pages, and mmap too; write does not",
			 "disk write adds whole pages and mmap", "disk write counts pages");
	else
		PANE_SAY(pane, STYLE_FAINT, 1,
			 "write also counts pipes, sockets, terminals and tmpfs",
			 "write also counts pipes and tmpfs", "write adds pipes, tmpfs");
}

static void name_busiest_file(struct pane *pane)
{
	const struct busiest_file *busiest = &pane->ui->busiest_file;
	const char *slash = strrchr(busiest->path, '/');
	const char *name = slash ? slash + 1 : busiest->path;
	char texts[4][sizeof busiest->path + 64];

	if (!row_id_equal(busiest->row, row_id_of(pane->row)))
		return;
	if (busiest->status == STATUS_NONE)
		PANE_SAY(pane, STYLE_FAINT, 1,
			 "Busiest file unknown: pipes, sockets and pread show no rate",
			 "Busiest file unknown: pipes or pread", "Busiest file unknown");
	if (busiest->status != STATUS_OK)
		return;
	string_printf(texts[0], sizeof texts[0], "Busiest file: %s, %s", busiest->path,
		      value_label_with_unit(value_of(busiest->rate), UNIT_BYTE_RATE, pane->ui->spec)
			      .text);
	string_printf(texts[1], sizeof texts[1], "Busiest file: %s", busiest->path);
	string_printf(texts[2], sizeof texts[2], "Busiest file: %s", name);
	string_printf(texts[3], sizeof texts[3], "File: %s", name);
	PANE_SAY(pane, STYLE_PLAIN, 1, texts[0], texts[1], texts[2], texts[3]);
}

static void draw_rates(struct pane *pane, bool has_children)
{
	const struct ui *ui = pane->ui;
	struct pane_line lines[5] = { { "read", pane_column(ui, "read") } };
	size_t count = 1;

	if (!pane->is_compact)
		lines[count++] = (struct pane_line){ "disk read", pane_column(ui, "disk_read") };
	lines[count++] = (struct pane_line){ "write", pane_column(ui, "write") };
	lines[count++] = pane->is_compact ? (struct pane_line){ "disk", pane_column(ui, "disk") }
					  : (struct pane_line){ "disk write",
								pane_column(ui, "disk_write") };
	if (has_children)
		lines[count++] = (struct pane_line){ pane->is_compact ? "child" : "children",
						     pane_column(ui, "children_io") };
	pane_draw_lines(pane, lines, count);
}

static void draw_io(struct pane *pane)
{
	const struct value read = pane_value(pane, "read");
	const struct io_sums sums = { sum_of(pane, "read"), sum_of(pane, "write"),
				      sum_of(pane, "disk_read"), sum_of(pane, "disk_write"),
				      sum_of(pane, "children_io") };
	const double own = sums.read + sums.write + sums.disk_read + sums.disk_write;

	if (!value_is_known(read) && (read.status != STATUS_PENDING || own == 0)) {
		pane_explain(pane, "I/O", read.status);
		if (read.status == STATUS_DENIED)
			PANE_SAY(pane, STYLE_FAINT, pane->rows,
				 "Press u to list your own processes", "u lists your own", "");
	} else if (own + sums.children == 0 && read.status != STATUS_PARTIAL) {
		describe_silence(pane);
	} else {
		draw_rates(pane, sums.children > 0);
		explain_gap(pane, &sums);
		name_busiest_file(pane);
		describe_totals(pane);
	}
}

const struct pane_kind io_pane = {
	"I/O",
	.graphed = "read write disk disk_read disk_write children_io",
	.others = "read_total write_total",
	.draw = draw_io,
};

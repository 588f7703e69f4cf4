/* RSS as one bar: the pages that are its own, its share of the shared ones, and the others' share.
 */
#include <math.h>
#include <string.h>

#include "pane.h"
#include "proctop/query/cell.h"

enum {
	SIZE_CELLS = 4,
	BRACE_CELLS = 11, /* " ┐ PSS 145M" */
	LEAST_BAR_CELLS = 8,
};

struct memory_parts {
	struct value rss;
	struct value pss;
	struct value sizes[FILL_COUNT];
};

/* The longest first. The members of a group also share pages with each other. */
static const char *const part_names[][4][FILL_COUNT] = {
	{ { "its own (USS)", "its share of shared pages", "the others' share of them" },
	  { "its own (USS)", "shared: its share", "shared: others' share" },
	  { "its own", "its share", "others' share" },
	  { "own", "share", "others' share" } },
	{ { "private to one process (USS)", "their share of shared pages",
	    "counted twice, or others' share" },
	  { "private (USS)", "their share", "counted twice, or others'" },
	  { "private", "their share", "overcounted" },
	  { "own", "share", "overcounted" } },
};

/* What RSS has gained since PSS was read belongs to none of the parts. */
static double rss_when_measured(const struct pane *pane, double rss)
{
	const struct history_series sizes = pane_series(pane, "rss");
	const struct history_series intervals =
		history_of_node(&pane->ui->history, pane->ui->query, NODE_SERIES_SECONDS);
	double age_s = pane_value(pane, "pss_age").number;
	float then = NAN;

	for (size_t i = HISTORY_LENGTH - 1; i > 0 && age_s > 0 && !isnan(sizes.values[i - 1]);
	     i--) {
		age_s -= (double)intervals.values[i];
		then = sizes.values[i - 1];
	}
	return fmin(rss, (double)then);
}

static struct memory_parts parts_of(const struct pane *pane)
{
	const struct value rss = pane_value(pane, "rss");
	const struct value pss = pane_value(pane, "pss");
	const struct value uss = pane_value(pane, "uss");
	const double others = rss_when_measured(pane, rss.number) - pss.number;

	/* Where some members are denied, their RSS is not known to be anyone else's. */
	return (struct memory_parts){
		rss,
		pss,
		{ uss,
		  { .number = fmax(pss.number - uss.number, 0), .status = pss.status },
		  pss.status == STATUS_PARTIAL ? value_missing(STATUS_NONE)
					       : value_of(fmax(others, 0)) },
	};
}

static int cells_of(const struct pane *pane, const char *text)
{
	return utf8_cells(span_of(text), pane->next.palette->charset);
}

static void draw_bar(struct pane *pane, const struct memory_parts *parts)
{
	const struct value growth = pane_value(pane, "mem_growth");
	const struct label rss = pane_size_label(pane, parts->rss);
	struct pen pen = pane_take_line(pane);
	struct label trend = { "" };
	double shares[FILL_COUNT];

	if (fabs(growth.number) >= 1024)
		string_printf(trend.text, sizeof trend.text, " %7s",
			      value_label_with_unit(growth, UNIT_GROWTH, pane->ui->spec).text);
	for (enum fill fill = 0; fill < FILL_COUNT; fill++)
		shares[fill] = parts->sizes[fill].number / parts->rss.number;

	const int figure_cells = (int)strlen(" RSS ") + MAX(cells_of(pane, rss.text), SIZE_CELLS);
	if (pen_room(&pen) - figure_cells - cells_of(pane, trend.text) < LEAST_BAR_CELLS)
		trend.text[0] = '\0';

	struct pen bar = pen_take(&pen, pen_room(&pen) - figure_cells - cells_of(pane, trend.text));
	paint_stack(&bar, shares);
	paint(&pen, STYLE_FAINT, trend.text);
	paint(&pen, STYLE_FAINT, " RSS ");
	paint_right(&pen, STYLE_PLAIN, rss.text, pen_room(&pen));
}

/* At the right end of the line, if it fits. */
static bool put_aside(const struct pane *pane, struct pen pen, const char *word, enum style style,
		      const char *figure)
{
	const int cells = cells_of(pane, word) + MAX(cells_of(pane, figure), SIZE_CELLS);

	if (cells >= pen_room(&pen))
		return false;
	paint_blank(&pen, pen_room(&pen) - cells);
	paint(&pen, STYLE_FAINT, word);
	paint_right(&pen, style, figure, pen_room(&pen));
	return true;
}

/* PSS is the sum of the first two parts. */
static void draw_brace(const struct pane *pane, const struct memory_parts *parts, struct pen first,
		       struct pen second)
{
	const struct label pss = pane_size_label(pane, parts->pss);
	const struct value age = pane_value(pane, "pss_age");
	const int x = first.right - BRACE_CELLS + 1 - MAX(cells_of(pane, pss.text) - SIZE_CELLS, 0);
	struct label when = { "" };

	if (x <= MAX(first.x, second.x)) {
		put_aside(pane, first, "PSS ", STYLE_STRONG, pss.text);
		return;
	}
	first.x = second.x = x;
	paint(&first, STYLE_FAINT, pen_symbol(&first, "┐", "\\"));
	paint(&second, STYLE_FAINT, pen_symbol(&second, "┘", "/"));
	put_aside(pane, first, "PSS ", STYLE_STRONG, pss.text);
	if (age.number >= 2)
		string_printf(when.text, sizeof when.text, "%s ago",
			      units_duration(age.number).text);
	if (!put_aside(pane, second, "", STYLE_FAINT, when.text))
		put_aside(pane, second, "", STYLE_FAINT, "old");
}

static void draw_legend(struct pane *pane, const struct memory_parts *parts)
{
	const char *const(*names)[FILL_COUNT] = part_names[pane->row->member_count > 1];
	const struct value swap = pane_value(pane, "swap");
	const int size_cells =
		MAX(cells_of(pane, pane_size_label(pane, parts->rss).text), SIZE_CELLS);
	const int room = pen_room(&pane->next) - BRACE_CELLS - size_cells - 3;
	struct pen lines[FILL_COUNT];

	for (size_t i = 1; i < ARRAY_SIZE(part_names[0]); i++)
		names += MAX(cells_of(pane, (*names)[FILL_FIRST]),
			     cells_of(pane, (*names)[FILL_SECOND])) > room;
	for (enum fill fill = 0; fill < FILL_COUNT; fill++) {
		struct pen *pen = &lines[fill];

		*pen = pane_take_line(pane);
		paint_fill(pen, fill, 1);
		paint_right(pen, STYLE_PLAIN, pane_size_label(pane, parts->sizes[fill]).text,
			    size_cells + 1);
		paint_blank(pen, 1);
		paint_cut(pen, STYLE_FAINT, span_of((*names)[fill]));
	}
	draw_brace(pane, parts, lines[FILL_FIRST], lines[FILL_SECOND]);
	if (swap.number > 0)
		put_aside(pane, lines[FILL_HOLLOW], "swap ", STYLE_PLAIN,
			  pane_size_label(pane, swap).text);
}

static void explain_parts(struct pane *pane, const struct memory_parts *parts)
{
	if (parts->pss.status == STATUS_PARTIAL)
		PANE_SAY(pane, STYLE_PLAIN, 1, "The PSS of some of them could not be read",
			 "Some PSS is missing");
	else if (pane->row->kind == ROW_THREAD)
		PANE_SAY(pane, STYLE_PLAIN, 1, "This is the memory of its whole process",
			 "Of its whole process");
	else if (pane->row->member_count > 1)
		PANE_SAY(pane, STYLE_PLAIN, 1,
			 "PSS is what they really use; RSS counts shared pages again",
			 "PSS is what they really use", "PSS is the true sum");
	else if (parts->sizes[FILL_HOLLOW].number < parts->rss.number / 20)
		PANE_SAY(pane, STYLE_PLAIN, 1,
			 "It shares little, so PSS, its fair share, is close to RSS",
			 "Nearly all of its memory is its own", "Nearly all of it is its own",
			 "Nearly all its own");
	else
		PANE_SAY(pane, STYLE_PLAIN, 1,
			 "PSS is its fair share; RSS counts shared pages in full",
			 "PSS is its fair share; RSS overcounts", "PSS is its fair share of RAM",
			 "PSS is its fair share");
}

static void describe_kinds(struct pane *pane)
{
	const struct value anon = pane_value(pane, "pss_anon");
	const struct label file = pane_size_label(pane, pane_value(pane, "pss_file"));
	const struct label shmem = pane_size_label(pane, pane_value(pane, "pss_shmem"));
	char full[160];
	char brief[160];

	if (!value_is_known(anon))
		return;
	string_printf(full, sizeof full, "Of PSS: heap and stacks %s, files %s, shared memory %s",
		      pane_size_label(pane, anon).text, file.text, shmem.text);
	string_printf(brief, sizeof brief, "anon %s, file %s, shm %s",
		      pane_size_label(pane, anon).text, file.text, shmem.text);
	PANE_SAY(pane, STYLE_FAINT, 1, full, brief);
}

/* Anyone may read how RSS divides by kind, though not who else maps it. */
static void describe_rss_alone(struct pane *pane, struct value pss)
{
	const struct value anon = pane_value(pane, "noshare");
	char kinds[160];

	if (!value_is_known(pss))
		pane_explain(pane, "PSS", pss.status);
	PANE_SAY(pane, STYLE_FAINT, MIN(pane->rows, 1),
		 "RSS is what it has in RAM, with shared pages counted in full",
		 "RSS includes shared pages", "");
	string_printf(kinds, sizeof kinds, "Of RSS: heap and stacks %s, files and shared memory %s",
		      pane_size_label(pane, anon).text,
		      pane_size_label(pane, pane_value(pane, "shr")).text);
	if (value_is_known(anon))
		PANE_SAY(pane, STYLE_FAINT, pane->rows, kinds, "");
}

static void draw_memory(struct pane *pane)
{
	const struct memory_parts parts = parts_of(pane);
	const struct task *task = pane->row->member_count == 1 ? row_task(pane->row) : NULL;
	const struct pane_line graphs[] = { { "RSS", pane_column(pane->ui, "rss") },
					    { "PSS", pane_column(pane->ui, "pss") } };

	if (task && !task_has_memory(task)) {
		PANE_SAY(pane, STYLE_FAINT, pane->rows,
			 task_is_kernel_thread(task) ? "A kernel thread has no memory of its own"
						     : "It has ended, and its memory is freed");
	} else if (!value_is_known(parts.pss) || parts.rss.number <= 0) {
		pane_draw_lines(pane, graphs, 1);
		describe_rss_alone(pane, parts.pss);
	} else {
		draw_bar(pane, &parts);
		draw_legend(pane, &parts);
		explain_parts(pane, &parts);
		if (pane->rows > (int)ARRAY_SIZE(graphs))
			describe_kinds(pane);
		pane_draw_lines(pane, graphs, ARRAY_SIZE(graphs));
	}
}

const struct pane_kind memory_pane = {
	"Memory",
	.graphed = "rss pss",
	.others = "uss swap pss_anon pss_file pss_shmem pss_age mem_growth noshare shr",
	.draw = draw_memory,
};

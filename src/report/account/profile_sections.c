/* A command's hottest functions, and its flame graph: as boxes on a page, and as a tree in text. */
#include "document.h"

/* In per cent of all samples. */
#define COLDEST_ROW 0.05
#define NARROWEST_BOX 0.2
#define NARROWEST_LABEL 3.0
#define NARROWEST_BRANCH 5.0

enum {
	/* These keep a page small, however deep the recursion. */
	TALLEST_GRAPH = 64,
	MOST_BOXES = 800,
	NAME_CELLS = 120,

	BOX_HEIGHT = 17,
	MOST_BRANCHES = 60,
	LINE_CELLS = 79,
	DEEPEST_INDENT = 32,
};

/* A walk over the stacks that are wide enough: each before its callees, the widest first. */
struct flame_walk {
	const struct account_profile *digest;
	double narrowest;
	size_t left; /* how many more may be shown */
	int height;  /* of the current one, from 0 */
	uint32_t calls[TALLEST_GRAPH];
	double starts[TALLEST_GRAPH];
};

static double share_of(const struct flame_walk *walk, uint32_t call)
{
	const struct flame *flames = walk->digest->flames.items;

	return 100 * (double)flames[call].weight / (double)flames[PROFILE_ROOT].weight;
}

static bool is_shown(const struct flame_walk *walk, uint32_t call)
{
	return call != PROFILE_ROOT && share_of(walk, call) >= walk->narrowest;
}

static struct flame_walk walk_start(const struct document *document, double narrowest, size_t most)
{
	return (struct flame_walk){ document->result->profile, narrowest, most, .height = -1 };
}

static bool walk_next(struct flame_walk *walk)
{
	const struct flame *flames = walk->digest->flames.items;
	const bool is_first = walk->height < 0;
	const uint32_t callee =
		flames[is_first ? PROFILE_ROOT : walk->calls[walk->height]].first_callee;

	if (!walk->left--)
		return false;
	if (walk->height + 1 < TALLEST_GRAPH && is_shown(walk, callee)) {
		walk->starts[walk->height + 1] = is_first ? 0 : walk->starts[walk->height];
		walk->calls[++walk->height] = callee;
		return true;
	}
	while (walk->height >= 0 && !is_shown(walk, flames[walk->calls[walk->height]].next_sibling))
		walk->height--;
	if (walk->height < 0)
		return false;
	walk->starts[walk->height] += share_of(walk, walk->calls[walk->height]);
	walk->calls[walk->height] = flames[walk->calls[walk->height]].next_sibling;
	return true;
}

static const struct profile_function *function_of(const struct flame_walk *walk)
{
	const struct profile *profile = walk->digest->profile;

	return &profile->functions.items[profile->calls.items[walk->calls[walk->height]].function];
}

static void write_box(struct buffer *out, const struct flame_walk *walk)
{
	const struct profile_function *function = function_of(walk);
	const struct span name =
		utf8_fit(span_of(function->name->chars), NAME_CELLS, CHARSET_UNICODE);
	const double share = share_of(walk, walk->calls[walk->height]);

	/* Names in brackets are the kernel, its modules, and generated or unknown code. */
	buffer_printf(out, "<i%s style=\"left:%.2f%%;width:%.2f%%;bottom:%dpx\" title=\"%.1f%% ",
		      function->binary->chars[0] == '[' ? " class=\"k\"" : "",
		      walk->starts[walk->height], share, walk->height * BOX_HEIGHT, share);
	html_add_escaped(out, name);
	buffer_add(out, "\">");
	html_add_escaped(out, share < NARROWEST_LABEL ? span_of("") : name);
	buffer_add(out, "</i>\n");
}

void html_write_flames(struct document *document)
{
	struct flame_walk walk = walk_start(document, NARROWEST_BOX, SIZE_MAX);
	size_t count = 0;
	int top = 0;

	/* Where there are too many, the narrowest go, and not those on the right. */
	do {
		walk = walk_start(document, count ? 2 * walk.narrowest : NARROWEST_BOX, SIZE_MAX);
		for (count = 0, top = 0; walk_next(&walk); count++)
			top = MAX(top, walk.height + 1);
	} while (count > MOST_BOXES);
	buffer_printf(document->out, "<figure class=\"flames\" style=\"height:%dpx\">\n",
		      top * BOX_HEIGHT);
	for (walk = walk_start(document, walk.narrowest, SIZE_MAX); walk_next(&walk);)
		write_box(document->out, &walk);
	buffer_add(document->out, "</figure>\n");
	document->ops->paragraph(document,
				 "In this flame graph, each box stands on its caller and is as "
				 "wide as its share of the "
				 "samples. Point at one for its name.",
				 true);
}

void text_write_flames(struct document *document)
{
	const enum charset charset = document->result->spec->charset;

	for (struct flame_walk walk = walk_start(document, NARROWEST_BRANCH, MOST_BRANCHES);
	     walk_next(&walk);) {
		const size_t start = document->out->length;

		buffer_printf(document->out, "%7.1f%% %*s",
			      share_of(&walk, walk.calls[walk.height]),
			      MIN(walk.height, DEEPEST_INDENT), "");
		buffer_add_shown(document->out,
				 utf8_fit(span_of(function_of(&walk)->name->chars),
					  LINE_CELLS - (int)(document->out->length - start),
					  charset),
				 charset);
		buffer_add(document->out, "\n");
	}
}

void sheet_of_functions(struct sheet *sheet, int unused)
{
	const struct account_profile *digest = sheet->result->profile;

	(void)unused;
	if (!digest || !digest->profile || digest->profile->refusal) {
		sheet->status = !digest		  ? STATUS_NONE
				: digest->profile ? refusal_status(digest->profile->refusal)
						  : STATUS_PENDING;
		sheet->remark = sheet->status == STATUS_PENDING
					? "There are no samples yet."
					: "Nothing could be sampled: see the notes.";
		return;
	}
	for (size_t i = 0; i < digest->hottest.count; i++) {
		const struct profile_entry *entry = &digest->hottest.items[i];

		if ((entry->self.number < COLDEST_ROW && !sheet->is_for_json) ||
		    !sheet_start_row(sheet))
			continue;
		sheet_put(sheet, (struct sheet_column){ "self", "Self", UNIT_SHARE, SHEET_HAS_BAR },
			  entry->self);
		sheet_put(sheet, (struct sheet_column){ "total", "Total", UNIT_SHARE, 0 },
			  entry->total);
		sheet_put(sheet,
			  (struct sheet_column){ "samples", NULL, UNIT_INTEGER, SHEET_JSON_ONLY },
			  value_of((double)entry->samples));
		sheet_put_words(sheet, "binary", "Binary", 0, entry->function->binary->chars);
		sheet_put_words(sheet, "function", "Function", SHEET_IS_CODE,
				entry->function->name->chars);
	}
	sheet->left_out = 0; /* the digest does not know their number */
	sheet->remark = digest->summary;
}

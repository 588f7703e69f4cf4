#include "cursor.h"

static size_t last_top(const struct cursor *cursor)
{
	return cursor->row_count - MIN(cursor->page_rows, cursor->row_count);
}

size_t cursor_lines(const struct cursor *cursor)
{
	return MIN(cursor->page_rows, cursor->row_count - MIN(cursor->top, cursor->row_count));
}

bool cursor_is_docked(const struct cursor *cursor)
{
	return cursor->index < cursor->top || cursor->index >= cursor->top + cursor->page_rows;
}

static size_t selected_line(const struct cursor *cursor)
{
	return CLAMP(cursor->index, cursor->top, cursor->top + MAX(cursor_lines(cursor), 1) - 1) -
	       cursor->top;
}

size_t cursor_row_on(const struct cursor *cursor, size_t line)
{
	return line == selected_line(cursor) ? cursor->index : cursor->top + line;
}

static void set_row(struct cursor *cursor, const row_array *rows, size_t index)
{
	cursor->index = index;
	cursor->id = row_id_of(&rows->items[index]);
	cursor->has_id = true;
}

/*
 * Until the user chooses, the panes describe the top row; but not one that leads only briefly.
 * A view's first samples have no rates yet, so their order is no reason to stay.
 */
static bool should_return_to_top(struct cursor *cursor, const row_array *rows, uint64_t sample)
{
	const struct row_id leader = row_id_of(&rows->items[0]);

	if (!row_id_equal(leader, cursor->leader)) {
		cursor->leader = leader;
		cursor->leads_since = sample;
	}
	return sample - cursor->first_sample <= 2 || sample > cursor->leads_since ||
	       cursor_is_docked(cursor);
}

/* Searches outwards from the row's last place, as rows seldom move far. `row_count` if gone. */
static size_t find_row(const struct cursor *cursor, const row_array *rows, struct row_id id)
{
	const size_t start = MIN(cursor->index, cursor->row_count - 1);

	for (size_t away = 0; away <= start || start + away < cursor->row_count; away++) {
		if (start + away < cursor->row_count &&
		    row_id_equal(row_id_of(&rows->items[start + away]), id))
			return start + away;
		if (away <= start && row_id_equal(row_id_of(&rows->items[start - away]), id))
			return start - away;
	}
	return cursor->row_count;
}

static size_t follow_row(struct cursor *cursor, const row_array *rows)
{
	size_t index =
		cursor->has_absent ? find_row(cursor, rows, cursor->absent) : cursor->row_count;

	if (index < cursor->row_count)
		cursor->has_absent = false;
	else
		index = find_row(cursor, rows, cursor->id);
	if (index < cursor->row_count)
		return index;
	if (!cursor->is_pinned)
		return 0;
	if (!cursor->has_absent)
		cursor->absent = cursor->id;
	cursor->has_absent = true;
	return cursor->top + selected_line(cursor); /* the row has gone: stay on the same line */
}

void cursor_pin(struct cursor *cursor)
{
	cursor->is_pinned = true;
	cursor->has_absent = false;
}

void cursor_follow(struct cursor *cursor, const row_array *rows, size_t row_limit, size_t page_rows,
		   uint64_t sample)
{
	cursor->row_count = MIN(rows->count, row_limit);
	cursor->page_rows = page_rows;
	if (!cursor->row_count)
		return;
	cursor->top = MIN(cursor->top, last_top(cursor));

	if (!cursor->has_id)
		cursor->first_sample = sample;
	set_row(cursor, rows, cursor->has_id ? follow_row(cursor, rows) : 0);
	if (!cursor->is_pinned && should_return_to_top(cursor, rows, sample))
		set_row(cursor, rows, 0);
}

void cursor_select(struct cursor *cursor, const row_array *rows, size_t index)
{
	if (!cursor->row_count)
		return;
	set_row(cursor, rows, MIN(index, cursor->row_count - 1));
	cursor_pin(cursor);
	if (cursor->index < cursor->top)
		cursor->top = cursor->index;
	else if (cursor_is_docked(cursor))
		cursor->top = cursor->index + 1 - MAX(cursor->page_rows, 1);
}

static size_t stepped(size_t from, long step)
{
	return step < 0 ? from - MIN(from, (size_t)-step) : from + (size_t)step;
}

void cursor_move(struct cursor *cursor, const row_array *rows, long step)
{
	cursor_select(cursor, rows, stepped(cursor->top + selected_line(cursor), step));
}

void cursor_scroll(struct cursor *cursor, const row_array *rows, long step)
{
	const size_t from = cursor->top + selected_line(cursor);

	cursor->top = MIN(stepped(cursor->top, step), last_top(cursor));
	cursor_select(cursor, rows, stepped(from, step));
}

void cursor_rewind(struct cursor *cursor)
{
	if (!cursor->is_pinned)
		*cursor = (struct cursor){ 0 };
	cursor->top = 0;
}

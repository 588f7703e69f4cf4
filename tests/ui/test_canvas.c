/* Whatever the frames before it were, curses ends up with the frame that was drawn last. */
#include <curses.h>
#include <locale.h>
#include <stdio.h>

#include "support/random.h"
#include "support/test.h"
#include "ui/terminal/canvas.h"

enum {
	WIDTH = 12,
	HEIGHT = 3,
	FRAMES = 500,
	WIDE = 0x6F22,
	ACUTE = 0x301,
	GRAVE = 0x300,
};

static int open_screen(void **state)
{
	FILE *null = fopen("/dev/null", "r+e");

	if (!null || !setlocale(LC_ALL, "C.UTF-8") || !(*state = newterm("xterm", null, null)))
		return -1;
	return resize_term(HEIGHT, WIDTH) == OK ? 0 : -1;
}

static int close_screen(void **state)
{
	endwin();
	delscreen(*state);
	return 0;
}

static void draw(struct canvas *canvas, uint64_t seed)
{
	static const struct {
		wchar_t code;
		int cells;
	} glyphs[] = { { L'a', 1 },	{ L' ', 1 },  { WIDE, 2 },
		       { WIDE + 1, 2 }, { ACUTE, 0 }, { GRAVE, 0 } };

	canvas->looks[1].attributes = A_BOLD;
	canvas_begin(canvas);
	for (int i = 0; i < WIDTH * HEIGHT; i++) {
		const size_t glyph = random_below(&seed, ARRAY_SIZE(glyphs));
		const int y = (int)random_below(&seed, HEIGHT + 1);
		const int x = (int)random_below(&seed, WIDTH + 1);

		canvas_put(canvas, y, x, glyphs[glyph].code, glyphs[glyph].cells,
			   random_below(&seed, 2));
	}
	canvas_show(canvas);
}

struct shown_cell {
	wchar_t codes[CCHARW_MAX + 1];
	attr_t attributes;
};

static struct shown_cell shown_at(int y, int x)
{
	struct shown_cell shown = { { 0 }, 0 };
	cchar_t cell;
	short pair;

	assert_int_equal(mvin_wch(y, x, &cell), OK);
	assert_int_equal(getcchar(&cell, shown.codes, &shown.attributes, &pair, NULL), OK);
	return shown;
}

static void test_a_frame_after_another_equals_one_on_a_blank_screen(void **state)
{
	struct canvas canvas = { 0 };
	struct shown_cell after[WIDTH * HEIGHT];

	(void)state;
	for (uint64_t seed = 1; seed <= FRAMES; seed++) {
		draw(&canvas, seed);
		for (int i = 0; i < WIDTH * HEIGHT; i++)
			after[i] = shown_at(i / WIDTH, i % WIDTH);
		canvas_free(&canvas);
		draw(&canvas, seed);
		for (int i = 0; i < WIDTH * HEIGHT; i++) {
			const struct shown_cell whole = shown_at(i / WIDTH, i % WIDTH);

			assert_memory_equal(&after[i], &whole, sizeof whole);
		}
	}
	canvas_free(&canvas);
}

static void test_accents_stay_with_their_letter_and_half_a_character_is_a_blank(void **state)
{
	struct canvas canvas = { 0 };

	(void)state;
	canvas_begin(&canvas);
	canvas_put(&canvas, 0, 0, L'e', 1, 0);
	canvas_put(&canvas, 0, 1, ACUTE, 0, 0);
	canvas_put(&canvas, 0, 1, WIDE, 2, 0);
	canvas_put(&canvas, 0, 3, WIDE, 2, 0);
	canvas_put(&canvas, 0, 4, L'x', 1, 0);
	canvas_show(&canvas);
	assert_int_equal(shown_at(0, 0).codes[0], L'e');
	assert_int_equal(shown_at(0, 0).codes[1], ACUTE);
	assert_int_equal(shown_at(0, 1).codes[0], WIDE);
	assert_int_equal(shown_at(0, 3).codes[0], L' ');
	assert_int_equal(shown_at(0, 4).codes[0], L'x');
	canvas_free(&canvas);
}

static void test_curses_gets_only_what_has_changed(void **state)
{
	struct canvas canvas = { 0 };

	(void)state;
	for (int frame = 0; frame < 2; frame++) {
		refresh();
		canvas_begin(&canvas);
		canvas_put(&canvas, 0, 0, L'a', 1, 0);
		canvas_put(&canvas, 1, 0, (wchar_t)(L'0' + frame), 1, 0);
		canvas_show(&canvas);
	}
	assert_false(is_linetouched(stdscr, 0));
	assert_true(is_linetouched(stdscr, 1));
	canvas_free(&canvas);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_frame_after_another_equals_one_on_a_blank_screen),
		cmocka_unit_test(
			test_accents_stay_with_their_letter_and_half_a_character_is_a_blank),
		cmocka_unit_test(test_curses_gets_only_what_has_changed),
	};

	return cmocka_run_group_tests(tests, open_screen, close_screen);
}

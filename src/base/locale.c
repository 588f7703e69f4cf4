#include "proctop/base/locale.h"

static locale_t of_input;

void locale_init(void)
{
	/* Not newlocale(), which leaks where LOCPATH is set. */
	(void)setlocale(LC_TIME, "");
	(void)setlocale(LC_CTYPE, "");
	(void)setlocale(LC_CTYPE, "C.UTF-8"); /* an old node lacks it, and keeps the user's */
	of_input = duplocale(LC_GLOBAL_LOCALE);

	/* Only characters follow the locale: numbers and dates are printed the same everywhere. */
	(void)setlocale(LC_ALL, "C");
	(void)setlocale(LC_CTYPE, "");
}

locale_t locale_of_input(void)
{
	return of_input;
}

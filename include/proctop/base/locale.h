/* The locale in which what users type is read. Output does not depend on it. */
#pragma once

#include <locale.h>

/* Sets the program's character set from the environment. Reads files; call it before any thread. */
void locale_init(void);

/*
 * For uselocale(): Unicode's letter case, and the user's names of days and months.
 * Before locale_init() it is 0, which leaves the locale as it is.
 */
locale_t locale_of_input(void);

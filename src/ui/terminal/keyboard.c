#include "keyboard.h"

#include <limits.h>
#include <wchar.h>

#include "proctop/base/array.h"

/* Bound to nothing, but not "no key". */
#define KEY_IGNORED KEY(KEY_MIN)

/* Terminals disagree on these keys, and TERM often names another than the user's: PuTTY says xterm.
 */
void keyboard_define_keys(void)
{
	static const struct {
		const char *sequence;
		int key;
	} keys[] = {
		{ "\033[A", KEY_UP },	  { "\033[B", KEY_DOWN },    { "\033[C", KEY_RIGHT },
		{ "\033[D", KEY_LEFT },	  { "\033[H", KEY_HOME },    { "\033OH", KEY_HOME },
		{ "\033[1~", KEY_HOME },  { "\033[7~", KEY_HOME },   { "\033[F", KEY_END },
		{ "\033OF", KEY_END },	  { "\033[4~", KEY_END },    { "\033[8~", KEY_END },
		{ "\033[5~", KEY_PPAGE }, { "\033[6~", KEY_NPAGE },  { "\033[Z", KEY_BTAB },
		{ "\033OP", KEY_F(1) },	  { "\033OQ", KEY_F(2) },    { "\033OR", KEY_F(3) },
		{ "\033OS", KEY_F(4) },	  { "\033[11~", KEY_F(1) },  { "\033[12~", KEY_F(2) },
		{ "\033[13~", KEY_F(3) }, { "\033[14~", KEY_F(4) },  { "\033[15~", KEY_F(5) },
		{ "\033[17~", KEY_F(6) }, { "\033[18~", KEY_F(7) },  { "\033[19~", KEY_F(8) },
		{ "\033[20~", KEY_F(9) }, { "\033[21~", KEY_F(10) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (key_defined(keys[i].sequence) == 0)
			define_key(keys[i].sequence, keys[i].key);
}

/* After an Escape. The bytes of an unknown key would otherwise each act as a key of their own. */
static bool skip_sequence(void)
{
	int byte = getch();

	if (byte != '[' && byte != 'O') {
		if (byte != ERR)
			ungetch(byte);
		return false;
	}
	do
		byte = getch();
	while (byte >= ' ' && byte < '@');
	return true;
}

/* Decodes by itself, as get_wch() swallows the key that follows a byte which is no character. */
static int read_character(int first)
{
	mbstate_t state = { 0 };
	wchar_t character;

	for (int byte = first; byte != ERR; byte = getch()) {
		if (byte < 0x80 || byte > UCHAR_MAX) {
			ungetch(byte);
			break;
		}

		const size_t length = mbrtowc(&character, &(char){ (char)byte }, 1, &state);
		if (length != (size_t)-2)
			return length == (size_t)-1 ? KEY_IGNORED : (int)character;
	}
	return KEY_IGNORED;
}

int keyboard_key(void)
{
	const int code = getch();

	if (code == ERR)
		return 0;
	if (code == KEY_ENTER || code == '\r')
		return '\n';
	if (code > UCHAR_MAX)
		return KEY(code);
	if (code == 127 || code == CONTROL('H'))
		return KEY(KEY_BACKSPACE);
	if (code == 0 || (code == KEY_ESCAPE && skip_sequence()))
		return KEY_IGNORED;
	return code < 0x80 ? code : read_character(code);
}

#include "proctop/base/mountinfo.h"

#include <string.h>

bool mountinfo_line_parse(struct span line, struct mount *mount)
{
	if (!span_to_u64(span_word(&line), &mount->id))
		return false;
	span_word(&line); /* parent */
	mount->device = span_word(&line);
	mount->root = span_word(&line);
	mount->point = span_word(&line);
	while (line.length && !span_is(span_word(&line), "-"))
		continue;
	mount->type = span_word(&line);
	span_word(&line); /* source */
	mount->options = span_word(&line);
	return mount->type.length > 0;
}

static bool is_octal(char digit)
{
	return digit >= '0' && digit <= '7';
}

struct span mount_unescape(struct span path, char out[PATH_MAX])
{
	size_t length = 0;

	for (size_t i = 0; i < path.length && length < PATH_MAX; length++) {
		const char *at = &path.at[i];
		const bool is_escape = at[0] == '\\' && path.length - i >= 4 && is_octal(at[1]) &&
				       is_octal(at[2]) && is_octal(at[3]);

		out[length] = at[0];
		if (is_escape)
			out[length] = (char)((at[1] & 7) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
		i += is_escape ? 4 : 1;
	}
	return (struct span){ out, length };
}

static bool climbs(struct span path)
{
	while (path.length)
		if (span_is(span_cut(&path, '/'), ".."))
			return true;
	return false;
}

bool mount_locate(const struct mount *mount, struct span inside, char out[PATH_MAX])
{
	const size_t hidden =
		span_is(mount->root, "/") ? 0 : mount_unescape(mount->root, out).length;

	if (climbs(inside) || inside.length < hidden ||
	    (hidden && memcmp(inside.at, out, hidden) != 0) ||
	    (inside.length > hidden && inside.at[hidden] != '/'))
		return false;

	const size_t length = mount_unescape(mount->point, out).length;
	return length < PATH_MAX &&
	       span_copy(span_after(inside, hidden), out + length, PATH_MAX - length);
}

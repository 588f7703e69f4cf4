#include "escape.h"

#include <string.h>

enum {
	LINE_LENGTH = 960, /* slurmstepd breaks lines at 1,024 bytes */
	ESCAPE = '\\',
	FLIPPED_BIT = 0x40,
};

void escape_lines(struct span bytes, struct buffer *out)
{
	for (size_t i = 0; i < bytes.length;) {
		char line[LINE_LENGTH + 2] = ESCAPED_LEAD;
		size_t length = strlen(ESCAPED_LEAD);

		for (; i < bytes.length && length < LINE_LENGTH; i++) {
			const char byte = bytes.at[i];
			const bool is_special = !byte || byte == '\n' || byte == ESCAPE;

			if (is_special)
				line[length++] = ESCAPE;
			line[length++] = (char)(is_special ? byte ^ FLIPPED_BIT : byte);
		}
		line[length++] = '\n';
		buffer_add_span(out, (struct span){ line, length });
	}
}

struct span unescape_line(struct span line, char *out)
{
	size_t length = 0;

	for (size_t i = 0; i < line.length; i++) {
		const bool is_escaped = line.at[i] == ESCAPE && i + 1 < line.length;

		i += is_escaped;
		out[length++] = (char)(is_escaped ? line.at[i] ^ FLIPPED_BIT : line.at[i]);
	}
	return (struct span){ out, length };
}

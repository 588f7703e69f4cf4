#include "last_line.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

static void add(struct last_line *line, char byte)
{
	if (byte == '\n' || byte == '\r') {
		line->is_ended = true;
		return;
	}
	if (line->is_ended && (byte == ' ' || byte == '\t'))
		return;
	if (line->is_ended)
		*line = (struct last_line){ .bytes_read = line->bytes_read };
	if (line->length + 1 < sizeof line->text)
		line->text[line->length++] = byte;
}

void last_line_add_line(struct last_line *line, struct span text)
{
	line->bytes_read += text.length + 1;
	for (size_t i = 0; i < text.length; i++)
		add(line, text.at[i]);
	add(line, '\n');
}

bool last_line_read(struct last_line *line, int fd)
{
	char bytes[65536]; /* all that a pipe holds */
	const ssize_t length = read(fd, bytes, sizeof bytes);

	line->bytes_read += (size_t)MAX(length, 0);
	for (ssize_t i = 0; i < length; i++)
		add(line, bytes[i]);
	return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

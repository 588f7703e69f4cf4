#include "last_line.h"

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

void last_line_add(struct last_line *line, struct span bytes)
{
	line->bytes_read += bytes.length;
	for (size_t i = 0; i < bytes.length; i++)
		add(line, bytes.at[i]);
}

void last_line_add_line(struct last_line *line, struct span text)
{
	last_line_add(line, text);
	last_line_add(line, span_of("\n"));
}

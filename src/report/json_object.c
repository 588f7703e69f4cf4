#include "json_object.h"

/* All text is clean by now, so only these two need an escape. */
void write_string(struct buffer *out, const char *text)
{
	buffer_add(out, "\"");
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			buffer_add(out, "\\");
		buffer_repeat(out, *text, 1);
	}
	buffer_add(out, "\"");
}

struct object open_object(struct buffer *out)
{
	buffer_add(out, "{");
	return (struct object){ .out = out };
}

void put_key(struct object *object, const char *key)
{
	buffer_add(object->out, object->has_members ? ", " : "");
	write_string(object->out, key);
	buffer_add(object->out, ": ");
	object->has_members = true;
}

void put_value(struct object *object, const char *key, struct value value, enum unit unit)
{
	const bool is_time = unit == UNIT_TIME && value_is_known(value);

	put_key(object, key);
	buffer_repeat(object->out, '"', is_time);
	if (!value_is_known(value))
		buffer_add(object->out, "null");
	else if (value.text)
		write_string(object->out, value.text);
	else
		write_number(object->out, value.number, unit);
	buffer_repeat(object->out, '"', is_time);
	if (value.status == STATUS_OK)
		return;
	buffer_add(&object->statuses, object->statuses.length ? ", " : "");
	write_string(&object->statuses, key);
	buffer_printf(&object->statuses, ": \"%s\"", status_name(value.status));
}

void put_text(struct object *object, const char *key, const char *text)
{
	put_value(object, key, (struct value){ .text = text }, UNIT_TEXT);
}

void put_time(struct object *object, const char *key, int64_t wall_ns)
{
	put_key(object, key);
	buffer_add(object->out, "\"");
	write_time(object->out, wall_ns);
	buffer_add(object->out, "\"");
}

void close_object(struct object *object)
{
	if (object->statuses.length) {
		put_key(object, "status");
		buffer_printf(object->out, "{%s}", buffer_string(&object->statuses));
	}
	buffer_add(object->out, "}");
	object->out->failed |= object->statuses.failed;
	buffer_free(&object->statuses);
}

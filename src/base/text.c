#include "proctop/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/utf8.h"

struct text *text_new(struct span raw)
{
	const size_t size = utf8_clean(raw, NULL, 0) + 1;
	struct text *text = malloc(sizeof *text + size);

	if (!text)
		return NULL;
	refcount_init(&text->refs);
	utf8_clean(raw, text->chars, size);
	return text;
}

struct text *text_hold(struct text *text)
{
	if (text)
		refcount_hold(&text->refs);
	return text;
}

void text_drop(struct text *text)
{
	if (text && refcount_drop(&text->refs))
		free(text);
}

const char *text_chars(const struct text *text)
{
	return text ? text->chars : "";
}

void text_assign(struct text **slot, struct text *text)
{
	text_hold(text);
	text_drop(*slot);
	*slot = text;
}

static bool says(const struct text *text, struct span raw)
{
	char clean[256];

	if (span_is(raw, text->chars))
		return true;
	return utf8_clean(raw, clean, sizeof clean) < sizeof clean &&
	       strcmp(clean, text->chars) == 0;
}

int text_update(struct text **slot, struct span raw)
{
	if (*slot && says(*slot, raw))
		return 0;

	struct text *text = text_new(raw);
	if (!text)
		return -ENOMEM;
	text_drop(*slot);
	*slot = text;
	return 0;
}

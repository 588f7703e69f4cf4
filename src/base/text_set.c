#include "proctop/base/text_set.h"

#include <stdlib.h>
#include <string.h>

const char *text_set_keep(struct text_set *set, const char *string)
{
	for (size_t i = 0; i < set->all.count; i++)
		if (strcmp(set->all.items[i]->chars, string) == 0)
			return set->all.items[i]->chars;

	struct text *text = text_new(span_of(string));
	if (text && ARRAY_PUSH(&set->all, text))
		return text->chars;
	text_drop(text);
	return NULL;
}

void text_set_clear(struct text_set *set)
{
	for (size_t i = 0; i < set->all.count; i++)
		text_drop(set->all.items[i]);
	free((void *)set->all.items);
	*set = (struct text_set){ 0 };
}

#include "proctop/model/item.h"

#include <stdlib.h>
#include <string.h>

void item_set(struct item *item, unsigned field, uint64_t number)
{
	item->fields[field] = number;
	item->known |= 1U << field;
}

void item_unset(struct item *item, unsigned field)
{
	item->known &= ~(1U << field);
}

bool item_has(const struct item *item, unsigned field)
{
	return item->known >> field & 1;
}

struct item_list *item_list_new(void)
{
	struct item_list *list = calloc(1, sizeof *list);

	if (list)
		refcount_init(&list->refs);
	return list;
}

struct item_list *item_list_hold(struct item_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void item_list_drop(struct item_list *list)
{
	if (!list || !refcount_drop(&list->refs))
		return;
	for (size_t i = 0; i < list->all.count; i++) {
		text_drop(list->all.items[i].name);
		text_drop(list->all.items[i].note);
	}
	free(list->all.items);
	free(list);
}

struct item *item_list_add(struct item_list *list, enum item_kind kind, int number,
			   struct span name)
{
	struct item item = { .kind = kind, .number = number };

	if (name.length && !(item.name = text_new(name)))
		return NULL;
	if (!ARRAY_PUSH(&list->all, item)) {
		text_drop(item.name);
		return NULL;
	}
	return &list->all.items[list->all.count - 1];
}

const struct item *item_list_find(const struct item_list *list, const struct item *same,
				  size_t hint)
{
	const size_t count = list ? list->all.count : 0;

	for (size_t i = 0; i < count; i++) {
		const struct item *item = &list->all.items[(hint + i) % count];

		if (item->kind == same->kind && item->number == same->number &&
		    strcmp(text_chars(item->name), text_chars(same->name)) == 0)
			return item;
	}
	return NULL;
}

#include "proctop/model/item.h"

#include <stdlib.h>

#include "proctop/model/job.h"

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

/* Those of LIST_JOBS and LIST_CGROUPS. */
static bool is_sorted(enum item_kind kind)
{
	return kind == ITEM_JOB || kind == ITEM_STEP || kind == ITEM_CGROUP;
}

/* Goes outward from the hint: an item moves by as many places as others came or went before it. */
const struct item *item_list_find(const struct item_list *list, const struct item *same,
				  size_t hint)
{
	const size_t count = list ? list->all.count : 0;

	if (count && is_sorted(same->kind))
		return ARRAY_FIND(&list->all, same, item_compare);
	hint = MIN(hint, count);
	for (size_t i = 0; i < MAX(hint, count - hint); i++) {
		if (hint + i < count && item_compare(same, &list->all.items[hint + i]) == 0)
			return &list->all.items[hint + i];
		if (i < hint && item_compare(same, &list->all.items[hint - i - 1]) == 0)
			return &list->all.items[hint - i - 1];
	}
	return NULL;
}

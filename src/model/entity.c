#include "proctop/model/entity.h"

#include <stdlib.h>

#include "proctop/model/job.h"

void entity_set(struct entity *entity, unsigned field, uint64_t number)
{
	entity->fields[field] = number;
	bits_put(entity->known, field, true);
}

void entity_unset(struct entity *entity, unsigned field)
{
	bits_put(entity->known, field, false);
}

bool entity_has(const struct entity *entity, unsigned field)
{
	return bits_has(entity->known, field);
}

bool entity_has_any(const struct entity *entity)
{
	return bits_end(entity->known, sizeof entity->known) != 0;
}

struct entity_list *entity_list_new(void)
{
	struct entity_list *list = calloc(1, sizeof *list);

	if (list)
		refcount_init(&list->refs);
	return list;
}

struct entity_list *entity_list_hold(struct entity_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void entity_list_drop(struct entity_list *list)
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

struct entity *entity_list_add(struct entity_list *list, enum entity_kind kind, int number,
			       struct span name)
{
	struct entity entity = { .kind = kind, .number = number };

	if (name.length && !(entity.name = text_new(name)))
		return NULL;
	if (!ARRAY_PUSH(&list->all, entity)) {
		text_drop(entity.name);
		return NULL;
	}
	return &list->all.items[list->all.count - 1];
}

/* LIST_JOBS and LIST_CGROUPS are in order. */
static bool is_sorted(enum entity_kind kind)
{
	return kind == ENTITY_JOB || kind == ENTITY_STEP || kind == ENTITY_CGROUP;
}

/* Searches outward from the hint, since an entity moves only as others come or go before it. */
const struct entity *entity_list_find(const struct entity_list *list, const struct entity *same,
				      size_t hint)
{
	const size_t count = list ? list->all.count : 0;

	if (count && is_sorted(same->kind))
		return ARRAY_FIND(&list->all, same, entity_compare);
	hint = MIN(hint, count);
	for (size_t i = 0; i < MAX(hint, count - hint); i++) {
		if (hint + i < count && entity_compare(same, &list->all.items[hint + i]) == 0)
			return &list->all.items[hint + i];
		if (i < hint && entity_compare(same, &list->all.items[hint - i - 1]) == 0)
			return &list->all.items[hint - i - 1];
	}
	return NULL;
}

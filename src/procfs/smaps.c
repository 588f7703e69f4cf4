#include "proctop/procfs/smaps.h"

#include "proctop/base/array.h"
#include "proctop/procfs/task_files.h"

static void add_bytes(int64_t *sum, int64_t bytes)
{
	if (__builtin_add_overflow(*sum, bytes, sum))
		*sum = INT64_MAX;
}

static void add_figure(struct smaps_sum *sum, enum smaps_figure figure, int64_t bytes)
{
	add_bytes(&sum->figures[figure], bytes);
	sum->present |= 1U << figure;
}

void smaps_add_line(struct smaps_sum *sum, struct span line)
{
	static const struct {
		const char *key;
		enum smaps_figure figure;
	} keys[] = {
		{ "Size", SMAPS_SIZE },
		{ "Rss", SMAPS_RSS },
		{ "Pss", SMAPS_PSS },
		{ "Pss_Anon", SMAPS_PSS_ANON },
		{ "Pss_File", SMAPS_PSS_FILE },
		{ "Pss_Shmem", SMAPS_PSS_SHMEM },
		{ "Private_Clean", SMAPS_USS },
		{ "Private_Dirty", SMAPS_USS },
		{ "Swap", SMAPS_SWAP },
		{ "AnonHugePages", SMAPS_HUGE },
		{ "ShmemPmdMapped", SMAPS_HUGE },
		{ "FilePmdMapped", SMAPS_HUGE },
		{ "Shared_Hugetlb", SMAPS_HUGETLB_SHARED },
		{ "Private_Hugetlb", SMAPS_HUGETLB_PRIVATE },
	};
	const struct span key = span_cut(&line, ':');
	int64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (span_is(key, keys[i].key) && keyed_number(line, &bytes)) {
			add_figure(sum, keys[i].figure, bytes);
			if (keys[i].figure >= SMAPS_HUGETLB_PRIVATE)
				add_figure(sum, SMAPS_HUGE, bytes);
			return;
		}
	}
}

void smaps_store(const struct smaps_sum *sum, struct task *draft)
{
	static const struct {
		enum smaps_figure figure;
		enum field field;
	} stored[] = {
		{ SMAPS_PSS, FIELD_PSS },
		{ SMAPS_USS, FIELD_USS },
		{ SMAPS_PSS_ANON, FIELD_PSS_ANON },
		{ SMAPS_PSS_FILE, FIELD_PSS_FILE },
		{ SMAPS_PSS_SHMEM, FIELD_PSS_SHMEM },
		{ SMAPS_HUGETLB_PRIVATE, FIELD_HUGETLB_PRIVATE },
		{ SMAPS_HUGETLB_SHARED, FIELD_HUGETLB_SHARED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(stored); i++)
		if (sum->present >> stored[i].figure & 1)
			task_set(draft, stored[i].field, sum->figures[stored[i].figure]);
}

bool smaps_area_parse(struct span line, struct smaps_area *area)
{
	struct span range = span_word(&line);

	if (!span_to_hex(span_cut(&range, '-'), &area->start) || !span_to_hex(range, &area->end))
		return false;

	const struct span rights = span_word(&line);
	area->is_shared = span_has(rights, 's');
	area->is_accessible = !span_is(rights, "---p") && !span_is(rights, "---s");
	for (int skipped = 0; skipped < 3; skipped++) /* offset, device, inode */
		span_word(&line);
	area->name = span_trim(line);
	area->has_name = area->name.length > 0;
	return true;
}

bool numa_maps_start(struct span line, uint64_t *start)
{
	return span_to_hex(span_word(&line), start);
}

static uint64_t numa_page_kib(struct span line)
{
	uint64_t kib = (uint64_t)kernel_units().page_bytes / 1024;

	for (struct span word = span_word(&line); word.length; word = span_word(&line))
		if (span_strip_prefix(&word, "kernelpagesize_kB="))
			span_to_u64(word, &kib);
	return kib;
}

void numa_maps_add_line(struct span line, int64_t bytes_on_node[NUMA_NODE_LIMIT])
{
	const uint64_t page_kib = numa_page_kib(line);

	for (struct span word = span_word(&line); word.length; word = span_word(&line)) {
		uint64_t node;
		uint64_t pages;
		int64_t kib;

		if (span_strip_prefix(&word, "N") && span_to_u64(span_cut(&word, '='), &node) &&
		    node < NUMA_NODE_LIMIT && span_to_u64(word, &pages) &&
		    !__builtin_mul_overflow(pages, page_kib, &kib) && kib < INT64_MAX / 1024)
			add_bytes(&bytes_on_node[node], kib * 1024);
	}
}

#include "memory.h"

#include <limits.h>

#include "collect/core/collector.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

struct hugetlb_pools {
	int root_fd;
	struct value total;
	struct value free;
};

static double pool_pages(int pools_fd, const char *pool, const char *file)
{
	char path[NAME_MAX + 32];
	int64_t pages;

	string_printf(path, sizeof path, "%s/%s_hugepages", pool, file);
	return file_read_number(pools_fd, path, &pages) == 0 ? (double)pages : 0;
}

static void add_pool(struct hugetlb_pools *pools, int pools_fd, const char *pool)
{
	struct span size = span_of(pool);
	uint64_t kib;

	if (!span_strip_prefix(&size, "hugepages-") || !span_strip_suffix(&size, "kB") ||
	    !span_to_u64(size, &kib))
		return;

	const double page_bytes = (double)kib * 1024;
	const double pages = pool_pages(pools_fd, pool, "nr");
	const double unused =
		pages > 0 ? pool_pages(pools_fd, pool, "free") - pool_pages(pools_fd, pool, "resv")
			  : 0;

	pools->total = value_of(pools->total.number + pages * page_bytes);
	pools->free = value_of(pools->free.number + CLAMP(unused, 0, pages) * page_bytes);
}

static void list_pools(void *context, struct buffer *scratch)
{
	struct hugetlb_pools *pools = context;
	struct dir dir;
	const char *name;

	(void)scratch;
	if (dir_open(&dir, pools->root_fd, "sys/kernel/mm/hugepages") < 0)
		return;
	while (dir_next(&dir, &name) > 0)
		add_pool(pools, dir.fd, name);
	dir_close(&dir);
}

static void read_hugetlb_pools(struct collector *collector)
{
	struct hugetlb_pools pools = { collector->root_fd, value_missing(STATUS_UNSUPPORTED),
				       value_missing(STATUS_UNSUPPORTED) };

	host_call(collector, HOST_HUGETLB_POOLS, list_pools, &pools);
	if (!value_is_known(pools.total))
		return;
	collector->host.system[SYSTEM_HUGETLB_TOTAL] = pools.total;
	collector->host.system[SYSTEM_HUGETLB_FREE] = pools.free;
}

void host_memory_read(struct collector *collector, struct span meminfo)
{
	struct host_reader *host = &collector->host;
	const struct meminfo rest = meminfo_parse(meminfo, host->system);

	host->reclaimable_slab = rest.reclaimable_slab;
	/* lxcfs gives a container's meminfo, while the other files remain the host's. */
	if (host->has_fake_meminfo)
		return;
	if (rest.may_have_other_pools)
		read_hugetlb_pools(collector);
	arcstats_parse(host_text(collector, HOST_ARCSTATS), host->system);
	if (span_is(span_trim(host_text(collector, HOST_OVERCOMMIT)), "2")) {
		host->system[SYSTEM_COMMITTED] = rest.committed;
		host->system[SYSTEM_COMMIT_LIMIT] = rest.commit_limit;
	}
}

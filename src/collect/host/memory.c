/* The node's memory: meminfo, and what that file does not tell. */
#include <limits.h>

#include "host.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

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

static void list_pools(void *data, struct buffer *scratch)
{
	struct hugetlb_pools *pools = data;
	struct dir dir;
	const char *name;

	(void)scratch;
	if (dir_open(&dir, pools->root_fd, "sys/kernel/mm/hugepages") < 0)
		return;
	while (dir_next(&dir, &name) > 0)
		add_pool(pools, dir.fd, name);
	dir_close(&dir);
}

static void finish_pools(struct provider_context *context, const struct quick_read *read,
			 int result, struct span text)
{
	struct host_reader *host = host_of(context);

	(void)read;
	(void)text;
	if (result < 0 || !value_is_known(host->pools.total))
		return;
	host->system[SYSTEM_HUGETLB_TOTAL] = host->pools.total;
	host->system[SYSTEM_HUGETLB_FREE] = host->pools.free;
}

void memory_take_meminfo(struct host_reader *host, struct span text)
{
	host->meminfo = meminfo_parse(text, &host->sink);
	/* lxcfs gives a container's meminfo, while the other files remain the host's. */
	if (host->has_fake_meminfo)
		return;
	host->pools =
		(struct hugetlb_pools){ host->context.root_fd, value_missing(STATUS_UNSUPPORTED),
					value_missing(STATUS_UNSUPPORTED) };
	if (host->meminfo.may_have_other_pools)
		context_read(&host->context,
			     (struct quick_read){ finish_pools, .file = HOST_HUGETLB_POOLS,
						  .call = list_pools, .data = &host->pools,
						  .size = sizeof host->pools });
	host_read(host, HOST_ARCSTATS);
	host_read(host, HOST_OVERCOMMIT);
}

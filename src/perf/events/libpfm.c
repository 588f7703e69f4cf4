#include "libpfm.h"

#ifdef HAVE_LIBPFM

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "proctop/base/buffer.h"

/* Merely loading the library takes 2 MiB, and few users name its events. */
struct library {
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_event_next) *get_event_next;
};

#define FIND(handle, name) ((__typeof__(pfm_##name) *)dlsym(handle, "pfm_" #name))

/* False where it is not installed. It stays loaded, and starts only once. */
static bool load(struct library *pfm)
{
	static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
	void *handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);

	if (!handle || !FIND(handle, initialize))
		return false;
	*pfm = (struct library){ FIND(handle, get_os_event_encoding), FIND(handle, get_pmu_info),
				 FIND(handle, get_event_info), FIND(handle, get_event_attr_info),
				 FIND(handle, get_event_next) };
	pthread_mutex_lock(&starting);
	const pfm_err_t result = FIND(handle, initialize)();
	pthread_mutex_unlock(&starting);
	return result == PFM_SUCCESS;
}

bool libpfm_encode(struct span name, struct event_code *code, unsigned *modes)
{
	char string[256];
	struct perf_event_attr attr = { .size = sizeof attr };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof request };
	struct library pfm;

	if (!span_copy(name, string, sizeof string) || !load(&pfm) ||
	    pfm.get_os_event_encoding(string, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
				      &request) != PFM_SUCCESS)
		return false;
	*code = (struct event_code){ .type = attr.type,
				     .config = { attr.config, attr.config1, attr.config2 } };
	if (attr.exclude_user != attr.exclude_kernel)
		*modes = attr.exclude_user ? EVENT_MODE_KERNEL : EVENT_MODE_USER;
	return true;
}

static int visit(struct catalog_visitor *visitor, const char *name, const char *description)
{
	const struct catalog_entry entry = { name, CATALOG_LIBPFM, description ? description : "" };

	return visitor->visit(visitor, &entry);
}

/* An event with unit masks is listed once with each of them. */
static int list_event(const struct library *pfm, int index, struct catalog_visitor *visitor)
{
	pfm_event_info_t event = { .size = sizeof event };
	bool has_masks = false;
	int result = 0;

	if (pfm->get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return 0;
	for (int i = 0; i < event.nattrs && result == 0; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof mask };
		char name[256];

		if (pfm->get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		string_printf(name, sizeof name, "%s:%s", event.name, mask.name);
		result = visit(visitor, name, mask.desc);
	}
	return has_masks ? result : visit(visitor, event.name, event.desc);
}

int libpfm_list(struct catalog_visitor *visitor)
{
	struct library pfm;
	int result = 0;

	if (!load(&pfm))
		return 0;
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof pmu };

		if (pfm.get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int i = pmu.first_event; i >= 0 && result == 0; i = pfm.get_event_next(i))
			result = list_event(&pfm, i, visitor);
	}
	return result;
}

#else

/* NOLINTNEXTLINE(readability-non-const-parameter): the other build writes to it */
bool libpfm_encode(struct span name, struct event_code *code, unsigned *modes)
{
	(void)name;
	(void)code;
	(void)modes;
	return false;
}

int libpfm_list(struct catalog_visitor *visitor)
{
	(void)visitor;
	return 0;
}

#endif

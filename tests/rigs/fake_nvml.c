/*
 * Stands in for libnvidia-ml.so.1, and plays the file that $FAKE_NVML names. That is read at each
 * poll, and its GPUs must stay in their lines. A line is a word and KEY=NUMBER pairs; sizes are in
 *MiB:
 *
 *	driver init=9 hang_init=1 hang=1 crash=1 wide=1 rubbish=1 no_loads=1 flicker=1
 *		slow_init=1 slow_ms=40
 *	gpu id=1 busy=50 used=100 total=1000 watts=250 celsius=60 throttle=32 sm=5 xid=79 lost=1
 *denied=1 instance id=2 used=10 total=100	an instance of the GPU above process pid=1 mem=10
 *busy=50 list=2	on the GPU or instance above; list 2 is that of MPS
 *
 * -DSUFFIX=_v2 or -DSUFFIX= builds the process lists of an older driver.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "collect/gpu/nvml_api.h"

#ifndef SUFFIX
#define SUFFIX _v3
#endif
#define JOINED(name, suffix) name##suffix
#define WITH(name, suffix) JOINED(name, suffix)
#define QUOTED(word) #word
#define TEXT_OF(word) QUOTED(word)

#define AS_PROTOTYPE(name, symbol, ...) unsigned symbol(__VA_ARGS__);
NVML_FUNCTIONS(AS_PROTOTYPE)

enum {
	LINE_LIMIT = 512
};

/* A handle points to a line. */
static struct nvml_device {
	char text[200];
} lines[LINE_LIMIT + 1];

struct nvml_gpm_sample {
	struct nvml_device *device;
};

static bool is(const struct nvml_device *line, const char *word)
{
	return strncmp(line->text, word, strlen(word)) == 0;
}

/* -1 where it is absent. */
static long long value(const struct nvml_device *line, const char *key)
{
	char pattern[32];
	const char *found;

	(void)snprintf(pattern, sizeof pattern, " %s=", key);
	found = strstr(line->text, pattern);
	return found ? strtoll(found + strlen(pattern), NULL, 10) : -1;
}

static bool plays(const char *key)
{
	return is(lines, "driver") && value(lines, key) > 0;
}

static void read_script(void)
{
	const char *path = getenv("FAKE_NVML");
	FILE *file = path ? fopen(path, "r") : NULL;
	size_t count = 0;

	while (file && count < LINE_LIMIT && fgets(lines[count].text, sizeof lines->text, file))
		count++;
	lines[count].text[0] = '\0';
	if (file)
		(void)fclose(file);
}

static void hang_while(const char *key)
{
	for (read_script(); plays(key); read_script())
		usleep(50000);
}

static unsigned long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (unsigned long long)now.tv_sec * 1000000 + (unsigned long long)now.tv_nsec / 1000;
}

/* The n-th line with that word after `from`, and before the next with the word `end`. */
static struct nvml_device *nth(struct nvml_device *from, const char *word, unsigned n,
			       const char *end)
{
	for (; from->text[0] && !is(from, end); from++)
		if (is(from, word) && !n--)
			return from;
	return NULL;
}

static unsigned figure(const struct nvml_device *device, const char *key, unsigned scale,
		       unsigned *out)
{
	if (value(device, "lost") > 0)
		return RESULT_LOST;
	*out = (unsigned)value(device, key) * scale;
	return value(device, key) < 0 ? RESULT_NOT_SUPPORTED : RESULT_SUCCESS;
}

static unsigned long_figure(const struct nvml_device *device, const char *key, int shift,
			    unsigned long long *out)
{
	unsigned number = 0;
	const unsigned result = figure(device, key, 1, &number);

	*out = (unsigned long long)number << shift;
	return result;
}

unsigned nvmlInit_v2(void)
{
	(void)puts("This library prints, as NVIDIA's stub does.");
	(void)fflush(stdout);
	hang_while("hang_init");
	if (plays("slow_init"))
		sleep(1);
	return plays("init") ? (unsigned)value(lines, "init") : RESULT_SUCCESS;
}

unsigned nvmlDeviceGetCount_v2(unsigned *count)
{
	for (*count = 0; nth(lines, "gpu", *count, "end");)
		++*count;
	return RESULT_SUCCESS;
}

unsigned nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
	*device = nth(lines, "gpu", index, "end");
	return value(*device, "denied") > 0 ? RESULT_NO_PERMISSION : RESULT_SUCCESS;
}

unsigned nvmlDeviceGetUUID(struct nvml_device *device, char *out, unsigned size)
{
	(void)snprintf(out, size, "%s-%lld", is(device, "gpu") ? "GPU" : "MIG",
		       value(device, "id"));
	return RESULT_SUCCESS;
}

unsigned nvmlDeviceGetName(struct nvml_device *device, char *out, unsigned size)
{
	(void)snprintf(out, size, "Fake H100%s", is(device, "gpu") ? "" : " MIG 1g.10gb");
	return RESULT_SUCCESS;
}

/* With `flicker`, it is busy in every other second. */
unsigned nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_load *load)
{
	return figure(device, "busy", !plays("flicker") || now_us() / 1000000 % 2, &load->gpu);
}

unsigned nvmlDeviceGetSamples(struct nvml_device *device, unsigned kind,
			      unsigned long long since_us, unsigned *type, unsigned *count,
			      struct nvml_sample *samples)
{
	const unsigned room = *count;

	if (kind != SAMPLES_OF_LOAD || value(device, "busy") < 0 || !plays("flicker"))
		return RESULT_NOT_SUPPORTED;
	*type = VALUE_IS_UNSIGNED;
	*count = 0;
	for (unsigned long long us = since_us + 20000; us <= now_us() && *count < room; us += 20000)
		samples[(*count)++] = (struct nvml_sample){
			us, { (unsigned)value(device, "busy") * (unsigned)(us / 1000000 % 2) }
		};
	return *count ? RESULT_SUCCESS : RESULT_NOT_FOUND;
}

unsigned nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory)
{
	long_figure(device, "total", 20, &memory->total);
	return long_figure(device, "used", 20, &memory->used);
}

static struct nvml_device *process_of(struct nvml_device *device, unsigned n)
{
	for (struct nvml_device *line = device + 1; is(line, "process"); line++)
		if (!n--)
			return line;
	return NULL;
}

static unsigned list_processes(struct nvml_device *device, long long list, unsigned *count,
			       char *out)
{
	const size_t size = plays("wide")		 ? 32
			    : sizeof TEXT_OF(SUFFIX) > 1 ? sizeof(struct nvml_process)
							 : sizeof(struct nvml_process_v1);
	const unsigned room = *count;
	const struct nvml_device *line;

	*count = 0;
	for (unsigned n = 0; (line = process_of(device, n)); n++) {
		const long long mem = value(line, "mem");
		const struct nvml_process record[2] = {
			{ (unsigned)value(line, "pid"),
			  mem < 0 ? ~0ULL : (unsigned long long)mem << 20, ~0U, ~0U }
		};

		if ((value(line, "list") < 0 ? 0 : value(line, "list")) == list &&
		    (*count)++ < room)
			memcpy(out + (*count - 1) * size, record, size);
	}
	return *count > room ? RESULT_TOO_SMALL : RESULT_SUCCESS;
}

#define LIST(name, number)                                                                    \
	unsigned WITH(name, SUFFIX)(struct nvml_device * device, unsigned *count, void *out); \
	unsigned WITH(name, SUFFIX)(struct nvml_device * device, unsigned *count, void *out)  \
	{                                                                                     \
		return list_processes(device, number, count, out);                            \
	}
LIST(nvmlDeviceGetComputeRunningProcesses, 0)
LIST(nvmlDeviceGetGraphicsRunningProcesses, 1)
LIST(nvmlDeviceGetMPSComputeRunningProcesses, 2)

unsigned nvmlDeviceGetProcessUtilization(struct nvml_device *device,
					 struct nvml_process_load *loads, unsigned *count,
					 unsigned long long since_us)
{
	const unsigned room = *count;
	const struct nvml_device *line;

	if (plays("no_loads"))
		return RESULT_NOT_SUPPORTED;
	*count = 0;
	for (unsigned n = 0; (line = process_of(device, n)); n++) {
		const unsigned pid = (unsigned)value(line, "pid");

		if (*count + 5 > room) {
			*count = 5 * LINE_LIMIT;
			return RESULT_TOO_SMALL;
		}
		if (value(line, "busy") > 0)
			loads[(*count)++] =
				(struct nvml_process_load){ pid, now_us(),
							    .sm = (unsigned)value(line, "busy") };
		if (!plays("rubbish"))
			continue;
		loads[(*count)++] = (struct nvml_process_load){ pid, now_us(), .sm = 37100 };
		loads[(*count)++] = (struct nvml_process_load){ 0, now_us(), .sm = 99 };
		loads[(*count)++] = (struct nvml_process_load){ pid, since_us, .sm = 99 };
		loads[(*count)++] = (struct nvml_process_load){ pid, ~0ULL >> 1, .sm = 99 };
	}
	return *count ? RESULT_SUCCESS : RESULT_NOT_FOUND;
}

unsigned nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *out)
{
	return figure(device, "watts", 1000, out);
}

unsigned nvmlDeviceGetTemperature(struct nvml_device *device, unsigned sensor, unsigned *out)
{
	return figure(device, sensor == SENSOR_OF_GPU ? "celsius" : "none", 1, out);
}

unsigned nvmlDeviceGetClockInfo(struct nvml_device *device, unsigned clock, unsigned *out)
{
	return figure(device, clock == CLOCK_OF_SMS ? "clock" : "mem_clock", 1, out);
}

unsigned nvmlDeviceGetCurrentClocksThrottleReasons(struct nvml_device *device,
						   unsigned long long *out)
{
	return long_figure(device, "throttle", 0, out);
}

unsigned nvmlDeviceGetTotalEccErrors(struct nvml_device *device, unsigned kind, unsigned since,
				     unsigned long long *out)
{
	return long_figure(device,
			   since != ERRORS_SINCE_LOAD ? "none"
			   : kind == ERRORS_CORRECTED ? "ecc_ok"
						      : "ecc",
			   0, out);
}

unsigned nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *mode, unsigned *next)
{
	*mode = *next = nth(device + 1, "instance", 0, "gpu") != NULL;
	return RESULT_SUCCESS;
}

unsigned nvmlDeviceGetMaxMigDeviceCount(struct nvml_device *device, unsigned *count)
{
	*count = device ? 7 : 0;
	return RESULT_SUCCESS;
}

unsigned nvmlDeviceGetMigDeviceHandleByIndex(struct nvml_device *device, unsigned slot,
					     struct nvml_device **instance)
{
	*instance = nth(device + 1, "instance", slot, "gpu");
	return *instance ? RESULT_SUCCESS : RESULT_NOT_FOUND;
}

unsigned nvmlDeviceGetGpuInstanceId(struct nvml_device *instance, unsigned *id)
{
	*id = (unsigned)(instance - lines);
	return RESULT_SUCCESS;
}

unsigned nvmlEventSetCreate(struct nvml_events **events)
{
	*events = (struct nvml_events *)lines;
	return RESULT_SUCCESS;
}

unsigned nvmlDeviceRegisterEvents(struct nvml_device *device, unsigned long long types,
				  struct nvml_events *events)
{
	return device && events && types == EVENT_OF_XID ? RESULT_SUCCESS : RESULT_NOT_SUPPORTED;
}

/* A poll begins with this. Each GPU's Xid comes once. */
unsigned nvmlEventSetWait_v2(struct nvml_events *events, struct nvml_event *event, unsigned wait_ms)
{
	static bool is_told[LINE_LIMIT];

	hang_while("hang");
	if (plays("crash") || !events || wait_ms)
		abort();
	if (plays("slow_ms"))
		usleep((useconds_t)value(lines, "slow_ms") * 1000);
	for (size_t i = 0; lines[i].text[0]; i++) {
		if (value(&lines[i], "xid") < 0 || is_told[i])
			continue;
		is_told[i] = true;
		*event = (struct nvml_event){ &lines[i], EVENT_OF_XID,
					      .xid = (unsigned long long)value(&lines[i], "xid") };
		return RESULT_SUCCESS;
	}
	return 10; /* the time is up */
}

unsigned nvmlGpmQueryDeviceSupport(struct nvml_device *device, struct nvml_gpm_support *support)
{
	support->is_supported = value(device, "sm") >= 0;
	return RESULT_SUCCESS;
}

unsigned nvmlGpmSampleAlloc(struct nvml_gpm_sample **sample)
{
	*sample = calloc(1, sizeof **sample);
	return RESULT_SUCCESS;
}

unsigned nvmlGpmSampleGet(struct nvml_device *device, struct nvml_gpm_sample *sample)
{
	sample->device = device;
	return RESULT_SUCCESS;
}

unsigned nvmlGpmMigSampleGet(struct nvml_device *device, unsigned id,
			     struct nvml_gpm_sample *sample)
{
	return nvmlGpmSampleGet(device ? &lines[id] : NULL, sample);
}

unsigned nvmlGpmMetricsGet(struct nvml_gpm_query *query)
{
	if (query->first == query->second || query->first->device != query->second->device)
		abort();
	for (struct nvml_gpm_metric *each = query->metrics; each < query->metrics + query->count;
	     each++) {
		each->value = (double)value(query->first->device,
					    each->id == GPM_OF_SMS ? "sm" : "tensor");
		each->result = each->value < 0 ? RESULT_NOT_SUPPORTED : RESULT_SUCCESS;
	}
	return RESULT_SUCCESS;
}

/* The part of NVML that proctop uses. A test holds it against NVIDIA's header. */
#pragma once

enum nvml_result {
	RESULT_SUCCESS = 0,
	RESULT_NOT_SUPPORTED = 3,
	RESULT_NO_PERMISSION = 4,
	RESULT_NOT_FOUND = 6,
	RESULT_TOO_SMALL = 7,
	RESULT_NO_DRIVER = 9,
	RESULT_LOST = 15,
	RESULT_NEEDS_RESET = 16,
	RESULT_BLOCKED = 17,
	RESULT_MISMATCH = 18,
};

enum {
	ID_SIZE = 96, /* for a UUID or a name */
	MEMORY_V2_VERSION = 0x02000028,
	SENSOR_OF_GPU = 0,
	CLOCK_OF_SMS = 1,
	CLOCK_OF_MEMORY = 2,
	ERRORS_CORRECTED = 0,
	ERRORS_UNCORRECTED = 1,
	ERRORS_SINCE_LOAD = 0,
	SAMPLES_OF_LOAD = 1,
	VALUE_IS_UNSIGNED = 1,
	MIG_IS_ON = 1,
	EVENT_OF_XID = 8,
	GPM_VERSION = 1,
	GPM_OF_SMS = 2,
	GPM_OF_TENSORS = 5,
	/* The array has grown from release to release, while its version stayed. */
	GPM_METRIC_ROOM = 1024,
};

struct nvml_device;
struct nvml_events;
struct nvml_gpm_sample;

struct nvml_load {
	unsigned gpu;
	unsigned memory;
};

struct nvml_memory {
	unsigned long long total;
	unsigned long long free;
	unsigned long long used; /* with the driver's reserve */
};

struct nvml_memory_v2 {
	unsigned version;
	unsigned long long total;
	unsigned long long reserved;
	unsigned long long free;
	unsigned long long used;
};

struct nvml_process_v1 {
	unsigned pid;
	unsigned long long memory; /* all ones where it is not known */
};

struct nvml_process {
	unsigned pid;
	unsigned long long memory;
	unsigned gpu_instance;
	unsigned compute_instance;
};

struct nvml_process_load {
	unsigned pid;
	unsigned long long time_us;
	unsigned sm;
	unsigned memory;
	unsigned encoder;
	unsigned decoder;
};

struct nvml_sample {
	unsigned long long time_us;
	union {
		unsigned number;
		unsigned long long room;
	} value;
};

struct nvml_event {
	struct nvml_device *device;
	unsigned long long type;
	unsigned long long xid;
	unsigned gpu_instance;
	unsigned compute_instance;
};

struct nvml_gpm_support {
	unsigned version;
	unsigned is_supported;
};

struct nvml_gpm_metric {
	unsigned id;
	unsigned result;
	double value;
	char *names[3];
};

struct nvml_gpm_query {
	unsigned version;
	unsigned count;
	struct nvml_gpm_sample *first;
	struct nvml_gpm_sample *second;
	struct nvml_gpm_metric metrics[GPM_METRIC_ROOM];
};

/* Our name, the symbol, and its parameters. Each returns an enum nvml_result. */
/* clang-format off */
#define DEVICE struct nvml_device *
#define NVML_FUNCTIONS(X) \
	X(init,          nvmlInit_v2, void) \
	X(count,         nvmlDeviceGetCount_v2, unsigned *) \
	X(handle,        nvmlDeviceGetHandleByIndex_v2, unsigned, DEVICE *) \
	X(uuid,          nvmlDeviceGetUUID, DEVICE, char *, unsigned) \
	X(name,          nvmlDeviceGetName, DEVICE, char *, unsigned) \
	X(load,          nvmlDeviceGetUtilizationRates, DEVICE, struct nvml_load *) \
	X(samples,       nvmlDeviceGetSamples, DEVICE, unsigned, unsigned long long, unsigned *, unsigned *, \
	  struct nvml_sample *) \
	X(memory,        nvmlDeviceGetMemoryInfo, DEVICE, struct nvml_memory *) \
	X(memory_v2,     nvmlDeviceGetMemoryInfo_v2, DEVICE, struct nvml_memory_v2 *) \
	X(process_loads, nvmlDeviceGetProcessUtilization, DEVICE, struct nvml_process_load *, unsigned *, \
	  unsigned long long) \
	X(power,         nvmlDeviceGetPowerUsage, DEVICE, unsigned *) \
	X(power_limit,   nvmlDeviceGetEnforcedPowerLimit, DEVICE, unsigned *) \
	X(energy,        nvmlDeviceGetTotalEnergyConsumption, DEVICE, unsigned long long *) \
	X(temperature,   nvmlDeviceGetTemperature, DEVICE, unsigned, unsigned *) \
	X(clock,         nvmlDeviceGetClockInfo, DEVICE, unsigned, unsigned *) \
	X(reasons,       nvmlDeviceGetCurrentClocksEventReasons, DEVICE, unsigned long long *) \
	X(old_reasons,   nvmlDeviceGetCurrentClocksThrottleReasons, DEVICE, unsigned long long *) \
	X(ecc_errors,    nvmlDeviceGetTotalEccErrors, DEVICE, unsigned, unsigned, unsigned long long *) \
	X(mig_mode,      nvmlDeviceGetMigMode, DEVICE, unsigned *, unsigned *) \
	X(mig_slots,     nvmlDeviceGetMaxMigDeviceCount, DEVICE, unsigned *) \
	X(mig_handle,    nvmlDeviceGetMigDeviceHandleByIndex, DEVICE, unsigned, DEVICE *) \
	X(instance_id,   nvmlDeviceGetGpuInstanceId, DEVICE, unsigned *) \
	X(events_new,    nvmlEventSetCreate, struct nvml_events **) \
	X(events_add,    nvmlDeviceRegisterEvents, DEVICE, unsigned long long, struct nvml_events *) \
	X(events_wait,   nvmlEventSetWait_v2, struct nvml_events *, struct nvml_event *, unsigned) \
	X(gpm_support,   nvmlGpmQueryDeviceSupport, DEVICE, struct nvml_gpm_support *) \
	X(gpm_new,       nvmlGpmSampleAlloc, struct nvml_gpm_sample **) \
	X(gpm_sample,    nvmlGpmSampleGet, DEVICE, struct nvml_gpm_sample *) \
	X(gpm_sample_mig, nvmlGpmMigSampleGet, DEVICE, unsigned, struct nvml_gpm_sample *) \
	X(gpm_metrics,   nvmlGpmMetricsGet, struct nvml_gpm_query *)

/* Each is there with "_v3", "_v2" or no suffix, and takes (DEVICE, unsigned *count, records). */
#define NVML_PROCESS_LISTS(X) \
	X(nvmlDeviceGetComputeRunningProcesses) \
	X(nvmlDeviceGetGraphicsRunningProcesses) \
	X(nvmlDeviceGetMPSComputeRunningProcesses)
/* clang-format on */

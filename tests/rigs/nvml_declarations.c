/* Compiles only if proctop's declarations of NVML agree with NVIDIA's header. */
#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stddef.h>

#include "collect/gpu/nvml_api.h"
#include "proctop/model/gpu.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SIZE(ours, theirs) SAME(sizeof(struct ours), sizeof(theirs))
#define MEMBER(ours, our_member, theirs, their_member)                           \
	SAME(offsetof(struct ours, our_member), offsetof(theirs, their_member)); \
	SAME(sizeof((struct ours *)0)->our_member, sizeof((theirs *)0)->their_member)

SAME(RESULT_SUCCESS, NVML_SUCCESS);
SAME(RESULT_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(RESULT_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(RESULT_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(RESULT_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(RESULT_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(RESULT_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(RESULT_NEEDS_RESET, NVML_ERROR_RESET_REQUIRED);
SAME(RESULT_BLOCKED, NVML_ERROR_OPERATING_SYSTEM);
SAME(RESULT_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(ID_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(ID_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(MEMORY_V2_VERSION, nvmlMemory_v2);
SAME(SENSOR_OF_GPU, NVML_TEMPERATURE_GPU);
SAME(CLOCK_OF_SMS, NVML_CLOCK_SM);
SAME(CLOCK_OF_MEMORY, NVML_CLOCK_MEM);
SAME(ERRORS_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME(ERRORS_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(ERRORS_SINCE_LOAD, NVML_VOLATILE_ECC);
SAME(SAMPLES_OF_LOAD, NVML_GPU_UTILIZATION_SAMPLES);
SAME(VALUE_IS_UNSIGNED, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(MIG_IS_ON, NVML_DEVICE_MIG_ENABLE);
SAME(EVENT_OF_XID, nvmlEventTypeXidCriticalError);
SAME(GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
SAME(GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
SAME(GPM_OF_SMS, NVML_GPM_METRIC_SM_UTIL);
SAME(GPM_OF_TENSORS, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME(THROTTLE_SETTING, nvmlClocksThrottleReasonApplicationsClocksSetting);
SAME(THROTTLE_POWER_CAP, nvmlClocksThrottleReasonSwPowerCap);
SAME(THROTTLE_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME(THROTTLE_SYNC, nvmlClocksThrottleReasonSyncBoost);
SAME(THROTTLE_HEAT, nvmlClocksThrottleReasonSwThermalSlowdown);
SAME(THROTTLE_HARDWARE_HEAT, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(THROTTLE_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(THROTTLE_DISPLAY, nvmlClocksThrottleReasonDisplayClockSetting);

SIZE(nvml_load, nvmlUtilization_t);
MEMBER(nvml_load, gpu, nvmlUtilization_t, gpu);
SIZE(nvml_memory, nvmlMemory_t);
MEMBER(nvml_memory, total, nvmlMemory_t, total);
MEMBER(nvml_memory, used, nvmlMemory_t, used);
SIZE(nvml_memory_v2, nvmlMemory_v2_t);
MEMBER(nvml_memory_v2, version, nvmlMemory_v2_t, version);
MEMBER(nvml_memory_v2, total, nvmlMemory_v2_t, total);
MEMBER(nvml_memory_v2, used, nvmlMemory_v2_t, used);
SIZE(nvml_process_v1, nvmlProcessInfo_v1_t);
MEMBER(nvml_process_v1, pid, nvmlProcessInfo_v1_t, pid);
MEMBER(nvml_process_v1, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
SIZE(nvml_process, nvmlProcessInfo_t);
SIZE(nvml_process, nvmlProcessInfo_v2_t);
MEMBER(nvml_process, pid, nvmlProcessInfo_t, pid);
MEMBER(nvml_process, memory, nvmlProcessInfo_t, usedGpuMemory);
SIZE(nvml_process_load, nvmlProcessUtilizationSample_t);
MEMBER(nvml_process_load, pid, nvmlProcessUtilizationSample_t, pid);
MEMBER(nvml_process_load, time_us, nvmlProcessUtilizationSample_t, timeStamp);
MEMBER(nvml_process_load, sm, nvmlProcessUtilizationSample_t, smUtil);
MEMBER(nvml_process_load, memory, nvmlProcessUtilizationSample_t, memUtil);
MEMBER(nvml_process_load, encoder, nvmlProcessUtilizationSample_t, encUtil);
MEMBER(nvml_process_load, decoder, nvmlProcessUtilizationSample_t, decUtil);
SIZE(nvml_sample, nvmlSample_t);
MEMBER(nvml_sample, time_us, nvmlSample_t, timeStamp);
MEMBER(nvml_sample, value.number, nvmlSample_t, sampleValue.uiVal);
SIZE(nvml_event, nvmlEventData_t);
MEMBER(nvml_event, device, nvmlEventData_t, device);
MEMBER(nvml_event, type, nvmlEventData_t, eventType);
MEMBER(nvml_event, xid, nvmlEventData_t, eventData);
SIZE(nvml_gpm_support, nvmlGpmSupport_t);
MEMBER(nvml_gpm_support, version, nvmlGpmSupport_t, version);
MEMBER(nvml_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SIZE(nvml_gpm_metric, nvmlGpmMetric_t);
MEMBER(nvml_gpm_metric, id, nvmlGpmMetric_t, metricId);
MEMBER(nvml_gpm_metric, result, nvmlGpmMetric_t, nvmlReturn);
MEMBER(nvml_gpm_metric, value, nvmlGpmMetric_t, value);
SAME(sizeof(struct nvml_gpm_query) >= sizeof(nvmlGpmMetricsGet_t), 1);
MEMBER(nvml_gpm_query, version, nvmlGpmMetricsGet_t, version);
MEMBER(nvml_gpm_query, count, nvmlGpmMetricsGet_t, numMetrics);
MEMBER(nvml_gpm_query, first, nvmlGpmMetricsGet_t, sample1);
MEMBER(nvml_gpm_query, second, nvmlGpmMetricsGet_t, sample2);
MEMBER(nvml_gpm_query, metrics[0], nvmlGpmMetricsGet_t, metrics[0]);

/* With their structs in place of ours, the functions must have the very same types. */
#define struct
#undef DEVICE
#define DEVICE nvmlDevice_t
typedef __typeof__(*(nvmlEventSet_t)0) nvml_events;
typedef __typeof__(*(nvmlGpmSample_t)0) nvml_gpm_sample;
typedef nvmlUtilization_t nvml_load;
typedef nvmlMemory_t nvml_memory;
typedef nvmlMemory_v2_t nvml_memory_v2;
typedef nvmlProcessUtilizationSample_t nvml_process_load;
typedef nvmlSample_t nvml_sample;
typedef nvmlEventData_t nvml_event;
typedef nvmlGpmSupport_t nvml_gpm_support;
typedef nvmlGpmMetricsGet_t nvml_gpm_query;

#define HAS_TYPE(symbol, ...)                                                                   \
	_Static_assert(__builtin_types_compatible_p(__typeof__(symbol), unsigned(__VA_ARGS__)), \
		       #symbol);
#define AS_CHECK(name, symbol, ...) HAS_TYPE(symbol, __VA_ARGS__)
NVML_FUNCTIONS(AS_CHECK)

#define AS_LIST_CHECK(symbol)                                             \
	HAS_TYPE(symbol##_v3, DEVICE, unsigned *, nvmlProcessInfo_t *)    \
	HAS_TYPE(symbol##_v2, DEVICE, unsigned *, nvmlProcessInfo_v2_t *) \
	HAS_TYPE(symbol, DEVICE, unsigned *, nvmlProcessInfo_v1_t *)
NVML_PROCESS_LISTS(AS_LIST_CHECK)
#endif

/* Compiles only if src/timing/cupti/layout.h agrees with the CUPTI headers on the include path. */
#include "../../src/timing/cupti/layout.h"

#include <cupti.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
#endif

#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)
#define FIELD(type, field, offset, ours) \
    SAME(offset, offsetof(type, field)); \
    SAME(sizeof(ours), sizeof(__typeof__(((type *)0)->field)))
#define RECORD(type, correlation_at)            \
    FIELD(type, kind, 0, uint32_t);             \
    FIELD(type, start, PTI_START_AT, uint64_t); \
    FIELD(type, end, PTI_END_AT, uint64_t);     \
    FIELD(type, correlationId, correlation_at, uint32_t)

RECORD(kernel_record, PTI_KERNEL_CORRELATION_AT);
RECORD(copy_record, PTI_COPY_CORRELATION_AT);
RECORD(CUpti_ActivityMemset4, PTI_COPY_CORRELATION_AT);
RECORD(CUpti_ActivityMemcpyPtoP4, PTI_PEER_CORRELATION_AT);
FIELD(kernel_record, name, PTI_KERNEL_NAME_AT, char *);
FIELD(kernel_record, graphId, PTI_KERNEL_GRAPH_AT, uint32_t);
FIELD(CUpti_CallbackData, callbackSite, PTI_CALLBACK_SITE_AT, uint32_t);
FIELD(CUpti_CallbackData, correlationId, PTI_CALLBACK_CORRELATION_AT, uint32_t);

SAME(PTI_SUCCESS, CUPTI_SUCCESS);
SAME(PTI_MULTIPLE_SUBSCRIBERS, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(PTI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(PTI_DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(PTI_API_ENTER, CUPTI_API_ENTER);
SAME(PTI_API_EXIT, CUPTI_API_EXIT);
SAME(PTI_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(PTI_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(PTI_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(PTI_KIND_PEER_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
_Static_assert(CUPTI_API_VERSION >= PTI_FIRST_VERSION && CUPTI_API_VERSION < PTI_VERSION_LIMIT,
               "a version that the library accepts");

#define DECLARED(field, symbol, parameters) _Static_assert(sizeof &symbol, #symbol);
PTI_CALLS(DECLARED)

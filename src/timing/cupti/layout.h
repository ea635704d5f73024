/* The little of CUPTI's interface that the library uses, so that it builds without those headers.
 * CUPTI 12 and 13 agree on all of it; tests/cupti/layout.c holds it to both. */
#ifndef TIMING_CUPTI_LAYOUT_H
#define TIMING_CUPTI_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

/* cuptiGetVersion: 12.0 says 18 and later ones count on; from 13.0 it is major * 10000 + .... */
#define PTI_FIRST_VERSION 18
#define PTI_VERSION_LIMIT 140000

/* Before CUDA 12.9, a request for a buffer that is refused can crash CUPTI (Kineto's source). */
#define PTI_REFUSALS_SINCE 27
/* Before CUDA 12.6, cuptiFinalize can crash a program that has used graphs. */
#define PTI_FINALIZE_WITH_GRAPHS_SINCE 24

#define PTI_SUCCESS 0
#define PTI_MULTIPLE_SUBSCRIBERS 39
#define PTI_FLUSH_FORCED 1
#define PTI_DOMAIN_DRIVER 1
#define PTI_API_ENTER 0
#define PTI_API_EXIT 1

#define PTI_KIND_MEMCPY 1
#define PTI_KIND_MEMSET 2
#define PTI_KIND_KERNEL 10
#define PTI_KIND_PEER_MEMCPY 22

/* Every record starts with its kind in 32 bits, and these kinds have their times at one offset. */
#define PTI_START_AT 16
#define PTI_END_AT 24
#define PTI_KERNEL_CORRELATION_AT 92
#define PTI_KERNEL_NAME_AT 104
#define PTI_KERNEL_GRAPH_AT 156
#define PTI_COPY_CORRELATION_AT 44 /* also of a memset */
#define PTI_PEER_CORRELATION_AT 60

#define PTI_CALLBACK_SITE_AT 0
#define PTI_CALLBACK_CORRELATION_AT 64

typedef void pti_callback(void *data, unsigned domain, uint32_t id, const void *details);
typedef void pti_request(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void pti_return(void *context, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t valid_bytes);

/* field, symbol, parameters */
#define PTI_CALLS(X)                                                                   \
    X(version, cuptiGetVersion, (uint32_t *))                                          \
    X(result_text, cuptiGetResultString, (unsigned, const char **))                    \
    X(timestamp, cuptiGetTimestamp, (uint64_t *))                                      \
    X(subscribe, cuptiSubscribe, (void **, pti_callback *, void *))                    \
    X(unsubscribe, cuptiUnsubscribe, (void *))                                         \
    X(finalize, cuptiFinalize, (void))                                                 \
    X(callback_name, cuptiGetCallbackName, (unsigned, uint32_t, const char **))        \
    X(enable_callback, cuptiEnableCallback, (uint32_t, void *, unsigned, uint32_t))    \
    X(register_buffers, cuptiActivityRegisterCallbacks, (pti_request *, pti_return *)) \
    X(enable, cuptiActivityEnable, (unsigned))                                         \
    X(disable, cuptiActivityDisable, (unsigned))                                       \
    X(flush, cuptiActivityFlushAll, (uint32_t))                                        \
    X(next_record, cuptiActivityGetNextRecord, (uint8_t *, size_t, void **))           \
    X(dropped, cuptiActivityGetNumDroppedRecords, (void *, uint32_t, size_t *))

#endif

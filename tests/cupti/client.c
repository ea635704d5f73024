/* A program's own use of CUPTI, as torch.profiler's. With -DLOOKS_UP it finds the calls by dlsym,
 * as JAX does. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>

#ifdef LOOKS_UP
#define CALL(name) ((__typeof__(&name))dlsym(dlopen("libcupti.so.13", RTLD_NOW), #name))
#else
#define CALL(name) name
#endif

#define BUFFER_BYTES 4096

static int records;

static void must(CUptiResult result) {
    if (result != CUPTI_SUCCESS) {
        abort();
    }
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {
    (void)data, (void)domain, (void)id, (void)call;
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                      size_t valid) {
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (CALL(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS) {
        records++;
    }
    free(buffer);
}

void client_start(void) {
    CUpti_SubscriberHandle subscriber;
    must(getenv("CLIENT_V2") ? CALL(cuptiSubscribe_v2)(&subscriber, ignore, NULL, NULL)
                             : CALL(cuptiSubscribe)(&subscriber, ignore, NULL));
    must(CALL(cuptiActivityRegisterCallbacks)(lend, take_back));
    must(CALL(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

/* The number of records, or -1 if someone else has flushed them. */
int client_stop(void) {
    int early = records;
    must(CALL(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    must(CALL(cuptiActivityFlushAll)(0));
    return early > 0 ? -1 : records;
}

/* Uses the toolkit's own NVTX headers, and nothing of gputime's. */
#include "scenario.h"
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <unistd.h>

static nvtxEventAttributes_t with_message(int type, nvtxMessageValue_t message) {
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

static void push_message(nvtxDomainHandle_t domain, int type, nvtxMessageValue_t message) {
    nvtxEventAttributes_t attributes = with_message(type, message);
    nvtxDomainRangePushEx(domain, &attributes);
}

static void push_in(nvtxDomainHandle_t domain, const char *name) {
    push_message(domain, NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = name});
}

SCENARIO(forms) {
    use_device(0);
    printf("%d\n", nvtxRangePushA("ascii"));
    nvtxRangePushW(L"wide \u00e9\u4e16\U0001f680");
    nvtxEventAttributes_t attributes =
        with_message(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"extended"});
    nvtxRangePushEx(&attributes);
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"mine");
    push_in(domain, "domain");
    push_message(domain, NVTX_MESSAGE_TYPE_REGISTERED,
                 (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(domain, "known")});
    push_message(
        NULL, NVTX_MESSAGE_TYPE_REGISTERED,
        (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(NULL, L"known wide")});
    push_message(NULL, NVTX_MESSAGE_UNKNOWN, (nvtxMessageValue_t){0});
    nvtxMarkA("a mark");
    nvtxRangeEnd(nvtxRangeStartA("start and end"));
    spin(spin_kernel("spin"), NULL, 3 * MS);
    for (int i = 0; i < 7; i++) {
        gpusim_spend(MS);
        printf("%d\n", i == 2 || i == 3 ? nvtxDomainRangePop(domain) : nvtxRangePop());
    }
    nvtxDomainDestroy(domain);
}

SCENARIO(registered_numbers) {
    for (int i = 0; i <= 5000; i++) {
        char name[32];
        sprintf(name, i < 5000 ? "op_%d" : "last", i);
        push_message(NULL, NVTX_MESSAGE_TYPE_REGISTERED,
                     (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(NULL, name)});
        nvtxRangePop();
    }
}

static void *end_range(void *id) {
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

/* 500 requests of 2 ms overlap in pairs. A load of 5 ms ends on another thread, and then again. */
SCENARIO(start_and_end) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("mine");
    for (int i = 0; i < 500; i += 2) {
        char name[32];
        sprintf(name, "request-%d", i);
        nvtxRangeId_t first = nvtxRangeStartA(name);
        gpusim_spend(MS);
        sprintf(name, "request-%d", i + 1);
        nvtxEventAttributes_t attributes =
            with_message(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = name});
        nvtxRangeId_t second = nvtxDomainRangeStartEx(domain, &attributes);
        gpusim_spend(MS);
        nvtxRangeEnd(first);
        gpusim_spend(MS);
        nvtxDomainRangeEnd(domain, second);
    }
    nvtxRangeId_t load = nvtxRangeStartW(L"load");
    gpusim_spend(5 * MS);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, end_range, &load));
    CHECK(pthread_join(thread, NULL));
    nvtxRangeEnd(load);
    nvtxRangeStartA("open");
}

SCENARIO(crossing) {
    nvtxDomainHandle_t a = nvtxDomainCreateA("a");
    push_in(a, "a");
    gputime_begin("marker");
    push_in(nvtxDomainCreateA("b"), "b");
    nvtxRangePop();
    gpusim_spend(MS);
    nvtxDomainRangePop(nvtxDomainCreateA("a"));
    nvtxDomainRangePop(a);
    gpusim_spend(MS);
    gputime_end();
    gpusim_spend(MS);
    nvtxDomainRangePop(nvtxDomainCreateA("b"));
    gpusim_spend(MS);
}

SCENARIO(payloads) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    int rank = 0;
    nvtxPayloadData_t payload = {NVTX_PAYLOAD_ENTRY_TYPE_INT, sizeof rank, &rank};
    push_in(domain, "init");
    gpusim_spend(MS);
    printf("%d\n", nvtxRangePushPayload(domain, &payload, 1));
    gpusim_spend(2 * MS);
    nvtxDomainRangePop(domain);
    printf("%d\n", nvtxRangePopPayload(domain, &payload, 1));
    push_in(domain, "after");
    gpusim_spend(4 * MS);
    nvtxDomainRangePop(domain);
}

/* Arguments: names. */
SCENARIO(names) {
    for (int i = 0; text_argument(i); i++) {
        nvtxRangePushA(text_argument(i));
        nvtxRangePop();
    }
}

/* Arguments: domains, each of which gets a range of its own name. */
SCENARIO(domains) {
    for (int i = 0; text_argument(i); i++) {
        nvtxDomainHandle_t domain = nvtxDomainCreateA(text_argument(i));
        push_in(domain, text_argument(i));
        nvtxDomainRangePop(domain);
    }
}

static void *leave_ranges_open(void *unused) {
    nvtxRangePushA("worker");
    nvtxRangePushA("left open");
    return unused;
}

SCENARIO(limits) {
    for (int i = 0; i < 3000; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, leave_ranges_open, NULL));
        CHECK(pthread_join(thread, NULL));
    }
    for (int i = 0; i < 2000; i++) {
        i < 1000 ? nvtxRangePushA("deep") : nvtxRangePop();
    }
    nvtxRangePushA("after");
    nvtxRangePop();
}

SCENARIO(child_without_preload) {
    CHECK(!getenv("NVTX_INJECTION64_PATH"));
    unsetenv("LD_PRELOAD");
    const char *runtime = text_argument(0);
    CHECK(runtime && setenv("LD_PRELOAD", runtime, 1));
    CHECK(execl("/proc/self/exe", "ranges", "names", "child", NULL));
}

SCENARIO(variable) {
    const char *path = getenv("NVTX_INJECTION64_PATH");
    printf("%s", path ? path : "unset");
}

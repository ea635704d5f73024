#include "stacks/activity.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* In the names of the functions that nvcc writes to launch each kernel. */
#define STUB "__device_stub_"

/* Where in the stack a frame must be, to name the activity. */
enum reach {
    ANYWHERE,  /* it may call the program's own code, as a DataLoader calls a Dataset */
    BELOW_OWN, /* under the program's innermost frame */
    INNERMOST,
    SERVER, /* below the program's frame, it makes a wait on a socket one for a request */
};

/* `file` starts the path within the library, and `function` the name. The outermost frame that
 * matches decides, so a loader's wait on a socket is a wait for the loader. */
static const struct rule {
    const char *file;
    const char *function;
    enum activity activity;
    enum reach reach;
} rules[] = {
    {0},
    {"torch/utils/data/", "", ACTIVITY_LOADER, ANYWHERE},
    {"torchdata/", "", ACTIVITY_LOADER, ANYWHERE},
    {"webdataset/", "", ACTIVITY_LOADER, ANYWHERE},
    {"datasets/", "__iter__", ACTIVITY_LOADER, ANYWHERE},
    {"datasets/", "__getitem", ACTIVITY_LOADER, ANYWHERE},
    {"accelerate/data_loader.py", "__iter__", ACTIVITY_LOADER, ANYWHERE},
    {"nvidia/dali/", "__next__", ACTIVITY_LOADER, ANYWHERE},
    {"tensorflow/python/data/", "__next__", ACTIVITY_LOADER, ANYWHERE},

    {"torch/serialization.py", "save", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"torch/distributed/checkpoint/state_dict_saver.py", "", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"safetensors/", "save", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"transformers/", "save_pretrained", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"transformers/trainer.py", "_save", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"accelerate/accelerator.py", "save_state", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"lightning/", "save_checkpoint", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"pytorch_lightning/", "save_checkpoint", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"deepspeed/", "save_checkpoint", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"orbax/checkpoint/", "save", ACTIVITY_CHECKPOINT, ANYWHERE},
    {"tinygrad/nn/state.py", "safe_save", ACTIVITY_CHECKPOINT, ANYWHERE},

    {"torch/_dynamo/convert_frame.py", "_compile", ACTIVITY_COMPILE, ANYWHERE},
    {"torch/_inductor/compile_fx.py", "compile_fx", ACTIVITY_COMPILE, ANYWHERE},
    {"torch/_inductor/", "autotune_to_one_config", ACTIVITY_COMPILE, ANYWHERE},
    {"triton/compiler/", "compile", ACTIVITY_COMPILE, ANYWHERE},
    {"jax/_src/compiler.py", "", ACTIVITY_COMPILE, ANYWHERE},
    {"numba/core/dispatcher.py", "compile", ACTIVITY_COMPILE, ANYWHERE},
    {"cupy/cuda/compiler.py", "", ACTIVITY_COMPILE, ANYWHERE},
    {"tinygrad/codegen/", "", ACTIVITY_COMPILE, BELOW_OWN},
    {"tinygrad/", "compile", ACTIVITY_COMPILE, BELOW_OWN},

    {"logging/__init__.py", "_log", ACTIVITY_LOGGING, ANYWHERE},
    {"loguru/", "", ACTIVITY_LOGGING, BELOW_OWN},
    {"wandb/", "", ACTIVITY_LOGGING, BELOW_OWN},
    {"mlflow/", "log_", ACTIVITY_LOGGING, BELOW_OWN},
    {"tensorboardX/", "", ACTIVITY_LOGGING, BELOW_OWN},
    {"torch/utils/tensorboard/", "", ACTIVITY_LOGGING, BELOW_OWN},
    {"tqdm/", "refresh", ACTIVITY_LOGGING, BELOW_OWN},
    {"transformers/trainer.py", "log", ACTIVITY_LOGGING, BELOW_OWN},
    {"lightning/", "log_metrics", ACTIVITY_LOGGING, BELOW_OWN},
    {"pytorch_lightning/", "log_metrics", ACTIVITY_LOGGING, BELOW_OWN},

    {"torch/distributed/distributed_c10d.py", "", ACTIVITY_PEERS, BELOW_OWN},
    {"mpi4py/", "", ACTIVITY_PEERS, BELOW_OWN},
    {"horovod/", "synchronize", ACTIVITY_PEERS, BELOW_OWN},

    {"torch/autograd/graph.py", "_engine_run_backward", ACTIVITY_BACKWARD, INNERMOST},
    {"torch/autograd/__init__.py", "backward", ACTIVITY_BACKWARD, INNERMOST},
    {"<frozen importlib._bootstrap>", "_find_and_load", ACTIVITY_IMPORT, BELOW_OWN},

    {"http/client.py", "", ACTIVITY_HTTP, BELOW_OWN},
    {"urllib3/", "", ACTIVITY_HTTP, BELOW_OWN},
    {"httpcore/_sync/", "", ACTIVITY_HTTP, BELOW_OWN},

    {"socket.py", "accept", ACTIVITY_REQUEST, INNERMOST},
    {"socketserver.py", "serve_forever", ACTIVITY_REQUEST, SERVER},
    {"socketserver.py", "handle_request", ACTIVITY_REQUEST, SERVER},
    {"http/server.py", "handle_one_request", ACTIVITY_REQUEST, SERVER},
    {"uvicorn/", "", ACTIVITY_REQUEST, SERVER},
    {"gunicorn/", "", ACTIVITY_REQUEST, SERVER},
    {"aiohttp/web.py", "run_app", ACTIVITY_REQUEST, SERVER},
    {"vllm/v1/engine/core.py", "_process_input_queue", ACTIVITY_REQUEST, SERVER},

    {"selectors.py", "select", ACTIVITY_SOCKET, INNERMOST},
    {"socket.py", "readinto", ACTIVITY_SOCKET, INNERMOST},
    {"ssl.py", "read", ACTIVITY_SOCKET, INNERMOST},
    {"zmq/", "", ACTIVITY_SOCKET, INNERMOST},
    {"asyncio/runners.py", "run", ACTIVITY_SOCKET, INNERMOST},
    {"uvloop/", "run", ACTIVITY_SOCKET, INNERMOST},

    {"threading.py", "wait", ACTIVITY_THREAD, INNERMOST},
    {"threading.py", "_wait_for_tstate_lock", ACTIVITY_THREAD, INNERMOST},
    {"threading.py", "join", ACTIVITY_THREAD, INNERMOST},
    {"multiprocessing/", "", ACTIVITY_THREAD, BELOW_OWN},
    {"subprocess.py", "", ACTIVITY_THREAD, BELOW_OWN},
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool starts_with_any(const char *text, const char *const *starts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (starts_with(text, starts[i])) {
            return true;
        }
    }
    return false;
}

static const char *path_in_packages(const char *path) {
    const char *site = strstr(path, "/site-packages/");
    site = site ? site : strstr(path, "/dist-packages/");
    return site ? site + strlen("/site-packages/") : NULL;
}

const char *path_in_library(const char *path) {
    if (path_in_packages(path)) {
        return path_in_packages(path);
    }
    const char *folder = strstr(path, "/lib/python3");
    folder = folder ? folder : strstr(path, "/lib64/python3");
    const char *end = folder ? strchr(strstr(folder, "python3"), '/') : NULL;
    return end ? end + 1 : starts_with(path, "<frozen ") ? path : NULL;
}

enum standing standing_in_python(const char *path, const char *name) {
    static const char *const frameworks[] = {"torch/",  "tinygrad/", "jax/",        "numpy/",
                                             "triton/", "cupy/",     "tensorflow/", "cuda/",
                                             "numba/",  "gputime/",  "tqdm/"};
    const char *package = path_in_packages(path);
    if (package) {
        return starts_with_any(package, frameworks, LENGTH(frameworks)) ? STANDING_FRAMEWORK
                                                                        : STANDING_PACKAGE;
    }
    const char *base = strrchr(path, '/');
    /* A package's entry point, such as bin/vllm, defines no function. */
    bool is_command = base && base - path >= 4 && starts_with(base - 4, "/bin/") &&
                      !strchr(base, '.') && strcmp(name, "<module>") == 0;
    if (path_in_library(path) || is_command) {
        return STANDING_SYSTEM;
    }
    if (strstr(path, "/torchinductor_") || starts_with(path, "<eval_with_key>")) {
        return STANDING_FRAMEWORK;
    }
    /* Libraries generate code under this name, but it is also that of `python -c`. */
    return strcmp(path, "<string>") == 0 ? STANDING_PACKAGE : STANDING_OWN;
}

enum standing standing_of_object(const char *path) {
    static const char *const system[] = {
        "libc.so",     "libc-",    "libpthread", "ld-linux",  "libstdc++",
        "libgfortran", "libgomp",  "libomp",     "libcuda",   "libcublas",
        "libcudnn",    "libcufft", "libcurand",  "libcusolv", "libcusparse",
        "libcutensor", "libnccl",  "libnv",      "libacc",    "libmpi",
        "libopen-pal", "libuc",    "libkokkos",  "libasan",   "libtsan"};
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return starts_with_any(name, system, LENGTH(system))                  ? STANDING_SYSTEM
           : starts_with(name, "libtorch") || starts_with(name, "libc10") ? STANDING_FRAMEWORK
           : starts_with(path, "/usr/lib") || starts_with(path, "/lib")   ? STANDING_PACKAGE
                                                                          : STANDING_OWN;
}

/* For what is linked into the program: the static runtime, nvcc's stubs, and template libraries.
 * `name` is as the symbol table has it, or NULL. */
enum standing standing_of_symbol(const struct function *object, const char *name) {
    static const char *const linked_in[] = {"libcudart_", "_ZN6cudart", "_ZN6thrust", "_ZN3cub",
                                            "_ZN4cuda",   "_ZN6Kokkos", "_ZNSt",      "_ZSt",
                                            "__pgi_",     "__nv_"};
    enum standing standing = function_standing(object);
    if (!name) {
        return standing == STANDING_OWN ? STANDING_PACKAGE : standing;
    }
    const char *plain = starts_with(name, "_Z") ? name + 2 + strspn(name + 2, "L0123456789") : name;
    bool is_runtime = starts_with(plain, "__cuda") ||
                      (starts_with(plain, "cuda") && isupper((unsigned char)plain[4]));
    return is_runtime || strstr(name, STUB) || strcmp(name, "_start") == 0 ||
                   starts_with_any(name, linked_in, LENGTH(linked_in))
               ? STANDING_SYSTEM
               : standing;
}

size_t activity_rule_for(const char *path, const char *name) {
    const char *file = path_in_library(path);
    for (size_t row = 1; file && row < LENGTH(rules); row++) {
        if (starts_with(file, rules[row].file) && starts_with(name, rules[row].function)) {
            return row;
        }
    }
    return 0;
}

/* nvcc gives each kernel a host function of its name, which only calls the stub, and may be
 * inlined. The stub's name holds the kernel's: mangled, so after its length, or plain at the end.
 */
static bool is_kernel_of(const char *name, const char *callee) {
    const char *stub = strstr(callee, STUB);
    if (!stub) {
        return false;
    }
    const char *end = name + strcspn(name, "<");
    const char *start = end;
    while (start > name && start[-1] != ':' && start[-1] != ' ') {
        start--;
    }
    size_t length = (size_t)(end - start);
    char mangled[NAME_BYTES + 24];
    snprintf(mangled, sizeof mangled, "%zu%.*s", length, (int)length, start);
    const char *plain = stub + strlen(STUB);
    plain += *plain == '_';
    return strstr(stub, mangled) ||
           (strcspn(plain, "<") == length && strncmp(plain, start, length) == 0);
}

/* It has a frame of its own in some versions of Python, but is a line of the function around it. */
static bool is_comprehension(const struct function *function, const struct stack *caller) {
    static const char *const names[] = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"};
    const struct function *outer = caller ? place_function(stack_place(caller)) : NULL;
    return outer && starts_with_any(function_name(function), names, LENGTH(names)) &&
           strcmp(outer->key.text, function->key.text) == 0;
}

static const struct stack *own_frame_of(const struct stack *stack) {
    const struct stack *own = NULL;
    const struct function *callee = NULL;
    for (; stack; stack = stack_caller(stack)) {
        const struct function *function = place_function(stack_place(stack));
        bool is_kernel =
            function && callee && is_kernel_of(function_name(function), function_name(callee));
        if (function && !is_kernel && !is_comprehension(function, stack_caller(stack)) &&
            (!own ||
             function_standing(function) > function_standing(place_function(stack_place(own))))) {
            own = stack;
        }
        callee = function && place_is_native(stack_place(stack)) ? function : NULL;
    }
    return own;
}

/* Native programs often launch or wait through one helper. Its callers tell more than it does. */
static bool is_helper(const struct stack *own) {
    const struct stack *caller = stack_caller(own);
    return caller && place_is_native(stack_place(own)) &&
           LOAD(place_function(stack_place(own))->is_shared) &&
           function_standing(place_function(stack_place(caller))) == STANDING_OWN;
}

/* "upload" and "payload" are no such names. */
static bool is_named_like_a_chore(const char *name) {
    static const char *const words[] = {"load",       "dataload", "prefetch", "save",
                                        "checkpoint", "_next__",  "_iter__",  "_getitem__"};
    for (const char *at = name; *at; at++) {
        bool starts_word =
            at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at);
        for (size_t i = 0; starts_word && i < LENGTH(words); i++) {
            if (strncasecmp(at, words[i], strlen(words[i])) == 0) {
                return true;
            }
        }
    }
    return false;
}

static struct reading read_activity(const struct stack *stack, const struct stack *own) {
    enum activity activity = ACTIVITY_NONE;
    bool awaits_workers = false;
    bool below_own = true;
    for (const struct stack *frame = stack; frame; frame = stack_caller(frame)) {
        size_t row = function_rule(place_function(stack_place(frame)));
        enum reach reach = rules[row].reach;
        bool blocked = activity == ACTIVITY_SOCKET || activity == ACTIVITY_THREAD;
        bool in_reach = reach == ANYWHERE || (reach == INNERMOST && frame == stack) ||
                        (below_own && (reach == BELOW_OWN || (reach == SERVER && blocked)));
        awaits_workers = awaits_workers || (below_own && activity == ACTIVITY_THREAD &&
                                            rules[row].activity == ACTIVITY_LOADER);
        activity = row && in_reach ? rules[row].activity : activity;
        below_own = below_own && frame != own;
    }
    return (struct reading){.activity = activity, .awaits_workers = awaits_workers};
}

struct reading stack_read(const struct stack *stack) {
    const struct stack *own = own_frame_of(stack);
    if (!own) {
        return (struct reading){0};
    }
    struct reading reading = read_activity(stack, own);
    for (const struct stack *frame = stack; frame != own && !reading.via;
         frame = stack_caller(frame)) {
        bool is_package = function_standing(place_function(stack_place(frame))) == STANDING_PACKAGE;
        reading.via = is_package ? stack_place(frame) : NULL;
    }
    if (is_helper(own)) {
        reading.via = stack_place(own);
        own = stack_caller(own);
    }
    reading.own = stack_place(own);
    for (const struct stack *frame = own; frame && !reading.call; frame = stack_caller(frame)) {
        const struct function *function = place_function(stack_place(frame));
        if (function_standing(function) == STANDING_OWN) {
            reading.call = LOAD(function->feeds) ? stack_place(frame) : NULL;
            reading.does_a_chore =
                reading.does_a_chore ||
                ((frame == own || !reading.call) && is_named_like_a_chore(function_name(function)));
        }
    }
    return reading;
}

#include "process/rank.h"

#include "base/counter.h"
#include "base/hash.h"
#include <stdlib.h>
#include <string.h>

struct launcher {
    const char *rank;
    const char *sizes[2]; /* the first that is set */
    const char *job[5];   /* together they tell one job from another, alike on all its hosts */
};

/* The innermost launcher comes first: torchrun's workers inherit the variables of the srun or
 * mpirun that started torchrun. Each host's torchrun may be a Slurm step of its own, and may spell
 * MASTER_ADDR in its own way, so neither is part of its job. */
static const struct launcher launchers[] = {
    {"RANK", {"WORLD_SIZE"}, {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "SLURM_JOB_ID"}},
    {"OMPI_COMM_WORLD_RANK",
     {"OMPI_COMM_WORLD_SIZE"},
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports",
      "SLURM_JOB_ID"}},
    {"PMI_RANK",
     {"PMI_SIZE"},
     {"PMI_JOBID", "PMI_KVSNAME", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}},
    {"SLURM_PROCID", {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMIX_RANK", {NULL}, {"PMIX_NAMESPACE"}},
};

static bool read_number(const char *name, uint64_t *number) {
    const char *text = name ? getenv(name) : NULL;
    size_t digits = text ? strspn(text, "0123456789") : 0;
    if (digits == 0 || digits > 9 || text[digits] != '\0') {
        return false;
    }
    *number = 0;
    for (size_t i = 0; i < digits; i++) {
        *number = *number * 10 + (uint64_t)(text[i] - '0');
    }
    return true;
}

/* A hash, since profiles get passed around and these variables may hold keys. */
static uint64_t hash_of(const char *const *variables, size_t count) {
    uint64_t hash = HASH_START;
    bool known = false;
    for (size_t i = 0; i < count && variables[i]; i++) {
        const char *text = getenv(variables[i]);
        known = known || (text && *text);
        hash = hash_text(hash, text ? text : "");
    }
    return known ? hash : 0;
}

struct rank rank_read(void) {
    for (size_t i = 0; i < LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        uint64_t rank = 0;
        uint64_t size = 0;
        bool sized =
            read_number(launcher->sizes[0], &size) || read_number(launcher->sizes[1], &size);
        if (read_number(launcher->rank, &rank) && (!sized || rank < size)) {
            return (struct rank){i + 1, rank, size, hash_of(launcher->job, LENGTH(launcher->job)),
                                 hash_of((const char *[]){"MASTER_ADDR"}, 1)};
        }
    }
    return (struct rank){0};
}

/* Only torchrun's are set by hand. */
bool rank_depends_on(const char *assignment) {
    static const char *const names[] = {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"};
    size_t length = strcspn(assignment, "=");
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strlen(names[i]) == length && memcmp(names[i], assignment, length) == 0) {
            return true;
        }
    }
    return false;
}

/* Every marker, in the common subset of C99 and C++98. The tests compile it as a user would. */
#include <gputime.h>
#include <stdio.h>

static int leave_early(int early) {
    GPUTIME_SCOPE("outer");
    GPUTIME_SCOPE("inner");
    if (early) {
        return 1;
    }
    gputime_begin("late");
    gputime_end();
    return 0;
}

int use_markers(void);
int use_markers(void) {
    int early = 0;
    errno = EDOM;
    for (int i = 0; i < 3; i++) {
        gputime_step();
        early += leave_early(i > 0);
    }
#ifdef __cplusplus
    try {
        GPUTIME_SCOPE("thrown");
        throw 1;
    } catch (int) {
    }
#endif
    gputime_begin("last");
    gputime_end();
    printf("%d early, errno %s\n", early, errno == EDOM ? "kept" : "changed");
    return 0;
}

#ifndef AS_LIBRARY
int main(void) {
    return use_markers();
}
#endif

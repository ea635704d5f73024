#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far above what a program that has just closed all its descriptors is given next, and within the
 * usual limit of 1,024. */
#define DISTANT_DESCRIPTOR 900
#define USUAL_DESCRIPTOR_LIMIT 1024

struct file_id {
    _Atomic bool known;
    _Atomic dev_t device;
    _Atomic ino_t inode;
};

static struct file_id original[3];
static struct file_id redirected[3];

static void remember(struct file_id *file, int fd) {
    int saved_errno = errno;
    struct stat status = {0};
    bool known = fstat(fd, &status) == 0;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->known = known;
    errno = saved_errno;
}

static bool is_open_at(const struct file_id *file, int fd) {
    struct stat status;
    return file->known && fstat(fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

void io_remember_standard_streams(void) {
    remember(&original[STDOUT_FILENO], STDOUT_FILENO);
    remember(&original[STDERR_FILENO], STDERR_FILENO);
}

void io_stream_redirected(int fd) {
    remember(&redirected[fd], fd);
}

bool io_stream_is_intended(int fd) {
    return is_open_at(&original[fd], fd) || is_open_at(&redirected[fd], fd);
}

static int find_descriptor(const struct file_id *file, bool for_reading) {
    for (int fd = STDERR_FILENO + 1; fd < USUAL_DESCRIPTOR_LIMIT; fd++) {
        if (is_open_at(file, fd) && ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) == for_reading) {
            return fd;
        }
    }
    return -1;
}

int io_stream_behind_own_pipe(int fd) {
    struct stat status;
    bool captured = is_open_at(&redirected[fd], fd) && !is_open_at(&original[fd], fd) &&
                    fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
                    find_descriptor(&redirected[fd], true) >= 0;
    return captured ? find_descriptor(&original[fd], false) : -1;
}

static int write_all(int fd, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (written == 0) {
            return EIO;
        } else if (errno == EAGAIN) {
            /* The program made the pipe non-blocking; give its reader a moment. */
            if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 500) <= 0) {
                return EAGAIN;
            }
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

bool io_write(int fd, const char *bytes, size_t length) {
    sigset_t ours;
    sigset_t before;
    sigset_t pending;
    int cancel_state;
    sigemptyset(&ours);
    sigaddset(&ours, SIGPIPE);
    sigaddset(&ours, SIGXFSZ);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_BLOCK, &ours, &before);
    sigpending(&pending);

    int error = write_all(fd, bytes, length);

    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&ours);
        sigaddset(&ours, raised);
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
    return error == 0;
}

static bool is_same_file(int fd, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) != 0 || stat(path, &named) != 0 ||
           (opened.st_dev == named.st_dev && opened.st_ino == named.st_ino);
}

static bool is_replaced(int fd, int copy) {
    struct stat ours;
    struct stat found;
    return fstat(copy, &ours) == 0 && fstat(fd, &found) == 0 &&
           (ours.st_dev != found.st_dev || ours.st_ino != found.st_ino);
}

int io_open(const char *path, int flags) {
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0) {
        return fd;
    }
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, DISTANT_DESCRIPTOR);
    if (moved < 0 && errno != EBADF) {
        if (fd > STDERR_FILENO) {
            return fd;
        }
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (moved >= 0 && !is_same_file(moved, path)) {
        /* The program closed `fd` and has a file of its own there already. */
        close(moved);
        errno = EBADF;
        return -1;
    }
    /* The look at the path may have taken long, as on a network's disk. */
    if (moved >= 0 ? !is_replaced(fd, moved) : errno != EBADF) {
        close(fd);
    }
    return moved;
}

bool io_read_file(const char *path, char *text, size_t size) {
    int fd = io_open(path, O_RDONLY);
    if (fd < 0) {
        return false;
    }
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

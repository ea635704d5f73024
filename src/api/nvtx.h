/* NVTX ranges as regions. */
#ifndef API_NVTX_H
#define API_NVTX_H

/* Offers this library to NVTX, unless another tool has the place. A library that is preloaded or
 * linked does so by itself. Like setenv, it must not race with other users of the environment. */
void nvtx_take(void);

#endif

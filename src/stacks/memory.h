/* The arena for all of this layer's memory outside its tables. Any thread. */
#ifndef STACKS_MEMORY_H
#define STACKS_MEMORY_H

#include "base/arena.h"

extern struct arena stacks_memory;

#endif

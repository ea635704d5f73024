/* CUDA arrays of the plain formats, laid out as dense device memory. */
#include "driver.h"

static size_t channel_bytes(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static void clean_array(void *array) {
    memory_drop(((CUarray)array)->memory.address);
}

CUresult sim_cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    REQUIRE(array && shape);
    REQUIRE(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4);
    size_t element_bytes = channel_bytes(shape->Format) * shape->NumChannels;
    struct side memory = {.pitch = shape->Width * element_bytes, .on_device = true};
    memory.layer_pitch = memory.pitch * later(shape->Height, 1);
    TRY(sim_cuMemAlloc_v2(&memory.address, memory.layer_pitch * later(shape->Depth, 1)));
    *array = object_new(KIND_ARRAY, sizeof **array, context_current(), clean_array);
    (*array)->shape = *shape;
    (*array)->element_bytes = element_bytes;
    (*array)->memory = memory;
    return CUDA_SUCCESS;
}

CUresult sim_cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape) {
    REQUIRE(shape);
    CUDA_ARRAY3D_DESCRIPTOR flat = {shape->Width,  shape->Height,      0,
                                    shape->Format, shape->NumChannels, 0};
    return sim_cuArray3DCreate_v2(array, &flat);
}

CUresult sim_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array) {
    REQUIRE(shape);
    TRY(object_check(array, KIND_ARRAY));
    *shape = array->shape;
    return CUDA_SUCCESS;
}

CUresult sim_cuArrayDestroy(CUarray array) {
    TRY(object_check(array, KIND_ARRAY));
    object_destroy(array);
    return CUDA_SUCCESS;
}

CUresult array_side(struct side *side, CUarray array, size_t x_bytes, size_t y, size_t z) {
    TRY(object_check(array, KIND_ARRAY));
    *side = array->memory;
    side->address += x_bytes + y * side->pitch + z * side->layer_pitch;
    return CUDA_SUCCESS;
}

# The quantizer.

foveal_layer(quantize quantize/*.cpp)
foveal_batches(foveal_quantize)
target_include_directories(foveal_quantize SYSTEM PRIVATE ${FOVEAL_PROTOZERO_INCLUDE_DIR} ${FOVEAL_EIGEN_INCLUDE_DIR})

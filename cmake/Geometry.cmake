# Work on a few points, which is plain host code.

foveal_layer(geometry geometry/*.cpp)
foveal_batches(foveal_geometry)
target_include_directories(foveal_geometry SYSTEM PRIVATE ${FOVEAL_EIGEN_INCLUDE_DIR})
# The compiler vectorises its loops, for the instructions that every CPU has.
target_compile_options(foveal_geometry PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3> -fno-trapping-math -fno-math-errno)

# Compiles src/cpu/kernels once per instruction set, into the foveal target.
# -DFOVEAL_ONLY_BASE=avx512, avx2 or sse4 leaves the other two out, for a quick build on x86-64.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isas avx512 avx2 sse4 avx512_vnni avx2_vnni avx512_bf16 amx amx_model)
  set(avx512_flags -march=x86-64-v4)
  set(avx2_flags -march=x86-64-v3)
  set(avx512_vnni_flags ${avx512_flags} -mavx512vnni)
  set(avx2_vnni_flags ${avx2_flags} -mavxvnni)
  set(avx512_bf16_flags ${avx512_vnni_flags} -mavx512bf16)
  set(amx_flags ${avx512_bf16_flags})
  set(amx_model_flags ${avx2_flags})
  # GCC would move pairs of floats through MMX registers, and leave long double broken for the caller.
  set(sse4_flags -march=x86-64-v2 -mno-mmx)
  if(FOVEAL_ONLY_BASE)
    set(avx512_family avx512 avx512_vnni avx512_bf16 amx)
    set(avx2_family avx2 avx2_vnni amx_model)
    set(sse4_family sse4)
    set(isas ${${FOVEAL_ONLY_BASE}_family})
    foreach(layer cpu shapes)
      target_compile_definitions(foveal_${layer} PRIVATE FOVEAL_ONLY_BASE=${FOVEAL_ONLY_BASE})
    endforeach()
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(isas neon neon_dot neon_i8mm neon_bf16 sve)
  # Highway 1.0 inlines only with +crypto. No kernel uses those instructions.
  set(neon_flags -march=armv8-a+crypto)
  set(neon_dot_flags -march=armv8.2-a+crypto+dotprod+fp16)
  set(neon_i8mm_flags -march=armv8.2-a+crypto+dotprod+i8mm)
  set(neon_bf16_flags -march=armv8.2-a+crypto+bf16)
  set(sve_flags -march=armv8.2-a+crypto+sve)
  # GCC's early scheduling moves loads up until the tiles' sums no longer fit the registers.
  set(common_flags $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  message(FATAL_ERROR "Foveal needs x86-64 or AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# It holds for one configuration, so that no later build is less portable by accident.
unset(FOVEAL_ONLY_BASE CACHE)

set(optimization -O3)
if(FOVEAL_SANITIZE)
  set(optimization -O1)
endif()
if(FOVEAL_SANITIZE MATCHES address)
  # Guarding the scope of every vector temporary would nearly double the kernels' build time.
  list(APPEND optimization -fno-sanitize-address-use-after-scope)
endif()

# What each adds to its base.
set(avx512_vnni_files dot/*.cpp tiles/integers.cpp)
set(avx2_vnni_files ${avx512_vnni_files})
set(avx512_bf16_files tiles/bf16.cpp convert.cpp sliding.cpp winograd.cpp)
set(amx_files tiles/amx.cpp)
set(amx_model_files ${amx_files} convert.cpp sliding.cpp winograd.cpp)
set(neon_dot_files ${avx512_vnni_files} tiles/f16.cpp)
set(neon_i8mm_files ${avx512_vnni_files})
set(neon_bf16_files ${avx512_bf16_files})
set(sve_files scalable/*.cpp)

# With fewer regions, GCC's register allocator now and then spills a sum in a tile's inner loop.
foveal_sources(tiles cpu/kernels/tiles/*.cpp)
set_source_files_properties(${tiles} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fira-region=all>)

# The compiler vectorises a loop that chooses between floats only if it may compute both.
set_source_files_properties(cpu/kernels/casts.cpp cpu/kernels/integers.cpp cpu/kernels/totals.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

foreach(isa IN LISTS isas)
  set(files *.cpp dot/*.cpp tiles/f32.cpp tiles/integers.cpp vision/*.cpp)
  if(DEFINED ${isa}_files)
    set(files ${${isa}_files})
  endif()
  list(TRANSFORM files PREPEND cpu/kernels/)
  foveal_layer(kernels_${isa} ${files})
  set(target foveal_kernels_${isa})
  target_include_directories(${target} SYSTEM PRIVATE ${FOVEAL_HIGHWAY_INCLUDE_DIR})
  # Without HWY_DISABLE_PCLMUL_AES, Highway takes these -march levels for SSSE3.
  target_compile_definitions(${target} PRIVATE FOVEAL_ISA=${isa} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES NDEBUG)
  # Optimised in every build type, so that no shared inline function is left as a symbol.
  target_compile_options(${target} PRIVATE ${${isa}_flags} ${common_flags} ${optimization})
endforeach()

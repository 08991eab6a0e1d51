# Cross-compiles for AArch64 Linux, against the libraries that tools/arm64-packages.sh unpacks in
# FOVEAL_ARM_PACKAGES.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FOVEAL_ARM_PACKAGES)

set(CMAKE_FIND_ROOT_PATH ${FOVEAL_ARM_PACKAGES})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_CXX_FLAGS_INIT "-isystem${FOVEAL_ARM_PACKAGES}/usr/include/aarch64-linux-gnu")

# `emulate` in the build folder runs its programs. QEMU_CPU chooses the core. The default is the oldest
# that Foveal supports, so that no newer instruction goes unnoticed.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/emulate @ONLY CONTENT [[
#!/bin/sh
libraries='@FOVEAL_ARM_PACKAGES@/usr/lib/aarch64-linux-gnu:@FOVEAL_ARM_PACKAGES@/lib/aarch64-linux-gnu'
export QEMU_CPU="${QEMU_CPU:-cortex-a53}"
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries" "$@"
]])
file(CHMOD ${CMAKE_BINARY_DIR}/emulate PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_BINARY_DIR}/emulate)

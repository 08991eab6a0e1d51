#pragma once

/// Marks the public API. Everything else is hidden in a shared build.
#define FOVEAL_API __attribute__((visibility("default")))

#pragma once

#include "c/catalogue.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct foveal_op {
  foveal::Op op;
  const foveal::c::Entry& entry;
  const foveal::c::StringList& inputs;
};

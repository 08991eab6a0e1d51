#pragma once

#include <memory>

#include "core/backend.hpp"

namespace foveal::reference {

std::shared_ptr<Backend> make_backend();

}  // namespace foveal::reference

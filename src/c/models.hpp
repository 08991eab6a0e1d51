#pragma once

#include "c/values.hpp"
#include "foveal/model.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct foveal_port {
  foveal::Port port;
  // One for each axis.
  foveal::c::StringList axis_names;
};

struct foveal_state {
  foveal::State state;
};

namespace foveal::c {

// Ports, as the array that C takes.
class PortList {
 public:
  explicit PortList(const std::vector<Port>& ports);

  std::tuple<const foveal_port* const*, size_t> listed() const {
    return {pointers_.data(), pointers_.size()};
  }

 private:
  std::vector<foveal_port> ports_;
  std::vector<const foveal_port*> pointers_;
};

}  // namespace foveal::c

struct foveal_model {
  explicit foveal_model(foveal::Model loaded);

  foveal::Model model;
  foveal::c::PortList inputs;
  foveal::c::PortList outputs;
  foveal::c::StringList metadata_keys;
  foveal::c::StringList metadata_values;
  foveal::c::StringList signatures;
};
// NOLINTEND(readability-identifier-naming)

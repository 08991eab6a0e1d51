#include "c/boundary.hpp"

#include <array>

#include "foveal/device.hpp"

namespace foveal::c {

namespace {

// Not a string: that could fail to allocate, and would be gone before the exit handlers run.
constinit thread_local std::array<char, 4096> latest_message = {};

foveal_status keep_failure(foveal_status kind, std::string_view message) {
  size_t length = std::min(message.size(), latest_message.size() - 1);
  const auto is_inside_character = [&] { return (message[length] & 0xc0) == 0x80; };
  while (length > 0 && length < message.size() && is_inside_character()) --length;
  latest_message[message.copy(latest_message.data(), length)] = 0;
  return kind;
}

foveal_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid: return FOVEAL_ERROR_INVALID;
    case ErrorKind::unsupported: return FOVEAL_ERROR_UNSUPPORTED;
    case ErrorKind::io: return FOVEAL_ERROR_IO;
    case ErrorKind::device: return FOVEAL_ERROR_DEVICE;
  }
  return FOVEAL_ERROR_INTERNAL;
}

}  // namespace

foveal_status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep_failure(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return keep_failure(FOVEAL_ERROR_DEVICE, "out of memory");
  } catch (const std::exception& error) {
    return keep_failure(FOVEAL_ERROR_INTERNAL, error.what());
  } catch (...) {
    return keep_failure(FOVEAL_ERROR_INTERNAL, "an unknown exception");
  }
}

void refuse_null(std::string_view argument) {
  invalid("{}: expected a pointer, got null", argument);
}

}  // namespace foveal::c

const char* foveal_version() { return foveal::version().data(); }

const char* foveal_error_message() { return foveal::c::latest_message.data(); }

#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "foveal/export.hpp"

namespace foveal {

enum class ErrorKind {
  invalid,      ///< The request makes no sense: a wrong shape, a damaged file.
  unsupported,  ///< The request makes sense, but Foveal or this device cannot do it.
  io,           ///< A file could not be read or written.
  device,       ///< A driver is missing or has failed.
};

/// What every Foveal function throws. The message names the cause and is fit to show a user.
class FOVEAL_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// The answer of a check that does not throw.
class [[nodiscard]] Status {
 public:
  Status() = default;
  explicit Status(const Error& error) : error_(error) {}

  bool ok() const { return !error_; }
  explicit operator bool() const { return ok(); }
  /// Only when not ok().
  const Error& error() const { return error_.value(); }
  /// Empty when ok().
  std::string message() const { return error_ ? error_->what() : ""; }

 private:
  std::optional<Error> error_;
};

}  // namespace foveal

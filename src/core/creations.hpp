#pragma once

// A kernel is made in two steps. What follows from a node's options and constants alone, such as
// packed weights, is created once and kept here. The rest is the kernel's constructor, which
// resizes: it runs again for new sizes, so it must be cheap.

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "core/errors.hpp"

namespace foveal {

// Of one node. Threads may share it, and never wait.
class Creations {
 public:
  // Tells apart what a node's kernels create. The name is a literal. A node may have only a few.
  struct Key {
    std::string_view name;
    std::array<int64_t, 4> numbers = {};
    std::string detail = {};

    bool operator==(const Key&) const = default;
    friend std::string to_string(const Key& key) {
      return fmt::format("{} {} {}", key.name, join(key.numbers), key.detail);
    }
  };

  Creations() = default;
  Creations(const Creations&) = delete;
  Creations& operator=(const Creations&) = delete;
  ~Creations() { delete first_.load(); }

  // What `create()` returned, as a shared pointer, when this key was first seen.
  template <class Create>
  auto get(const Key& key, const Create& create) const {
    using Pointer = decltype(create());
    for (const Entry* entry = first_.load(); entry != nullptr; entry = entry->next) {
      if (entry->key == key) {
        return std::static_pointer_cast<typename Pointer::element_type>(
            std::const_pointer_cast<void>(entry->value));
      }
    }
    Pointer created = create();
    auto* entry = new Entry{key, created, first_.load()};
    while (!first_.compare_exchange_weak(entry->next, entry)) {
    }
    return created;
  }

  // For one of several operators that run as one node.
  const Creations& part(int64_t index) const {
    return *get({"part", {index}}, [] { return std::make_shared<const Creations>(); });
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    const Entry* next;

    ~Entry() { delete next; }
  };

  mutable std::atomic<const Entry*> first_ = nullptr;
};

}  // namespace foveal

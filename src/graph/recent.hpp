#pragma once

#include <memory>
#include <vector>

#include "core/fork.hpp"

namespace foveal::graph {

// The latest few of something that threads share. Readers hold the lock only to take the list.
template <class T>
class Recent {
 public:
  using List = std::vector<std::shared_ptr<T>>;

  // Newest first.
  std::shared_ptr<const List> list() const {
    const std::scoped_lock lock(mutex_);
    return list_;
  }

  void add(std::shared_ptr<T> item) {
    auto longer = std::make_shared<List>(1, std::move(item));
    // What drops out is destroyed after the lock is released.
    std::shared_ptr<const List> earlier;
    const std::scoped_lock lock(mutex_);
    longer->insert(longer->end(), list_->begin(),
                   list_->begin() + std::min(std::ssize(*list_), capacity - 1));
    earlier = std::exchange(list_, std::move(longer));
  }

 private:
  static constexpr ptrdiff_t capacity = 16;

  mutable ForkSafeMutex mutex_;
  std::shared_ptr<const List> list_ = std::make_shared<const List>();
};

}  // namespace foveal::graph

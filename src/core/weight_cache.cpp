#include "core/weight_cache.hpp"

#include "core/errors.hpp"

namespace foveal {

Tensor WeightCache::get(const Tensor& source, const std::string& recipe,
                        FunctionRef<Tensor()> make) {
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.owner.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  const void* address = source.raw_data();
  Entry& entry =
      entries_[fmt::format("{} {} {} ", address, source.info(), source.strides()) + recipe];
  if (std::shared_ptr<const void> owner = entry.owner.lock(); owner && !entry.source.expired()) {
    return Tensor::view(entry.info, entry.data, std::move(owner));
  }
  Tensor made = make();
  entry = {source.owner(), made.owner(), made.info(), made.raw_data()};
  return made;
}

int64_t WeightCache::bytes() const {
  int64_t total = 0;
  for (const auto& [key, entry] : entries_) total += entry.owner.expired() ? 0 : entry.info.bytes();
  return total;
}

}  // namespace foveal

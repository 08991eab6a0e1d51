#include "core/weight_cache.hpp"

#include "core/backend.hpp"
#include "core/errors.hpp"

namespace foveal {

WeightCache::Entry& WeightCache::entry_for(const Tensor& source, const std::string& key) {
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.owner.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  const void* address = source.raw_data();
  return entries_[fmt::format("{} {} {} ", address, source.info(), source.strides()) + key];
}

std::shared_ptr<DeviceMemory> WeightCache::get_on_device(
    const Tensor& source, const std::string& key, int64_t bytes,
    FunctionRef<std::shared_ptr<DeviceMemory>()> make) {
  Entry& entry = entry_for(source, "on the device " + key);
  if (const std::shared_ptr<const void> owner = entry.owner.lock();
      owner && !entry.source.expired()) {
    return std::static_pointer_cast<DeviceMemory>(std::const_pointer_cast<void>(owner));
  }
  std::shared_ptr<DeviceMemory> made = make();
  entry = {source.owner(), made, {DataType::u8, {bytes}}};
  return made;
}

Tensor WeightCache::get(const Tensor& source, const std::string& key, FunctionRef<Tensor()> make) {
  Entry& entry = entry_for(source, key);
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

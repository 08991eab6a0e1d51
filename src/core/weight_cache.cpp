#include "core/weight_cache.hpp"

#include "core/backend.hpp"
#include "core/errors.hpp"
#include "core/strides.hpp"

namespace foveal {

namespace {

// Smaller weights are mostly parts of pages.
constexpr int64_t min_discarded_bytes = 64 << 10;
// A model that goes on tracing keeps its weights, since restoring takes as long as packing.
constexpr int max_restorations = 8;

}  // namespace

WeightCache::Entry& WeightCache::entry_for(const Tensor& source, const std::string& key) {
  const void* address = source.raw_data();
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.owner.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  return entries_[fmt::format("{} {} {} ", address, source.info(), source.strides()) + key];
}

std::shared_ptr<DeviceMemory> WeightCache::get_on_device(
    const Tensor& source, const std::string& key, int64_t bytes,
    FunctionRef<std::shared_ptr<DeviceMemory>()> make) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entry_for(source, "on the device " + key);
  if (const std::shared_ptr<const void> owner = entry.owner.lock();
      owner && !entry.source.expired()) {
    return std::static_pointer_cast<DeviceMemory>(std::const_pointer_cast<void>(owner));
  }
  std::shared_ptr<DeviceMemory> made = make();
  entry = {source.owner(), made, {DataType::u8, {bytes}}};
  return made;
}

Tensor WeightCache::get(const Tensor& source, const std::string& key, FunctionRef<Tensor()> make,
                        const Undo& undo) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entry_for(source, key);
  if (std::shared_ptr<const void> owner = entry.owner.lock(); owner && !entry.source.expired()) {
    return Tensor::view(entry.info, entry.data, std::move(owner));
  }
  Source* memory = source_of(source);
  restore(memory);
  Tensor made = make();
  entry = {source.owner(), made.owner(), made.info(), made.raw_data()};
  if (undo && memory != nullptr && !memory->restore && source.info().bytes() == memory->bytes &&
      !may_overlap_itself(source.info())) {
    memory->restore = [undo, made, view = Tensor::view(source.info(), source.raw_data())] {
      undo(made, view);
    };
  }
  discard(memory);
  return made;
}

WeightCache::Source* WeightCache::source_of(const Tensor& constant) {
  const auto found = sources_.find(constant.owner().get());
  return found == sources_.end() || found->second.owner.expired() ? nullptr : &found->second;
}

void WeightCache::restore(Source* source) {
  if (source == nullptr || !source->is_discarded) return;
  if (const std::shared_ptr<const void> alive = source->owner.lock()) source->restore();
  source->is_discarded = false;
}

void WeightCache::discard(Source* source) const {
  if (source == nullptr || !source->is_discardable || !source->restore || readers_ > 0 ||
      restorations_ > max_restorations) {
    return;
  }
  if (const std::shared_ptr<const void> alive = source->owner.lock()) {
    discard_pages(source->data, source->bytes);
  }
  source->is_discarded = true;
}

void WeightCache::add_source(const Tensor& constant, bool discardable) {
  const std::scoped_lock lock(mutex_);
  if (source_of(constant) != nullptr) return;
  const Extent extent = extent_of(constant.info());
  const int64_t bytes = extent.end - extent.begin;
  sources_[constant.owner().get()] = {constant.owner(), constant.raw_data() + extent.begin, bytes,
                                      discardable && bytes >= min_discarded_bytes};
}

bool WeightCache::may_discard(const Tensor& constant) {
  const std::scoped_lock lock(mutex_);
  const Source* source = source_of(constant);
  return source != nullptr && source->is_discardable;
}

void WeightCache::keep(const Tensor& constant) {
  const std::scoped_lock lock(mutex_);
  Source* source = source_of(constant);
  restore(source);
  if (source != nullptr) source->is_discardable = false;
}

void WeightCache::with_sources(FunctionRef<void()> work) {
  const auto count_reader = [&](int change) {
    const std::scoped_lock lock(mutex_);
    readers_ += change;
    std::erase_if(sources_, [](const auto& source) { return source.second.owner.expired(); });
    for (auto& [owner, source] : sources_) change > 0 ? restore(&source) : discard(&source);
  };
  count_reader(1);
  try {
    work();
  } catch (...) {
    count_reader(-1);
    throw;
  }
  count_reader(-1);
  const std::scoped_lock lock(mutex_);
  const auto can_restore = [](const auto& source) { return source.second.restore != nullptr; };
  if (std::any_of(sources_.begin(), sources_.end(), can_restore)) ++restorations_;
}

int64_t WeightCache::packed_bytes() {
  const std::scoped_lock lock(mutex_);
  int64_t total = 0;
  for (const auto& [key, entry] : entries_) {
    // A constant that already has the wanted form is its own entry.
    const bool is_source =
        !entry.owner.owner_before(entry.source) && !entry.source.owner_before(entry.owner);
    total += entry.owner.expired() || is_source ? 0 : entry.info.bytes();
  }
  return total;
}

int64_t WeightCache::source_bytes() {
  const std::scoped_lock lock(mutex_);
  int64_t total = 0;
  for (const auto& [owner, source] : sources_) {
    total += source.owner.expired() || source.is_discarded ? 0 : source.bytes;
  }
  return total;
}

}  // namespace foveal

#include "core/weight_cache.hpp"

#include "core/backend.hpp"
#include "core/errors.hpp"
#include "core/host_copy.hpp"
#include "core/strides.hpp"

namespace foveal {

namespace {

// Smaller weights are mostly parts of pages.
constexpr int64_t min_discarded_bytes = 64 << 10;
// A model that goes on tracing keeps its weights, since restoring takes as long as packing.
constexpr int max_restorations = 4;

// Erases what has expired, each time that the map has doubled.
template <class Map>
void sweep(Map& map, size_t& next_at) {
  if (map.size() < next_at) return;
  std::erase_if(map, [](const auto& entry) { return entry.second.owner.expired(); });
  next_at = 2 * map.size() + 64;
}

std::string name_of(const Tensor& source) {
  const void* address = source.raw_data();
  return fmt::format("{} {} {} ", address, source.info(), source.strides());
}

}  // namespace

WeightCache::Entry& WeightCache::entry_for(const Tensor& source, const std::string& key) {
  sweep(entries_, sweep_entries_at_);
  return entries_[name_of(source) + key];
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
                        FunctionRef<Undo()> make_undo) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entry_for(source, key);
  if (std::shared_ptr<const void> owner = entry.owner.lock(); owner && !entry.source.expired()) {
    return Tensor::view(entry.info, entry.data, std::move(owner));
  }
  Source* memory = source_of(source);
  restore(memory);
  Tensor made = make();
  entry = {source.owner(), made.owner(), made.info(), made.raw_data()};
  if (const Undo undo = may_give_back(memory, source) ? make_undo() : nullptr) {
    memory->restore = [undo, made, view = Tensor::view(source.info(), source.raw_data())] {
      undo(made, view);
    };
  }
  discard(memory);
  return made;
}

bool WeightCache::may_give_back(const Source* memory, const Tensor& source) {
  return memory != nullptr && memory->is_discardable && !memory->restore &&
         source.info().bytes() == memory->bytes && !may_overlap_itself(source.info());
}

Tensor WeightCache::join(const std::vector<Tensor>& parts, int axis) {
  const std::scoped_lock lock(mutex_);
  sweep(joins_, sweep_joins_at_);
  std::string key = std::to_string(axis);
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    key += name_of(part);
    shape[axis] += part.shape()[axis];
  }
  const auto entry_of = [&](const Tensor& part) -> Entry& { return joins_[key + name_of(part)]; };
  const auto is_current = [&](const Tensor& part) { return !entry_of(part).source.expired(); };
  if (std::shared_ptr<const void> owner = entry_of(parts[0]).owner.lock();
      owner && std::all_of(parts.begin(), parts.end(), is_current)) {
    return Tensor::view(entry_of(parts[0]).info, entry_of(parts[0]).data, std::move(owner));
  }

  Tensor whole(TensorInfo(parts[0].type(), shape));
  std::byte* next = whole.raw_data();
  bool is_discardable = false;
  for (const Tensor& part : parts) {
    const Tensor slot = Tensor::view(part.info().with_strides(whole.strides()), next);
    next += part.shape()[axis] * whole.strides()[axis] * size_of(whole.type());
    entry_of(part) = {part.owner(), whole.owner(), whole.info(), whole.raw_data()};
    Source* memory = source_of(part);
    restore(memory);
    copy_elements(part.info(), part.raw_data(), slot.info(), slot.raw_data());
    if (may_give_back(memory, part)) {
      is_discardable = true;
      memory->restore = [this, whole, slot, view = Tensor::view(part.info(), part.raw_data())] {
        restore_from(whole, slot, view);
      };
    }
    discard(memory);
  }
  record_source(whole, is_discardable);
  return whole;
}

void WeightCache::restore_from(const Tensor& whole, const Tensor& slot, const Tensor& part) {
  Source* memory = source_of(whole);
  const bool is_discarded = memory->is_discarded;
  if (is_discarded) memory->restore();
  copy_elements(slot.info(), slot.raw_data(), part.info(), part.raw_data());
  if (is_discarded) discard(memory);
}

WeightCache::Source* WeightCache::source_of(const Tensor& constant) {
  const auto found = sources_.find(constant.owner().get());
  return found == sources_.end() || found->second.owner.expired() ? nullptr : &found->second;
}

void WeightCache::restore(Source* source) {
  if (source == nullptr || !source->is_discarded) return;
  if (const std::shared_ptr<const void> alive = source->owner.lock()) source->restore();
  source->is_discarded = false;
  if (++source->restorations == max_restorations) source->is_discardable = false;
}

void WeightCache::discard(Source* source) {
  if (source == nullptr || !source->is_discardable || !source->restore || source->loans > 0) return;
  if (const std::shared_ptr<const void> alive = source->owner.lock()) {
    discard_pages(source->data, source->bytes);
  }
  source->is_discarded = true;
}

void WeightCache::add_source(const Tensor& constant, bool discardable) {
  const std::scoped_lock lock(mutex_);
  record_source(constant, discardable);
}

void WeightCache::record_source(const Tensor& constant, bool discardable) {
  if (source_of(constant) != nullptr) return;
  sweep(sources_, sweep_sources_at_);
  const Extent extent = extent_of(constant.info());
  const int64_t bytes = extent.end - extent.begin;
  sources_[constant.owner().get()] = {constant.owner(), constant.raw_data() + extent.begin, bytes,
                                      discardable && bytes >= min_discarded_bytes};
}

bool WeightCache::is_source(const Tensor& constant) {
  const std::scoped_lock lock(mutex_);
  return source_of(constant) != nullptr;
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

void WeightCache::Loan::add(const Tensor& constant) {
  const std::scoped_lock lock(cache_.mutex_);
  Source* source = cache_.source_of(constant);
  if (source == nullptr || !source->is_discardable) return;
  owners_.push_back(constant.owner());
  ++source->loans;
  restore(source);
}

WeightCache::Loan::~Loan() {
  const std::scoped_lock lock(cache_.mutex_);
  for (const std::shared_ptr<const void>& owner : owners_) {
    Source& source = cache_.sources_[owner.get()];
    --source.loans;
    discard(&source);
  }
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

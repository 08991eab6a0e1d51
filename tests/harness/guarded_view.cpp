#include "harness/guarded_view.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace foveal::test {

namespace {

// As a float it is a NaN, which spoils any result that it is read into.
constexpr std::byte pattern{0xff};

}  // namespace

GuardedView::GuardedView(const TensorInfo& info, bool dense, Random& random) {
  Strides strides = info.dense().strides;
  int64_t span = info.elements();
  int64_t first = 0;
  if (!dense && span > 0) {
    span = random.pick({1, 1, 1, 2});
    const bool keeps_last = random.flip();
    const Dims order = random.permutation(info.rank());
    int64_t extent = 1;
    for (int i = info.rank() - 1; i >= 0; --i) {
      const int64_t axis = keeps_last ? i : order[i];
      const bool reversed = random.integer(0, 5) == 0;
      strides[axis] = reversed ? -span : span;
      first += reversed ? (info.shape[axis] - 1) * span : 0;
      extent += (info.shape[axis] - 1) * span;
      span = span * info.shape[axis] + random.pick({0, 0, 1, 3});
    }
    span = extent;
  }

  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t bytes = span * size_of(info.type);
  const int64_t room = (bytes / page + 1) * page;
  auto* mapping = static_cast<std::byte*>(
      mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::shared_ptr<void> owner(mapping,
                                    [=](void* address) { munmap(address, room + 2 * page); });
  accessible_ = {mapping + page, static_cast<size_t>(room)};
  mprotect(accessible_.data(), room, PROT_READ | PROT_WRITE);
  std::fill(accessible_.begin(), accessible_.end(), pattern);
  const int64_t start = random.integer(0, 3) == 0 ? 0 : room - bytes;
  tensor_ = Tensor::view(info.with_strides(strides),
                         accessible_.data() + start + first * size_of(info.type), owner);
}

bool GuardedView::gaps_are_intact() const {
  const Tensor filler(tensor_.info().dense());
  std::fill_n(filler.raw_data(), filler.info().bytes(), pattern);
  tensor_.copy_from(filler);
  return std::count(accessible_.begin(), accessible_.end(), pattern) == std::ssize(accessible_);
}

}  // namespace foveal::test

#include "cpu/engines/window_folds.hpp"

namespace foveal::cpu {

namespace {

// Up to these, reading every row of a window, or every run, is the faster.
constexpr int64_t max_direct_rows = 11;
constexpr int64_t max_direct_runs = 7;
constexpr int64_t fold_radix = 4;

}  // namespace

FoldDown::FoldDown(Kernel& owner, const FoldSetup& setup, int64_t window, int64_t size,
                   int64_t results)
    : fold_(kernels_for<FoldKernels>(setup.isa).of(setup.kind, setup.type)),
      window_(window),
      is_direct_(window <= max_direct_rows),
      pitch_(round_up(size * size_of(setup.type), cache_line)),
      slots_(is_direct_ ? 0 : std::min(window, results)),
      running_(owner.reserve<std::byte>(is_direct_ ? 0 : 2 * pitch_, setup.workers)),
      ends_(owner.reserve<std::byte>(checked_multiply(slots_, pitch_), setup.workers)) {}

void FoldDown::apply(const RunContext& context, int worker, Source source, int64_t first,
                     Window band, void* out, int64_t size) const {
  if (is_direct_) {
    std::array<const void*, max_direct_rows> rows;
    for (int64_t i = 0; i < window_; ++i) rows[i] = source(first + i);
    return fold_.rows(rows.data(), window_, 1, out, size);
  }
  void* running = running_.in(context, worker);
  const auto end_from = [&](int64_t row) {
    return ends_.in(context, worker) + row % slots_ * pitch_;
  };
  const int64_t next_block = (first / window_ + 1) * window_;
  const int64_t last = first + window_ - 1;
  if (first == band.begin || last < next_block) {
    for (int64_t row = next_block - 1; row >= first; --row) {
      void* kept = row == first && last < next_block ? out
                   : row < band.end                  ? end_from(row)
                                                     : nullptr;
      fold_.advance(source(row), running, row == next_block - 1, nullptr, kept, size);
    }
    for (int64_t row = next_block; row < last; ++row) {
      fold_.advance(source(row), running, row == next_block, nullptr, nullptr, size);
    }
  }
  if (last < next_block) return;
  fold_.advance(source(last), running, last == next_block, end_from(first), out, size);
}

FoldAcross::FoldAcross(Kernel& owner, const FoldSetup& setup, int64_t window, int64_t step,
                       int64_t size)
    : fold_(kernels_for<FoldKernels>(setup.isa).of(setup.kind, setup.type)),
      may_overlap_(setup.kind != FoldKind::sum),
      window_(window),
      step_(step),
      element_(size_of(setup.type)),
      pitch_(round_up((size + window * step) * element_, cache_line)) {
  for (int64_t run = 1; window / run > max_direct_runs; run *= fold_radix) ++levels_;
  lines_ = owner.reserve<std::byte>(checked_multiply(levels_, pitch_), setup.workers);
}

FoldAcross::Parts FoldAcross::parts(const RunContext& context, int worker, const void* line,
                                    int64_t size) const {
  Parts parts;
  const auto* level = static_cast<const std::byte*>(line);
  const auto at = [&](int64_t place) { return level + place * step_ * element_; };
  int64_t run = 1;
  // A sum takes short runs from the window's end, until longer ones make up the rest.
  int64_t rest = window_;
  for (int i = 0; i < levels_; ++i, run *= fold_radix) {
    for (; !may_overlap_ && rest % (run * fold_radix) != 0; rest -= run) {
      parts.rows[parts.count++] = at(rest - run);
    }
    const std::array<const void*, fold_radix> runs = {at(0), at(run), at(2 * run), at(3 * run)};
    std::byte* next = lines_.in(context, worker) + i * pitch_;
    fold_.rows(runs.data(), fold_radix, 1, next, size + (rest - run * fold_radix) * step_);
    level = next;
  }
  for (int64_t place = 0; place < rest; place += run) {
    parts.rows[parts.count++] = at(std::min(place, rest - run));
  }
  return parts;
}

void FoldAcross::apply(const RunContext& context, int worker, const void* line, void* out,
                       int64_t size, float factor) const {
  const Parts all = parts(context, worker, line, size);
  fold_.rows(all.rows.data(), all.count, factor, out, size);
}

}  // namespace foveal::cpu

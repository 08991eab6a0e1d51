#include "opencl/engines/tiling.hpp"

#include <algorithm>

namespace foveal::opencl {
namespace {

// Times are in cycles of one compute unit. They were fitted on an H200.
struct TileModel {
  Tiling tile;
  // Groups that a unit holds at once.
  int64_t resident;
  // A step's share of a busy unit, and its time alone.
  double busy_step;
  double lone_step;
  // The same for a group's start and end.
  double busy_ends;
  double lone_ends;
};

constexpr std::array portable_tiles = {
    TileModel{{128, 128, 8, 8}, 1, 2900, 2900, 6000, 6000},
    TileModel{{64, 64, 8, 4}, 4, 780, 1300, 700, 2000},
    TileModel{{128, 32, 8, 4}, 4, 900, 1400, 800, 2500},
    TileModel{{32, 32, 4, 4}, 10, 260, 1000, 200, 1000},
    TileModel{{32, 32, 4, 4, 4}, 3, 1080, 1350, 600, 1600},
    TileModel{{16, 16, 4, 4, 8}, 3, 900, 1300, 500, 1800},
    TileModel{{8, 8, 4, 4}, 16, 250, 1200, 250, 1700},
};

// These times are not fitted. They count a step's multiplications and loads.
constexpr std::array direct_tiles = {
    TileModel{{64, 32, 4, 8, 1, 1, true}, 4, 450, 1100, 300, 1000},
    TileModel{{32, 32, 4, 4, 1, 1, true}, 8, 260, 1000, 200, 1000},
    TileModel{{1, 256, 1, 4, 1, 1, true}, 16, 120, 900, 100, 800},
    TileModel{{16, 16, 4, 4, 1, 1, true}, 16, 250, 1200, 250, 1700},
};

constexpr std::array matrix_unit_tiles = {
    TileModel{{128, 64, 8, 8}, 3, 540, 880, 3400, 3800},
    TileModel{{64, 64, 4, 8}, 4, 350, 600, 1500, 2000},
    TileModel{{128, 32, 4, 8}, 4, 430, 770, 1500, 2000},
    TileModel{{32, 32, 2, 8}, 10, 140, 500, 400, 1500},
};

constexpr double second_launch = 10000;
// Of partial sums, written and read again.
constexpr double cycles_per_sum = 0.4;

int64_t local_bytes(const Tiling& tile, Multiplier multiplier) {
  if (tile.is_direct) return 0;
  return 128 * tile.slices *
         (tile.rows + tile.columns + (multiplier == Multiplier::matrix_units ? 0 : 4));
}

double cycles(const TileModel& model, const ProductSize& size, int64_t splits, int64_t units) {
  const int64_t groups = size.batches * ceil_div(size.rows, model.tile.rows) *
                         ceil_div(size.columns, model.tile.columns) * splits;
  const auto per_unit = static_cast<double>(ceil_div(groups, units));
  const auto waves = static_cast<double>(ceil_div(groups, units * model.resident));
  const auto steps = static_cast<double>(ceil_div(size.steps, splits * model.tile.slices));
  const double busy = steps * model.busy_step + model.busy_ends;
  const double lone = steps * model.lone_step + model.lone_ends;
  const auto sums = static_cast<double>(size.batches * size.rows * size.columns * splits);
  return std::max(per_unit * busy + lone - busy, waves * lone) +
         (splits > 1 ? second_launch + cycles_per_sum * sums / static_cast<double>(units) : 0);
}

// Where none fits, the smallest is left to say why.
std::vector<TileModel> fitting_tiles(Multiplier multiplier, int64_t local_memory,
                                     int64_t max_group_size) {
  std::vector<TileModel> models(matrix_unit_tiles.begin(), matrix_unit_tiles.end());
  if (multiplier != Multiplier::matrix_units) {
    models.assign(direct_tiles.begin(), direct_tiles.end());
    models.insert(models.end(), portable_tiles.begin(), portable_tiles.end());
  }
  const TileModel smallest = models.back();
  std::erase_if(models, [&](const TileModel& model) {
    return model.tile.group_size() > max_group_size ||
           local_bytes(model.tile, multiplier) > local_memory;
  });
  return models.empty() ? std::vector{smallest} : models;
}

}  // namespace

std::string Tiling::name() const {
  return is_direct ? fmt::format("direct {}x{} splits {}", rows, columns, splits)
                   : fmt::format("tile {}x{} slices {} splits {}", rows, columns, slices, splits);
}

std::vector<Tiling> tilings_for(const ProductSize& size, const OpenClBackend& backend,
                                int64_t max_group_size) {
  // A CPU is slow to compile each tile, and gains little from a choice.
  const bool keeps_to_one = !is_gpu(backend.device());
  std::vector<std::pair<double, Tiling>> ranked;
  for (const TileModel& model :
       fitting_tiles(size.multiplier, backend.limits().local_memory, max_group_size)) {
    Tiling tiling = model.tile;
    for (const int64_t splits : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64}) {
      const int64_t partial_bytes =
          4 * size.batches * size.rows * round_up(size.columns, 4) * splits;
      if (splits > 1 && (2 * splits * tiling.slices > size.steps ||
                         partial_bytes > std::min<int64_t>(backend.limits().allocation, 1 << 26))) {
        break;
      }
      tiling.splits = splits;
      const double penalty = keeps_to_one && (tiling.rows != 32 || tiling.slices > 1) ? 100 : 1;
      ranked.emplace_back(cycles(model, size, splits, backend.compute_units()) * penalty, tiling);
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Tiling> tilings;
  for (const auto& entry : ranked) tilings.push_back(entry.second);
  std::stable_partition(tilings.begin(), tilings.end(), [&](const Tiling& tiling) {
    return tiling.is_direct == backend.avoids_local_memory();
  });
  return tilings;
}

}  // namespace foveal::opencl

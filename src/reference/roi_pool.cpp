#include "foveal/ops/regions.hpp"
#include "ops/roi_align.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_roi_pool(const RoiPool& op, const Call& call) {
  const Array x = call.read(0);
  const int first = op.layout == Layout::nchw ? 2 : 1;
  call.write_each([&](const Dims& index) {
    const ops::Roi roi = ops::read_roi(call.inputs()[1], call.input(1).raw_data(), index[0],
                                       x.shape[0], op.spatial_scale);
    std::array<std::array<int64_t, 2>, 2> bin{};
    for (int axis = 0; axis < 2; ++axis) {
      // In f32, as torchvision has it, since that decides some of the bins' edges.
      const float start = std::round(roi.corners[1 - axis]);
      const float step = std::max(std::round(roi.corners[3 - axis]) - start + 1, 1.0f) /
                         static_cast<float>(call.output_shape()[first + axis]);
      const auto inside = [&](float edge) {
        return static_cast<int64_t>(
            std::clamp<double>(start + edge, 0, static_cast<double>(x.shape[first + axis])));
      };
      bin[axis] = {inside(std::floor(static_cast<float>(index[first + axis]) * step)),
                   inside(std::ceil(static_cast<float>(index[first + axis] + 1) * step))};
    }
    std::vector<double> values;
    Dims at = index;
    at[0] = roi.image;
    for (at[first] = bin[0][0]; at[first] < bin[0][1]; ++at[first]) {
      for (at[first + 1] = bin[1][0]; at[first + 1] < bin[1][1]; ++at[first + 1]) {
        values.push_back(x[at]);
      }
    }
    const bool has_nan =
        std::any_of(values.begin(), values.end(), [](double value) { return std::isnan(value); });
    return values.empty() ? 0 : has_nan ? NAN : *std::max_element(values.begin(), values.end());
  });
}

}  // namespace

Implementations roi_pool_references() { return {meaning<RoiPool, run_roi_pool>()}; }

}  // namespace foveal::reference

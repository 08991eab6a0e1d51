#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

// OpenCV numbers the components as it meets them: by pixels, or with 8 neighbours by squares of
// 2×2.
void run_label_components(const vision::LabelComponents& op, const Call& call) {
  const Picture mask(call, 0, vision::Border::constant);
  Array labels(call.output_shape());
  double count = 1;
  const int64_t side = op.connectivity / 4;
  for_each_index({ceil_div(mask.height, side), ceil_div(mask.width, side), side, side},
                 [&](const Dims& at) {
                   std::vector<Dims> pending = {{at[0] * side + at[2], at[1] * side + at[3]}};
                   bool is_new = false;
                   while (!pending.empty()) {
                     const Dims pixel = pending.back();
                     pending.pop_back();
                     if (mask(pixel[0], pixel[1]) == 0 || labels[pixel] != 0) continue;
                     labels[pixel] = count;
                     is_new = true;
                     for (int i = 0; i < 9; ++i) {
                       if (side == 2 || i % 2 == 1) {
                         pending.push_back({pixel[0] + i / 3 - 1, pixel[1] + i % 3 - 1});
                       }
                     }
                   }
                   count += is_new ? 1 : 0;
                 });
  call.write(labels);
  write_values(call, 1, {count});
}

void run_distance_transform(const vision::DistanceTransform& op, const Call& call) {
  const Picture mask(call, 0);
  std::vector<Size2D> clear;
  for_each_index({mask.height, mask.width}, [&](const Dims& at) {
    if (mask(at[0], at[1]) == 0) clear.push_back({at[0], at[1]});
  });
  write_pixels(call, [&](int64_t y, int64_t x, int64_t /*channel*/) {
    double least = mask(y, x) == 0 ? 0 : HUGE_VAL;
    for (size_t i = 0; i < clear.size() && least > 0; ++i) {
      const auto down = static_cast<double>(std::abs(clear[i].height - y));
      const auto across = static_cast<double>(std::abs(clear[i].width - x));
      least =
          std::min(least, op.metric == vision::Metric::l2 ? std::sqrt(down * down + across * across)
                          : op.metric == vision::Metric::l1 ? down + across
                                                            : std::max(down, across));
    }
    return least;
  });
}

}  // namespace

Implementations mask_references() {
  return {meaning<vision::LabelComponents, run_label_components>(),
          meaning<vision::DistanceTransform, run_distance_transform>()};
}

}  // namespace foveal::reference

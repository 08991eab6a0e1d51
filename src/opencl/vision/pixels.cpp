#include "foveal/vision/pixels.hpp"

#include "foveal/vision/thresholds.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"
#include "tables/pixel_map.hpp"

namespace foveal::opencl {
namespace {

void map_pixels(Recorder& recorder) {
  const PixelMap map = pixel_map_of(recorder.request());
  const Array a = recorder.input(0).as_image();
  const Array b = recorder.input(recorder.request().inputs.size() - 1).as_image();
  const Array out = recorder.output().as_image();
  const Walk walk({out, a, b});
  recorder.launch(
      {"pixels", map.function >= PixelMap::Function::shift ? "map_integers" : "map_floats"},
      walk.items, walk, out, a, b, map.function, std::to_array(map.p));
}

template <class... Options>
Implementations pixel_maps() {
  return {{Options::name, "elementwise", nullptr, [](Request& request) {
             return record(request, [](Recorder& recorder) { map_pixels(recorder); });
           }}...};
}

void record_in_range(Recorder& recorder, const vision::InRange& op) {
  const Array image = recorder.input(0).as_image();
  std::vector<float> bounds;
  for (int64_t c = 0; c < image.shape[2]; ++c) {
    bounds.insert(bounds.end(), {op.low[c % op.low.size()], op.high[c % op.high.size()]});
  }
  const Array out = recorder.output();
  recorder.launch({"pixels", "in_range"}, out.elements(), image, out,
                  Plain{recorder.table(bounds)});
}

void record_lookup(Recorder& recorder, const vision::Lookup& op) {
  const Array image = recorder.input(0);
  look_up(recorder, image, recorder.input(1), recorder.output(),
          image.type == DataType::u8 ? 0 : op.offset);
}

}  // namespace

Implementations pixel_implementations() {
  using namespace vision;
  Implementations all = pixel_maps<Arithmetic, BitwiseNot, AddWeighted, Accumulate, Threshold,
                                   Magnitude, Phase, ConvertDepth>();
  all.push_back(recorded<Lookup, record_lookup>("table"));
  all.push_back(recorded<InRange, record_in_range>("pixels"));
  return all;
}

}  // namespace foveal::opencl

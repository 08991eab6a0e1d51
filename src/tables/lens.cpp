#include "tables/lens.hpp"

#include "ops/vision/camera.hpp"

namespace foveal {

LensTable lens_table(const vision::Camera& camera) {
  const ops::CameraModel model(camera, ops::CameraModel::Fallback::old_matrix);
  LensTable table{};
  std::copy_n(model.to_ray.begin(), std::size(table.to_ray), table.to_ray);
  std::copy_n(model.matrix.begin(), std::size(table.to_pixel), table.to_pixel);
  std::copy_n(model.distortion.begin(), std::size(table.distortion), table.distortion);
  return table;
}

}  // namespace foveal

#pragma once

namespace foveal {

// All that makes the undistortion maps, in f32. As in opencl/kernels/camera.cl.
struct LensTable {
  // From the ideal picture's (x, y, 1) to a ray.
  float to_ray[9];
  // The first two rows of the camera matrix.
  float to_pixel[6];
  // k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4.
  float distortion[12];
};

namespace vision {
struct Camera;
}

LensTable lens_table(const vision::Camera& camera);

}  // namespace foveal

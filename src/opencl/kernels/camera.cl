// Where a lens puts each pixel of an ideal picture.

#include "image.cl"

// As in tables/lens.hpp.
typedef struct {
  float to_ray[9];
  float to_pixel[6];
  float distortion[12];
} LensTable;

KERNEL undistortion_maps(TENSOR(map_x), TENSOR(map_y), LensTable lens) {
  OPEN(map_x);
  OPEN(map_y);
  FOR_PIXEL(map_x, item_id());
#define RAY(row) (lens.to_ray[row] * x + (lens.to_ray[row + 1] * y + lens.to_ray[row + 2]))
#define K(i) lens.distortion[i]
  const float2 ideal = (float2)(RAY(0), RAY(3)) / RAY(6);
  const float r2 = ideal.x * ideal.x + ideal.y * ideal.y;
  const float radial =
      (((K(4) * r2 + K(1)) * r2 + K(0)) * r2 + 1) / (((K(7) * r2 + K(6)) * r2 + K(5)) * r2 + 1);
  const float2 real = ideal * (radial + 2 * (K(2) * ideal.y + K(3) * ideal.x)) +
                      r2 * (float2)(K(3) + K(8) + K(9) * r2, K(2) + K(10) + K(11) * r2);
  set_pixel(map_x, y, x, 0,
            real.x * lens.to_pixel[0] + (real.y * lens.to_pixel[1] + lens.to_pixel[2]));
  set_pixel(map_y, y, x, 0, real.y * lens.to_pixel[4] + lens.to_pixel[5]);
}

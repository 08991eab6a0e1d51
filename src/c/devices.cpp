#include "c/values.hpp"
#include "core/fork.hpp"

using namespace foveal;
using namespace foveal::c;

namespace {

// By their numbers in C, where 0 is the default.
constexpr std::array precisions = {Precision::full, Precision::strict, Precision::fast};
static_assert(precisions[FOVEAL_PRECISION_STRICT] == Precision::strict &&
              precisions[FOVEAL_PRECISION_FAST] == Precision::fast);

}  // namespace

foveal_status foveal_list_devices(const char* const** names, const char* const** descriptions,
                                  size_t* count) {
  return Results(names, descriptions, count).from([] {
    const auto& [all_names, all_descriptions] = computed_once([] {
      const std::vector<DeviceInfo> all = list_devices();
      return std::pair(list_of(all, &DeviceInfo::name), list_of(all, &DeviceInfo::description));
    });
    return std::tuple(all_names.data(), all_descriptions.data(), all_names.size());
  });
}

foveal_status foveal_device_create(const char* name, int32_t threads, foveal_precision precision,
                                   foveal_device** device) {
  return create(device, [&] {
    expect(precision >= 0 && precision < std::ssize(precisions), "precision", "a foveal_precision",
           precision);
    return foveal_device{Device(required_text(name, "name"),
                                {.threads = threads, .precision = precisions[precision]})};
  });
}

void foveal_device_free(foveal_device* device) { delete device; }

foveal_status foveal_device_name(const foveal_device* device, const char** name) {
  return Results(name).from([&] { return required(device, "device").name.c_str(); });
}

foveal_status foveal_device_description(const foveal_device* device, const char** description) {
  return Results(description).from([&] { return required(device, "device").description.c_str(); });
}

foveal_status foveal_device_threads(const foveal_device* device, int32_t* threads) {
  return Results(threads).from([&] { return device_of(device).threads(); });
}

foveal_status foveal_device_precision(const foveal_device* device, foveal_precision* precision) {
  return Results(precision).from([&] {
    return std::ranges::find(precisions, device_of(device).precision()) - precisions.begin();
  });
}

foveal_status foveal_device_finish(const foveal_device* device) {
  return guarded([&] { device_of(device).finish(); });
}

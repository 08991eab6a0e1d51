#include "commands.hpp"
#include "output.hpp"

namespace foveal::cli {

int devices(const Arguments& arguments) {
  Json json = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const DeviceInfo& device : list_devices()) {
    json.push_back({{"name", device.name}, {"description", device.description}});
    rows.push_back({device.name, device.description});
  }
  arguments.json ? print_json(json) : print_table("ll", rows);
  return 0;
}

}  // namespace foveal::cli

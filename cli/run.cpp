#include <set>

#include "commands.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "pictures.hpp"

namespace foveal::cli {

namespace {

// An output's name is the model's text, so only harmless letters of it reach the file system.
std::string file_name(const std::string& name, std::set<std::string>& taken) {
  std::string stem = name.substr(0, 100);
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  std::string unique = stem;
  for (int number = 2; !taken.insert(unique).second; ++number) {
    unique = fmt::format("{}_{}", stem, number);
  }
  return unique + ".npy";
}

}  // namespace

int run(const Arguments& arguments) {
  const Model model = arguments.load_model();
  const std::filesystem::path target = arguments.output.empty() ? "outputs" : arguments.output;
  const bool to_one_file = lower_case_extension(target) == ".npy";
  if (to_one_file && model.outputs().size() != 1) {
    refuse("--output: the model has {} outputs, so give a folder", model.outputs().size());
  }
  const NamedTensors outputs =
      model.run(gather_inputs(model, arguments, false), arguments.run_options(model));
  if (!to_one_file) std::filesystem::create_directories(target);

  Json json = Json::array();
  std::vector<std::vector<std::string>> rows;
  std::set<std::string> taken;
  for (const auto& [name, tensor] : outputs) {
    const std::filesystem::path path = to_one_file ? target : target / file_name(name, taken);
    // NumPy has no bf16.
    io::write_npy(path, tensor.type() == DataType::bf16 ? cast(tensor, {DataType::f32}) : tensor);
    json.push_back({{"name", name},
                    {"type", to_string(tensor.type())},
                    {"shape", to_json(tensor.shape())},
                    {"file", path.string()}});
    rows.push_back({name, to_string(tensor.info()), path.string()});
  }
  arguments.json ? print_json(json) : print_table("lll", rows);
  return 0;
}

}  // namespace foveal::cli

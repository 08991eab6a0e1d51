// A second module in the extension's file, for the `foveal` command. It loads without NumPy.

#include "command_line.hpp"
#include "module.hpp"

NB_MODULE(_command, module) {
  module.def("run", [](const std::vector<nanobind::bytes>& arguments) {
    std::vector<const char*> words = {"foveal"};
    for (const nanobind::bytes& argument : arguments) words.push_back(argument.c_str());
    return foveal::cli::run_command_line(static_cast<int>(words.size()), words.data());
  });
}

#include "command_line.hpp"

int main(int count, char** words) { return foveal::cli::run_command_line(count, words); }

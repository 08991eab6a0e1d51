#pragma once

// The steps of `foveal vision`, which are written as NAME or NAME:KEY=VALUE,KEY=VALUE.

#include <map>
#include <string>
#include <vector>

#include "foveal/foveal.hpp"

namespace foveal::cli {

class VisionStep {
 public:
  // What a last step finds. The others give a picture.
  enum class Result { picture, corners, flow };

  // Throws if there is no such step, or it has no such option.
  explicit VisionStep(const std::string& text);
  // A line for each step, with its options' defaults.
  static std::string help();

  const std::string& name() const { return name_; }
  Result result() const;
  // Of a step that gives a picture.
  Value add_to(Graph& graph, Value image) const;
  // Of the others. A flow follows these corners.
  KeyPoints find_corners(const Tensor& gray, const Device& device) const;
  vision::OpticalFlow flow() const;
  // Of its arrows. 0 leaves that to their lengths.
  double magnification() const;

  double number(const std::string& key) const;
  int whole(const std::string& key) const;
  Size2D square(const std::string& key) const { return {whole(key), whole(key)}; }
  const std::string& word(const std::string& key) const { return options_.at(key); }

 private:
  std::string name_;
  std::map<std::string, std::string> options_;
};

Value add_bytes(Graph& graph, Value image);
Value add_gray(Graph& graph, Value image);

}  // namespace foveal::cli

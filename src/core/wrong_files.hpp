#pragma once

#include <algorithm>
#include <cctype>
#include <string>

#include "core/errors.hpp"

namespace foveal {

// Names what failed downloads leave in a file's place. Inline, since two libraries use it.
inline void refuse_failed_download(std::string_view content) {
  if (content.starts_with("version https://git-lfs")) {
    invalid("this is a Git LFS pointer, not the file itself: fetch that with `git lfs pull`");
  }
  std::string start(content.substr(0, 256));
  start.erase(0, start.find_first_not_of(" \t\r\n\xef\xbb\xbf"));
  std::transform(start.begin(), start.end(), start.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (start.starts_with("<!doctype html") || start.starts_with("<html")) {
    invalid("this is an HTML page, not the file itself: download it from its raw link");
  }
}

}  // namespace foveal

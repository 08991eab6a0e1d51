#include "pictures.hpp"

#include <unistd.h>
#include <deque>
#include <future>
#include <iostream>
#include <set>

#include "foveal/io.hpp"
#include "output.hpp"

namespace foveal::cli {
namespace {

bool is_named_as_picture(const std::filesystem::path& path) {
  // With formats that cannot be read, so that none is passed over in silence.
  static const std::set<std::string> extensions = {
      ".jpg",  ".jpeg", ".png",  ".ppm",  ".pgm",  ".pnm", ".bmp", ".gif",   ".tif",
      ".tiff", ".webp", ".heic", ".avif", ".jfif", ".jpe", ".jif", ".pjpeg", ".pjp",
      ".mpo",  ".apng", ".pbm",  ".heif", ".jp2",  ".jxl", ".dib"};
  return extensions.contains(lower_case_extension(path));
}

void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\x1b[K{}", text);
}

}  // namespace

std::string lower_case_extension(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

Tensor read_picture(const std::filesystem::path& path, const io::ReadImage& options) {
  if (path != standard_stream) return io::read_image(path, options);
  if (isatty(STDIN_FILENO) != 0) refuse("stdin: expected a picture, but it is a terminal");
  try {
    return io::read_image(std::cin, options);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("stdin: {}", error.what()));
  }
}

std::vector<std::filesystem::path> list_pictures(const std::vector<std::string>& entries) {
  namespace fs = std::filesystem;
  if (std::ranges::count(entries, standard_stream) > 1) refuse("stdin holds only one picture");
  std::vector<fs::path> paths;
  for (const std::string& entry : entries) {
    if (std::error_code ignored; !fs::is_directory(entry, ignored)) {
      paths.emplace_back(entry);
      continue;
    }
    std::set<fs::path> found;
    for (fs::recursive_directory_iterator next(entry,
                                               fs::directory_options::skip_permission_denied);
         next != fs::end(next); ++next) {
      // Hidden files are thumbnails and the like.
      if (next->path().filename().string().starts_with('.')) {
        next.disable_recursion_pending();
      } else if (!next->is_directory() && is_named_as_picture(next->path())) {
        found.insert(next->path());
      }
    }
    if (found.empty()) refuse("{}: the folder holds no pictures", entry);
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

int for_each_picture(const std::vector<std::filesystem::path>& paths, const io::ReadImage& options,
                     int threads,
                     FunctionRef<Report(const std::filesystem::path&, const Tensor&)> work) {
  size_t unread = 0;
  const auto read_and_work = [&](const std::filesystem::path& path) -> Report {
    Tensor picture;
    try {
      picture = read_picture(path, options);
    } catch (const Error& error) {
      if (paths.size() == 1) throw;
      return [&unread, error] {
        print_error(error.what());
        ++unread;
      };
    }
    return work(path, picture);
  };
  // More than the threads, so that none waits while a slow picture holds up the order.
  const size_t at_once = 2 * threads - 1;
  const auto launch = threads > 1 && paths.size() > 1 ? std::launch::async : std::launch::deferred;
  std::deque<std::future<Report>> begun;
  for (size_t done = 0; done < paths.size();) {
    while (begun.size() < std::min(at_once, paths.size() - done)) {
      begun.push_back(std::async(launch, read_and_work, paths[done + begun.size()]));
    }
    const Report report = begun.front().get();
    begun.pop_front();
    show_progress("");
    report();
    ++done;
    if (paths.size() == 1) break;
    std::fflush(stdout);
    show_progress(fmt::format("{} of {} pictures", done, paths.size()));
  }
  show_progress("");
  if (unread > 0) {
    print_error(fmt::format("{} of the {} pictures could not be read", unread, paths.size()));
  }
  return unread > 0 ? 1 : 0;
}

}  // namespace foveal::cli

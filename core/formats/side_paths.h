#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/io/output_file.h"

// Where the side files of an image lie, and how they are replaced together with it.
namespace imgfilt {

/// What lies beside an image.
struct SideFiles {
  /// If `image` is a link with none of its own, they are those of the file that it leads to.
  static SideFiles beside(const std::string& image);

  /// Whether any of them changes what the image means.
  bool matter() const { return texts != SideTexts() || !mask_path.empty(); }

  SideTexts texts;
  std::string mask_path;
  bool has_overviews = false;
  std::vector<std::string> paths;  // of all that were found
};

/// Whether a file of this name could be a side file of any image.
bool may_be_side_file(std::string_view name);

bool has_side_mask(const std::string& image);

/// The paths at which the texts of an image may be written.
std::vector<std::string> side_text_paths(const std::string& image);

/// Commits a sealed output, writes its side texts, and removes the side files of the image that it replaces.
/// Whatever can fail is tried before any file is changed. The file at `input` is never removed. Unless
/// `may_replace` is set, it throws if a side file would be changed or removed.
void commit_with_side_files(OutputFile& output, const std::string& input, bool may_replace);

/// Lists the temporary files that a killed run has left for a path.
using ListTemporaries = std::function<std::vector<std::string>(const std::string& path)>;

/// Completes a killed `commit_with_side_files` if the image has taken its name, and otherwise removes what
/// that left.
void recover_commit(const std::string& image, const ListTemporaries& temporaries_of);

}  // namespace imgfilt

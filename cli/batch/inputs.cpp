#include "cli/batch/inputs.h"

#include <climits>
#include <set>
#include <unordered_set>

#include "cli/batch/paths.h"

namespace imgfilt {
namespace {

/// Takes a list line by line, so that a file which is no list is refused before all of it is read.
class ListReader {
 public:
  explicit ListReader(const Options& options)
      : path_(options.files_from.value_or("")), ends_in_nul_(options.null_separated) {}

  std::vector<std::string> read() {
    try {
      read_in_pieces(path_, [&](std::string_view piece) { return take(piece); });
    } catch (const RunError& error) {
      throw UsageError("--files-from: {}: {}", path_, error.what());
    }
    if (!looks_like_list())
      throw RunError("--files-from: none of the first {} lines of {} names a file", kMostUnknownLines, path_);
    end_line();
    return std::move(names_);
  }

 private:
  static constexpr std::size_t kMostUnknownLines = 10'000;

  bool looks_like_list() const { return names_a_file_ || lines_ < kMostUnknownLines; }

  bool take(std::string_view piece) {
    for (const char byte : piece) {
      if (ends_in_nul_ ? byte == 0 : byte == '\n' || byte == '\r') {
        end_line();
        if (!looks_like_list()) return false;
        continue;
      }
      if (byte == 0)
        throw UsageError("--files-from: {} holds NUL bytes; add -0, or save it as UTF-8 text", path_);
      line_ += byte;
      if (line_.size() > PATH_MAX)
        throw UsageError("--files-from: {} is no list of files: one of its names is longer than any path",
                         path_);
    }
    return true;
  }

  void end_line() {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    std::string name = std::exchange(line_, {});
    if (lines_++ == 0 && name.starts_with(kByteOrderMark)) name.erase(0, kByteOrderMark.size());
    // Spreadsheets and Windows' "Copy as path" put quotes round names, and editors leave blanks.
    if (!ends_in_nul_ && !FileIdentity::of(name)) {
      name.erase(0, name.find_first_not_of(" \t")).erase(name.find_last_not_of(" \t") + 1);
      if (name.size() > 1 && name.front() == '"' && name.back() == '"')
        name = name.substr(1, name.size() - 2);
    }
    names_a_file_ = names_a_file_ || FileIdentity::of(name);
    if (!name.empty()) names_.push_back(name == kStandardStream ? "./-" : name);
  }

  std::string path_;
  bool ends_in_nul_;
  std::string line_;
  std::size_t lines_ = 0;
  bool names_a_file_ = false;
  std::vector<std::string> names_;
};

class Finder {
 public:
  explicit Finder(const Options& options) : options_(options), walk_(options.output) {}

  void add(const std::string& argument) {
    const auto identity = argument == kStandardStream ? std::nullopt : FileIdentity::of(argument);
    const bool is_folder = identity && identity->folder && !has_store_name(argument);
    const std::size_t before = list_.inputs.size();
    if (is_folder) {
      const std::string folder = argument.ends_with('/') ? argument : argument + "/";
      tree_start_ = folder.size();
      add_folder(folder);
    } else if (!identity && is_glob(argument)) {
      tree_start_ = fixed_length(argument);
      tried_.clear();
      for (const std::string& pattern : expand_braces(argument)) {
        const std::string fixed = pattern.substr(0, tree_start_);
        walk_.enter(fixed, [&] { add_matches(fixed, pattern.substr(tree_start_)); });
      }
    } else {
      // The images within a plate all have the same name, so their outputs keep the folders above them.
      const std::size_t store =
          store_metadata_path(argument).empty() ? argument.npos : argument.rfind(".zarr/");
      const std::size_t start = argument.find_last_of('/', store != argument.npos ? store + 5 : store) + 1;
      return list_.inputs.push_back({argument, start, {}, identity && identity->regular});
    }
    list_.is_batch = true;
    if (list_.inputs.size() > before) return;
    const char* const why = !is_folder           ? "no file has this name, and none matches it as a pattern"
                            : options_.recursive ? "the folder holds no images"
                                                 : "the folder holds no images; -r looks in its subfolders";
    list_.inputs.push_back({argument, 0, why});
  }

  InputList finish() {
    std::vector<Input>& inputs = list_.inputs;
    list_.is_batch = list_.is_batch || inputs.size() != 1 || options_.files_from;
    if (inputs.size() == 1) return std::move(list_);
    std::ranges::sort(inputs, {}, [](const Input& input) { return std::tie(input.path, input.tree_start); });
    // A link gets an output of its own, but with --in-place its target would be filtered twice.
    RealPaths real;
    std::unordered_set<std::string> seen;
    std::erase_if(inputs, [&](const Input& input) {
      return !seen.insert(real.of(options_.in_place ? follow_links(input.path) : input.path)).second;
    });
    return std::move(list_);
  }

 private:
  std::vector<FolderEntry> entries_of(const std::string& folder) {
    try {
      return list_folder(folder);
    } catch (const RunError& error) {
      list_.inputs.push_back({folder, 0, error.what()});
      return {};
    }
  }

  void add_folder(const std::string& folder) {
    walk_.enter(folder, [&] { add_images(folder); });
  }

  void add_images(const std::string& folder) {
    for (const FolderEntry& entry : entries_of(folder)) {
      if (entry.name.starts_with('.') || entry.is_special) continue;
      if (entry.is_folder && !has_store_name(entry.name)) {
        if (options_.recursive) add_folder(folder + entry.name + "/");
      } else if (is_image_extension(extension_of(entry.name))) {
        list_.inputs.push_back({folder + entry.name, tree_start_, {}, true});
      }
    }
  }

  /// `pattern` is what is left to match below `folder`.
  void add_matches(const std::string& folder, const std::string& pattern) {
    // With several `**`, there are many ways to reach one folder with the same rest of the pattern.
    if (!tried_.emplace(folder, pattern).second || !FileIdentity::of(folder + ".")) return;
    if (pattern.empty()) return add_images(folder);
    const std::size_t slash = pattern.find('/');
    const bool is_last = slash == std::string::npos;
    const std::string part = pattern.substr(0, slash);
    const std::string rest = is_last ? "" : pattern.substr(slash + 1);
    if (!is_last && !is_glob(part)) return add_matches(folder + part + "/", rest);
    const bool any_depth = part == "**";
    if (any_depth && rest.starts_with("**/")) return add_matches(folder, rest);
    if (any_depth && !is_last) add_matches(folder, rest);
    for (const FolderEntry& entry : entries_of(folder)) {
      if (entry.is_special || !name_matches(part, entry.name)) continue;
      const std::string path = folder + entry.name;
      if (!entry.is_folder || ((is_last || any_depth) && has_store_name(entry.name)) ||
          (is_last && !any_depth && !store_metadata_path(path).empty())) {
        if (is_last) list_.inputs.push_back({path, tree_start_, {}, true});
      } else if (any_depth || !is_last || options_.recursive) {
        walk_.enter(path + "/", [&] { add_matches(path + "/", any_depth ? pattern : rest); });
      }
    }
  }

  const Options& options_;
  FolderWalk walk_;
  InputList list_;
  std::size_t tree_start_ = 0;
  std::set<std::pair<std::string, std::string>> tried_;  // the folders and patterns of the current glob
};

}  // namespace

InputList find_inputs(const Options& options) {
  if (std::ranges::count(options.inputs, kStandardStream) > 0 &&
      (options.inputs.size() > 1 || options.files_from)) {
    throw UsageError("standard input (-) cannot be one of several inputs");
  }
  Finder finder(options);
  for (const std::string& argument : options.inputs) finder.add(argument);
  if (options.files_from) {
    const std::vector<std::string> names = ListReader(options).read();
    if (names.empty() && options.inputs.empty()) throw RunError("--files-from: the list names no file");
    for (const std::string& name : names) finder.add(without_store_slash(name));
  }
  return finder.finish();
}

}  // namespace imgfilt

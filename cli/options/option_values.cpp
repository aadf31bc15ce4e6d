#include "cli/options/option_values.h"

#include <charconv>
#include <climits>
#include <set>

#include "cli/options/other_tools.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

/// An MPI worker has been sent the files' contents, in the order in which the options name them.
ReadFile file_reader(Options& options) {
  return [&options](const std::string& path, std::size_t limit) {
    if (options.kernel_paths.size() == options.kernel_files.size())
      options.kernel_files.push_back(read_text(path, limit + 1));
    options.kernel_paths.push_back(path);
    return options.kernel_files[options.kernel_paths.size() - 1];
  };
}

/// An MPI worker has been sent the file's bytes, or no bytes if every rank can open the file.
InputFile open_side_file(const std::string& path, KernelFiles& sent) {
  const std::string bytes = sent.empty() ? "" : std::move(sent.front());
  if (!sent.empty()) sent.erase(sent.begin());
  if (bytes.empty()) return InputFile(path);
  Descriptor copy = open_scratch_file();
  if (!write_fully(copy.get(), bytes)) throw_system_error("cannot keep it in a temporary file (TMPDIR)");
  return InputFile(std::move(copy));
}

NamedImage add_side_file(const std::string& name, const std::string& path, Options& options) {
  if (path == kStandardStream) throw UsageError("standard input is for the input only; name a file");
  try {
    const auto open = [&] { return Document(open_side_file(path, options.sent_images), std::nullopt); };
    options.side_files.push_back(std::make_shared<SideFile>(path, open, options.file));
  } catch (const RunError& error) {
    // A shell does not expand a tilde within a word.
    throw RunError(fmt::format("{}{}{}", name.empty() ? "" : "--with: ", error.what(),
                               path.starts_with('~') ? "; write $HOME for ~" : ""),
                   error.hint);
  }
  SideFile& side = *options.side_files.back();
  if (options.file.nodata && !*options.file.nodata) side.facts.nodata.reset();  // --nodata none
  return add_side_image(name, options.side_files.back(), options.recipe, options.memory.value_or(0));
}

FileReaders readers_for(Options& options) {
  return {kernel_reader(file_reader(options)),
          [&options](const std::string& path) { return add_side_file("", path, options); }};
}

}  // namespace

int parse_whole(std::string_view text, int least, int greatest) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > greatest)
    throw UsageError("{} is not a whole number from {} to the limit of {}", quote(text), least, greatest);
  return value;
}

std::uint64_t parse_amount(std::string_view text, int thousand) {
  constexpr double kLargest = 1e18;
  constexpr std::string_view kPrefixes = "kmgt";
  std::string rest = lower_case(text);
  if (rest.ends_with('b')) rest.resize(rest.size() - (rest.ends_with("ib") ? 2 : 1));
  const std::size_t prefix = rest.empty() ? std::string::npos : kPrefixes.find(rest.back());
  if (prefix != std::string::npos) rest.pop_back();
  if (rest.ends_with(' ')) rest.pop_back();
  const double scale = prefix == std::string::npos ? 1 : std::pow(thousand, prefix + 1);
  const double amount = parse_real(rest).value_or(0) * scale;
  if (amount < 1) throw UsageError(quote(text) + " is not an amount such as 800K, 512M or 1.5G");
  return static_cast<std::uint64_t>(std::min(amount, kLargest));
}

Shape parse_shape(std::string_view text) {
  constexpr std::string_view kTypes[] = {"u8", "u16", "f32"};
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> halves = split(lower, ':');
  const std::vector<std::string_view> sides = split(halves[0], 'x');
  if (halves.size() > 2 || sides.size() < 2 || sides.size() > 3)
    throw UsageError(quote(text) + " is not WxH[xC][:TYPE], such as 6000x4000x3:u8");
  return {parse_whole(sides[0], 1, limits::kImageSide),
          parse_whole(sides[1], 1, limits::kImageSide),
          {halves.size() == 2 ? static_cast<SampleType>(parse_choice(halves[1], kTypes)) : SampleType::u8,
           color_with_channels(sides.size() == 3 ? parse_whole(sides[2], 1, limits::kChannels) : 3)}};
}

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) throw UsageError(quote(text) + " is not I/N, such as 3/8");
  const int count = parse_whole(parts[1], 1, INT_MAX);
  if (parts[0] == "0") throw UsageError("shards count from 1 to {}", count);
  return {parse_whole(parts[0], 1, count) - 1, count, true};
}

std::vector<std::string> parse_backends(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view part : split(text, ',')) {
    const std::string_view name = kBackendChoices[parse_choice(part, kBackendChoices)];
    if (name != "auto" && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  return names;
}

std::vector<int> parse_thread_counts(std::string_view text) {
  std::set<int> counts;
  for (const std::string_view part : split(text, ',')) counts.insert(parse_whole(part, 1, limits::kThreads));
  return {counts.begin(), counts.end()};
}

std::vector<int> parse_chunk_shape(std::string_view text) {
  const bool is_in_array_order = text.find(',') != std::string_view::npos;
  std::vector<int> sides;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(is_in_array_order ? ',' : 'x');
    sides.push_back(parse_whole(text.substr(0, end), 1, limits::kImageSide));
  }
  if (is_in_array_order) std::ranges::reverse(sides);
  while (sides.size() > 3 && sides.back() == 1) sides.pop_back();
  if (sides.size() > 3) throw UsageError("a chunk has one time and one channel, so give WxH or WxHxD");
  return sides.size() == 1 ? std::vector(3, sides[0]) : sides;
}

std::string parse_output(const std::string& path) {
  if (path == "/dev/stdout" || path == "/dev/fd/1") return std::string(kStandardStream);
  if (const std::size_t colon = path.find(':');
      colon != std::string::npos && format_by_extension(path.substr(0, colon)) != nullptr) {
    throw UsageError(
        "{} names a format as ImageMagick does; use --format {}, or put ./ before a name that is meant so",
        quote(path), path.substr(0, colon));
  }
  for (const std::string_view field : {"{name}", "{stem}", "{ext}", "{inext}"}) {
    if (path.find(field) == std::string::npos || FileIdentity::of(path)) continue;
    throw UsageError("{} is filled in by --name only, as in -o out/ --name '{{stem}}.png'", field);
  }
  return without_store_slash(path);
}

std::optional<ColorMatrix> parse_matrix(const std::string& name) {
  // The last four are ffprobe's. To it, a video that states no matrix has the unknown one.
  constexpr std::string_view kNames[] = {"bt601",   "bt709",    "bt2020", "smpte170m",
                                         "bt470bg", "bt2020nc", "unknown"};
  constexpr std::optional<ColorMatrix> kMatrices[] = {kBt601, kBt709,  kBt2020,     kBt601,
                                                      kBt601, kBt2020, std::nullopt};
  return kMatrices[parse_choice(name, kNames)];
}

std::string parse_chart_path(const std::string& path) {
  if (lower_case(extension_of(path)) != "svg") throw UsageError(quote(path) + " does not end in .svg");
  return path;
}

void add_filter(const std::string& text, Options& options) {
  check_filter_name(text);
  options.recipe.filters.push_back(parse_filter(text, readers_for(options)));
}

void add_kernel(const std::string& text, Options& options) {
  try {
    options.recipe.filters.push_back(parse_kernel_filter(text, readers_for(options)));
  } catch (const UsageError&) {
    if (text.starts_with('@') || !FileIdentity::of(text)) throw;
    throw UsageError("to read the file, write @{}", text);
  }
}

void add_expression(const std::string& text, Options& options) {
  options.recipe.filters.push_back(
      parse_expression_filter(text, file_reader(options), options.named_images, "--expression"));
}

void add_named_image(const std::string& text, Options& options) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size())
    throw UsageError(quote(text) + " is not NAME=FILE, such as dark=dark.tif");
  const std::string name = text.substr(0, equals);
  const std::string path = text.substr(equals + 1);
  check_image_name(name);
  if (std::ranges::count(options.named_images, name, &NamedImage::name) > 0)
    throw UsageError("{} is given twice", name);
  options.named_images.push_back(add_side_file(name, path, options));
}

}  // namespace imgfilt

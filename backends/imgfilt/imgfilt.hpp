#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// imgfilt's engine, for C++17 and later. docs/library.md has examples. Any thread may call anything here, and
// so may the child of a fork.
#pragma GCC visibility push(default)
namespace imgfilt::v1 {

enum class Type : std::uint8_t { bit, u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64 };

/// An array that somebody else owns, as NumPy describes one. A `bit` takes a whole byte.
template <class Void>
struct BasicView {
  Void* data = nullptr;  // the sample whose indices are all 0
  Type type = Type::u8;
  std::vector<std::ptrdiff_t> shape;      // the slowest axis first, as in {height, width, channels}
  std::vector<std::ptrdiff_t> strides{};  // in bytes, and of any sign; leave them out for C order
  bool is_big_endian = false;
  bool is_bgr = false;  // the first and the third channel have changed places, as in OpenCV

  operator BasicView<const void>() const { return {data, type, shape, strides, is_big_endian, is_bgr}; }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// What the input had and the output lacks, a sentence for each.
using Warnings = std::vector<std::string>;

struct Result {
  View array;                   // in C order and with the input's `is_bgr`, unless it is the caller's
  std::shared_ptr<void> owner;  // keeps the samples alive, unless they are the caller's
  Warnings warnings;
};

/// One link of a chain, in the words of the command's -f, -k or -e.
struct Step {
  enum class Kind : std::uint8_t { filter, kernel, expression };

  Step(std::string text, Kind kind = Kind::filter) : text(std::move(text)), kind(kind) {}
  Step(const char* filter) : text(filter) {}

  std::string text;
  Kind kind = Kind::filter;
};

inline Step kernel(std::string weights) { return {std::move(weights), Step::Kind::kernel}; }
inline Step expression(std::string formula) { return {std::move(formula), Step::Kind::expression}; }

/// Each of these is the command's option of the same name, unless it has a comment. Empty or 0 is the
/// default.
struct Options {
  std::string border{};
  std::string range{};
  std::string alpha{};
  bool flip = false;
  std::string axes{};
  /// Whether the last of an array's 2 or 4 channels is alpha. By default it is only if `alpha` is set, or on
  /// the way to a format that holds no bands, such as PNG.
  std::optional<bool> has_alpha{};
  std::string nodata{};
  bool indexed = false;
  std::string type{};
  std::string backend{};
  int threads = 0;
  std::uint64_t memory = 0;  // in bytes, for each call; the input and the result do not count

  std::optional<int> page{};
  std::string format{};
  std::optional<int> quality{};
  bool lossless = false;
  std::string compression{};

  /// The images that expressions, `region=@NAME` and `overlay:NAME` read by these names. They must outlive
  /// the recipe.
  std::map<std::string, ConstView> images{};
  /// The text that a step's `@NAME` stands for. Any other name is a file's.
  std::map<std::string, std::string> files{};
  std::string background{};
};

/// What may differ from one call of a recipe to the next.
struct Call {
  /// Gives the array that is to take a result of this shape and type. It may overlap the input. Any thread
  /// may be the one to ask.
  std::function<View(const std::vector<std::ptrdiff_t>& shape, Type type)> out{};
  /// A long call asks this on the calling thread, 20 times a second. If it says yes, Cancelled is thrown.
  std::function<bool()> is_interrupted{};
  /// If the input is a part of a larger array, the index at which it starts on each axis. Wide sums of floats
  /// need that to round as they do in the whole.
  std::vector<std::ptrdiff_t> origin{};
};

/// A call whose result goes into this array, which must have the result's shape and type.
inline Call into(View out) {
  return {
      [out = std::move(out)](const std::vector<std::ptrdiff_t>& /*shape*/, Type /*type*/) { return out; }};
}

/// A column of a table of objects. Its numbers are in `whole` or in `real`.
struct Column {
  std::string name;
  std::vector<std::int64_t> whole{};
  std::vector<double> real{};
  bool is_whole = false;
};

/// Stands in a halo for an axis of channels that the filters must get all together.
inline constexpr int kWholeAxis = -1;

/// Steps and options, checked once and then run on any number of images. A result has the bytes that the
/// command gives for the same array as NPY.
class Recipe {
 public:
  explicit Recipe(const std::vector<Step>& steps, const Options& options = {});

  Result operator()(const ConstView& image, const Call& call = {}) const;
  /// Filters a file into an array. With no steps, it only reads it. CMYK becomes sRGB first.
  Result read(const std::string& path, const Call& call = {}) const;
  /// Filters an array into a file, which gets its name only once it is whole.
  Warnings write(const std::string& path, const ConstView& image, const Call& call = {}) const;
  /// The result's largest sample, apart from alpha. It is empty if there are only voids and NaN.
  std::optional<double> max(const ConstView& image, const Call& call = {}) const;

  /// The table that the command `measure` gives for the result's objects, with the intensities of
  /// `unfiltered` if that is not null. It has the axes of `image`, and perhaps one more for its channels.
  std::vector<Column> measure(const ConstView& image, const ConstView* unfiltered,
                              const Call& call = {}) const;

  /// For each axis, how far beyond a part of such an array the recipe reads. Parts that overlap by so much
  /// give the samples of the whole. Throws a UsageError if the recipe needs the whole image.
  std::vector<int> halo(const std::vector<std::ptrdiff_t>& shape, Type type) const;
  /// The texts of all `@NAME` in the steps. As `Options::files`, they make the same recipe on another host.
  const std::map<std::string, std::string>& files() const;
  /// Whether a mask or a watermark is read from a file, which must then stay as it is.
  bool reads_image_files() const;

  struct Parsed;

 private:
  std::shared_ptr<const Parsed> parsed_;
};

inline Result apply(const ConstView& image, const std::vector<Step>& steps, const Options& options = {}) {
  return Recipe(steps, options)(image);
}
inline Result read(const std::string& path, const Options& options = {}) {
  return Recipe({}, options).read(path);
}
inline Warnings write(const std::string& path, const ConstView& image, const Options& options = {}) {
  return Recipe({}, options).write(path, image);
}

struct BackendInfo {
  std::string name;
  bool available = false;
  std::string detail;  // its device, or why it cannot run
};

std::vector<BackendInfo> backends();
const char* version();

/// Everything here throws one of these, or std::bad_alloc. A plain Error is a backend's failure, or a bug.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};
/// The steps, the options or the array are wrong, or do not go together.
struct UsageError : Error {
  using Error::Error;
};
struct FileError : Error {
  FileError(const std::string& text, int number) : Error(text), number(number) {}

  int number;  // the errno, or 0 if the fault is in the file's content
};
struct MemoryError : Error {
  using Error::Error;
};
struct Cancelled : Error {
  using Error::Error;
};

}  // namespace imgfilt::v1
#pragma GCC visibility pop

// Programs leave out the `v1`. The library's own source cannot, since the engine has some of the same names.
#ifndef IMGFILT_IN_LIBRARY
namespace imgfilt {
using namespace v1;
}
#endif

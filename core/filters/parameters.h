#pragma once

#include "core/base/error.h"
#include "core/filters/geometry.h"

namespace imgfilt {

/// Gives the kernel in the file that follows an @.
using KernelReader = std::function<Kernel(const std::string& path)>;

/// How the files that a filter names are read. A filter that needs one of these, and lacks it, is refused.
struct FileReaders {
  KernelReader kernel;
  std::function<NamedImage(const std::string& path)> image;
};

/// One parameter of a filter, as help and completions describe it.
struct Parameter {
  /// How a value is written.
  enum class Kind : std::uint8_t {
    number,
    positive,
    whole,
    odd,
    flat_size,  // an odd number, or two as WxH
    size,       // the same, or three as WxHxD
    scales,     // a number, or one for each axis as SXxSY or SXxSYxSZ
    sigmas,     // the same, of which one must be above 0
    spread,     // sigmas, or @FILE
    rectangle,  // WxH+X+Y
    box,        // WxH, Wx, xH or P%
    canvas,     // N or WxH
    length,     // N or P%
    corners,    // eight numbers
    image,      // FILE
    word,
    shape,  // a word, or @FILE
  };

  std::string_view name;
  std::string_view meaning;
  Kind kind = Kind::number;
  double fallback = 0;
  double least = 0;
  double greatest = 0;
  std::vector<std::string_view> words;
  bool takes_auto = false;  // `auto` has its value taken from the image
  int traits = 0;           // Traits that are added to the filter's Effect if the user gives this parameter
  bool is_required = false;

  /// Its default, as it would be typed. That is empty if no one value stands for it.
  std::string usual() const;
  /// How a value is written, as in `WxH+X+Y`.
  std::string form() const;
};

/// A parameter whose value has this type. The catalogue does not compile unless the filter takes that type.
template <class Type>
struct ParameterOf : Parameter {};

/// A named shape, or a kernel whose weights other than 0 mark the cells.
using Footprint = std::variant<WindowShape, Kernel>;

/// What the user typed for one parameter. `read` gives the value or its default, or throws a UsageError.
struct Argument {
  void read(double& number) const { number = numbers(1)[0]; }
  void read(int& whole) const { whole = static_cast<int>(numbers(1)[0]); }
  void read(bool& is_given) const { is_given = word().has_value(); }
  void read(Tone& tone) const;
  void read(Sigmas& sigmas) const;
  void read(Spread& spread) const;
  void read(Sides& sides) const;
  void read(Footprint& footprint) const;
  void read(Region& rectangle) const;
  void read(ResizeBox& box) const;
  void read(Padding& canvas) const;
  void read(Length& length) const;
  void read(Corners& corners) const;
  void read(NamedImage& image) const;
  void read(Selection& selection) const;
  void read(HeightFactor& factor) const { factor = {numbers(1)[0], text.has_value()}; }
  /// The words are in the order of the enumeration. If one must be chosen, the first is the default.
  template <class Enum>
  void read(std::optional<Enum>& choice) const {
    if (const std::optional<int> place = word()) choice = static_cast<Enum>(*place);
  }
  template <class Enum>
  requires std::is_enum_v<Enum>
  void read(Enum& choice) const { choice = static_cast<Enum>(word().value_or(0)); }

  const Parameter& parameter;
  std::string_view synopsis;  // of the filter, for messages
  const FileReaders& readers;
  std::optional<std::string_view> text;

 private:
  std::vector<double> numbers(std::size_t most) const;
  std::optional<int> word() const;
  std::optional<Kernel> file() const;
  std::optional<std::array<int, 4>> geometry() const;
  template <class Detail>
  UsageError refusal(std::string_view cause, const Detail& detail) const;
};

}  // namespace imgfilt

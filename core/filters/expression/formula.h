#pragma once

#include <span>

#include "core/base/error.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// One part of an expression. Equal parts share one term, and parts without variables are folded into
/// numbers.
struct Term {
  enum class Kind : std::uint8_t {
    step,  // of arithmetic, a number, x or y
    white,
    width,
    height,
    image,
    channel,
    neighbour,
    filter,
    statistic
  };

  /// The channel `a`, whichever number that has.
  static constexpr int kAlpha = -1;

  Kind kind = Kind::step;
  Opcode code = Opcode::number;
  std::vector<std::size_t> operands;  // earlier terms
  float number = 0;
  /// Which image (0 is v, and then the named ones), which channel, which filter, or which
  /// PendingStatistic::Kind.
  int index = 0;
  int dx = 0;
  int dy = 0;
  int dz = 0;
  std::string name;  // of a channel, as it was written

  bool is_input() const { return kind == Kind::channel || (kind == Kind::image && index == 0); }
  bool is_number() const { return kind == Kind::step && code == Opcode::number; }
  bool is_boolean() const { return kind == Kind::step && code >= Opcode::less && code <= Opcode::either; }
};

/// An expression as it was read, before any image's format is known.
struct Formula {
  /// What is known of it as a filter, whatever the image.
  Effect effect() const;

  std::vector<Term> terms;
  std::vector<std::size_t> results;  // one, or one for each channel
  std::vector<Filter> filters;
};

/// A mistake in an expression. `offset` is its place in the text.
struct ExpressionError : UsageError {
  ExpressionError(const std::string& cause, std::string_view text, std::size_t offset, Hint hint);
  /// A copy whose message starts with the text's origin, such as the name of a file.
  ExpressionError within(std::string_view origin) const {
    ExpressionError named = *this;
    static_cast<UsageError&>(named) = UsageError(fmt::format("{}: {}", origin, what()), hint);
    return named;
  }

  std::string line;    // the part of the text around the mistake
  std::size_t column;  // in characters from the start of that, and from 0
};

/// Derives the calibrations of a formula's result from those of its images, of which v is the first.
Calibrations derive_calibrations(const Formula& formula, std::span<const Calibrations> images,
                                 const FilterSettings& chain);

/// Returns those of kRatio, kSigned and kFractional that the formula's result has.
int traits_of(const Formula& formula);

/// `image_names` are those of the images other than v. Throws an ExpressionError.
Formula parse_formula(std::string_view text, std::span<const std::string> image_names);

/// Throws a UsageError unless an image may have this name.
void check_image_name(std::string_view name);

}  // namespace imgfilt

#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/catalogue.h"

namespace imgfilt::catalogue {

// What the rows of the catalogue are written with.

using enum Fidelity;
using Kind = Parameter::Kind;
using FilterGroup = std::vector<CatalogueEntry>;

// The effects that many filters share.
inline constexpr Effect kPicks{picked, kLevel, kHomogeneous};
inline constexpr Effect kAverages{bounded, kLevel, kHomogeneous | kSymmetric};
inline constexpr Effect kGradient{computed, kDifference, kHomogeneous | kObeysRange};
inline constexpr Effect kDerives{computed, kDifference, kHomogeneous | kObeysRange | kSigned};
inline constexpr Effect kSubtractsRanks{computed, kDifference, kHomogeneous | kKeepsBilevel};
inline constexpr Effect kRetones{computed, kNoUnit, kUsesWhite};
inline constexpr Effect kBinarizes{computed, kNoUnit, kUsesWhite | kKeepsBilevel | kMakesMask};
inline constexpr Effect kMakesIntegers{computed, kLevel, kSetsWhite | kClipsFloats | kKeepsBilevel};

// The user counts in pixels, and a sample of a video's chroma may span several.

inline Sigmas in_samples(Sigmas sigmas, std::array<int, 2> subsampling) {
  return {sigmas[0] / subsampling[0], sigmas[1] / subsampling[1], sigmas[2]};
}

/// Takes the nearest odd number of samples. But a window keeps the next sample on each side, or a median
/// would leave the colour of each speck.
inline Sides in_samples(Sides sides, std::array<int, 2> subsampling) {
  if (subsampling == std::array{1, 1}) return sides;
  const auto side = [](int pixels, int block) { return std::max((pixels / block) | 1, std::min(pixels, 3)); };
  return {side(sides.width, subsampling[0]), side(sides.height, subsampling[1]), sides.depth, false};
}

template <class Other>
Other in_samples(Other value, std::array<int, 2> /*subsampling*/) {
  return value;
}

/// One filter. `lower` takes the builder, and then a value for each parameter.
template <class Lower, class... Types>
CatalogueEntry row(std::string_view name, std::string_view summary, std::string_view example, Effect effect,
                   Lower lower, const ParameterOf<Types>&... parameters) {
  const auto bind = [lower](std::span<const Argument> arguments) {
    std::tuple<Types...> values;
    std::apply([next = arguments.begin()](Types&... each) mutable { (next++->read(each), ...); }, values);
    return [lower, values](GraphBuilder& builder) {
      std::apply(
          [&](const Types&... each) {
            lower(builder, in_samples(each, builder.settings().frame.subsampling)...);
          },
          values);
    };
  };
  return {name, summary, example, effect, {parameters...}, bind};
}

template <class Type = double>
ParameterOf<Type> number(std::string_view name, std::string_view meaning, double fallback, double least,
                         double greatest, Kind kind = Kind::number) {
  return {{name, meaning, kind, fallback, least, greatest}};
}

/// A tone whose default comes from the image. Floats that hold measurements may lie far above white, so the
/// limit is high.
inline ParameterOf<Tone> tone(std::string_view name, std::string_view meaning, double fallback,
                              double least = 0, double greatest = 1e9) {
  return {{name, meaning, least > 0 ? Kind::positive : Kind::number, fallback, least, greatest, {}, true}};
}

template <class Type = Sigmas>
ParameterOf<Type> sigma(std::string_view meaning, Kind kind = Kind::sigmas, double fallback = 1,
                        std::string_view name = "sigma") {
  return number<Type>(name, meaning, fallback, 0, limits::kSigma, kind);
}

inline ParameterOf<Sides> size_up_to(double greatest) {
  return number<Sides>("size", "The window's side, in pixels", 3, 1, greatest, Kind::size);
}

inline ParameterOf<Sides> flat_size(std::string_view meaning, double fallback) {
  return number<Sides>("size", meaning, fallback, 1, limits::kWindowSide, Kind::flat_size);
}

template <class Type>
ParameterOf<Type> word(std::string_view name, std::string_view meaning,
                       const std::vector<std::string_view>& words, int traits = 0) {
  return {{.name = name, .meaning = meaning, .kind = Kind::word, .words = words, .traits = traits}};
}

template <class Type>
ParameterOf<Type> required(ParameterOf<Type> parameter) {
  parameter.is_required = true;
  return parameter;
}

/// The value of an argument, for a check that needs several.
template <class Type>
Type value_of(const Argument& argument) {
  Type value{};
  argument.read(value);
  return value;
}

inline ParameterOf<Footprint> window_shape() {
  return {{.name = "shape",
           .meaning = "The window's shape",
           .kind = Kind::shape,
           .words = {std::begin(kWindowShapeNames), std::end(kWindowShapeNames)}}};
}

inline Window3d window_of(Sides sides, const Footprint& footprint) {
  const auto* file = std::get_if<Kernel>(&footprint);
  if (file == nullptr)
    return Window3d::centred(sides.width, sides.height, sides.depth, std::get<WindowShape>(footprint));
  if (sides.is_given && (sides.width != file->width || sides.height != file->height))
    throw UsageError("the shape's file is {}x{}; give that size or none", file->width, file->height);
  const Window window = file->as_convolve().nonzero_cells();
  if (window.runs.empty()) throw UsageError("the shape's file has only zeros; mark its cells with 1");
  return Window3d(std::vector(static_cast<std::size_t>(sides.depth), window));
}

using LowerWindow = void (*)(GraphBuilder&, const Window3d&);

/// A filter whose parameters are the size and the shape of a window.
inline CatalogueEntry window_row(std::string_view name, std::string_view summary, std::string_view example,
                                 Effect effect, LowerWindow lower, int largest = limits::kWindowSide) {
  const auto in_window = [lower](GraphBuilder& builder, Sides sides, const Footprint& footprint) {
    lower(builder, window_of(sides, footprint));
  };
  return row(name, summary, example, effect, in_window, size_up_to(largest), window_shape());
}

// The groups, each of which has a purpose.
FilterGroup blurs_and_sharpeners();
FilterGroup denoisers();
FilterGroup edge_finders();
FilterGroup shapes_and_backgrounds();
FilterGroup tones_and_colors();
FilterGroup thresholds();
FilterGroup sizes();
FilterGroup turns_and_overlay();
FilterGroup types();
FilterGroup objects();
FilterGroup stacks_and_maps();

}  // namespace imgfilt::catalogue

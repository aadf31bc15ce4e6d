#include "core/filters/catalogue.h"

#include "core/error.h"
#include "core/filters/lowering.h"
#include "core/limits.h"

namespace imgfilt {
namespace {

using Values = std::span<const double>;
using Kind = Parameter::Kind;

template <int kSide, int kMiddle>
void gradient(GraphBuilder& builder, Values values) {
  const std::optional<Axis> axes[] = {std::nullopt, Axis::x, Axis::y};
  lower_gradient(builder, {kSide, kMiddle}, axes[static_cast<int>(values[0])]);
}

void sharpen(GraphBuilder& builder, Values /*none*/) { lower_sharpen(builder); }

template <bool... kDilates>
void morphology(GraphBuilder& builder, Values values) {
  (lower_extremum(builder, static_cast<int>(values[0]), kDilates), ...);
}

void morphological_gradient(GraphBuilder& builder, Values values) {
  morphology<false>(builder, values);
  const Value eroded = builder.result();
  builder.resume_from(builder.source());
  morphology<true>(builder, values);
  builder.add(Subtract{}, builder.type(), eroded);
}

void normalize(GraphBuilder& builder, Values values) {
  builder.choose_pointwise_alpha();
  builder.add_stretch(values[0] != 0 ? Scope::batch : Scope::image, builder.type());
}

void invert(GraphBuilder& builder, Values /*none*/) {
  builder.choose_pointwise_alpha();
  builder.add(Convolve{.weights = {-1}, .scaling = {.offset = white_of(builder.type())}}, builder.type());
}

void apply_gamma(GraphBuilder& builder, Values values) {
  if (values[0] == 1) return;
  builder.choose_pointwise_alpha();
  builder.add(Gamma{static_cast<float>(1 / values[0])}, builder.type());
}

template <SampleType kType>
void conversion(GraphBuilder& builder, Values /*none*/) {
  lower_conversion(builder, kType);
}

CatalogueEntry kernel(std::string_view name, std::string_view summary, std::string_view weights,
                      Border border = Border::replicate) {
  return {name, summary, weights, {}, nullptr, border};
}

CatalogueEntry filter(std::string_view name, std::string_view summary, std::vector<Parameter> parameters,
                      CatalogueEntry::Lower lower) {
  return {name, summary, {}, std::move(parameters), lower};
}

std::vector<CatalogueEntry> make_catalogue() {
  constexpr double kLargestFloat = 3e38;
  const Parameter axis{.name = "axis", .kind = Kind::word, .words = {"x", "y"}};
  const Parameter window{"size", Kind::odd_size, 3, 1, limits::kWindowSide, {}};
  const Parameter median_window{"size", Kind::odd_size, 3, 1, limits::kMedianSide, {}};
  const Parameter sigma{"sigma", Kind::positive, 1, 0, limits::kSigma, {}};
  const Parameter amount{"amount", Kind::number, 1, -100, 100, {}};
  const Parameter detail{"threshold", Kind::number, 0, 0, 1, {}};
  const Parameter level{"level", Kind::number, 0.5, -kLargestFloat, kLargestFloat, {}};
  const Parameter scope{.name = "scope", .kind = Kind::word, .words = {"batch"}};
  return {
      kernel("emboss", "Relief; its default border is zero", "0 1 0; 1 0 -1; 0 -1 0", Border::zero),
      filter("sharpen", "Sharpens fine detail (0 -1 0; -1 5 -1; 0 -1 0)", {}, sharpen),
      kernel("laplacian", "Second derivative", "0 1 0; 1 -4 1; 0 1 0"),
      filter("sobel", "Edge strength (1 2 1), or one signed direction", {axis}, gradient<1, 2>),
      filter("scharr", "Edge strength (3 10 3), or one signed direction", {axis}, gradient<3, 10>),
      filter("prewitt", "Edge strength (1 1 1), or one signed direction", {axis}, gradient<1, 1>),
      filter("box", "Mean of a square", {window},
             [](GraphBuilder& builder, Values values) { lower_box(builder, static_cast<int>(values[0])); }),
      filter("gaussian", "Gaussian blur", {sigma},
             [](GraphBuilder& builder, Values values) { lower_gaussian(builder, values[0]); }),
      filter("unsharp", "Unsharp mask; the threshold is a fraction of white", {sigma, amount, detail},
             [](GraphBuilder& builder, Values values) {
               lower_unsharp(builder, values[0], values[1], values[2]);
             }),
      filter(
          "median", "Median of a square; removes speckle", {median_window},
          [](GraphBuilder& builder, Values values) { lower_median(builder, static_cast<int>(values[0])); }),
      filter("erode", "Minimum of a square", {window}, morphology<false>),
      filter("dilate", "Maximum of a square", {window}, morphology<true>),
      filter("open", "Erode, then dilate; removes bright specks", {window}, morphology<false, true>),
      filter("close", "Dilate, then erode; fills dark specks", {window}, morphology<true, false>),
      filter("morph-gradient", "Dilate less erode; outlines shapes", {window}, morphological_gradient),
      filter("normalize", "Scales the largest colour sample, or that of all inputs, to white", {scope},
             normalize),
      filter("gray", "Rec. 601 luma", {}, [](GraphBuilder& builder, Values) { lower_gray(builder); }),
      filter("invert", "White minus the sample", {}, invert),
      filter("gamma", "Brightens mid-tones above 1, and darkens them below",
             {{"gamma", Kind::positive, 2.2, 0.01, 100}}, apply_gamma),
      filter("threshold", "White above a fraction of white, else black", {level},
             [](GraphBuilder& builder, Values values) { lower_threshold(builder, values[0]); }),
      filter("copy", "No change", {}, [](GraphBuilder&, Values) {}),
      filter("u8", "Converts to 8-bit samples", {}, conversion<SampleType::u8>),
      filter("u16", "Converts to 16-bit samples", {}, conversion<SampleType::u16>),
      filter("f32", "Converts to floats, which later filters neither round nor clip", {},
             conversion<SampleType::f32>),
  };
}

}  // namespace

std::string CatalogueEntry::synopsis() const {
  std::string text(name);
  for (const Parameter& parameter : parameters) {
    std::string words;
    for (const std::string_view word : parameter.words)
      words += fmt::format("{}{}", words.empty() ? "" : "|", word);
    text += fmt::format("[:{}]",
                        words.empty() ? fmt::format("{}={}", parameter.name, parameter.fallback) : words);
  }
  return text;
}

const std::vector<CatalogueEntry>& filter_catalogue() {
  static const std::vector<CatalogueEntry> catalogue = make_catalogue();
  return catalogue;
}

}  // namespace imgfilt

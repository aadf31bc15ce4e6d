#include "core/filters/catalogue.h"

#include "core/error.h"
#include "core/filters/lowering.h"
#include "core/limits.h"

namespace imgfilt {
namespace {

using Kind = Parameter::Kind;

int whole(const Argument& argument) { return static_cast<int>(argument.value); }

/// From a size, and the shape, which is the last parameter.
Window3d window_from(FilterArguments given, std::size_t size_place = 0) {
  const Argument& size = given[size_place];
  const std::optional<Kernel>& file = given.back().file;
  const int depth = std::max(static_cast<int>(size.third), 1);
  if (!file)
    return Window3d::centred(whole(size), static_cast<int>(size.second), depth,
                             static_cast<WindowShape>(std::max(whole(given.back()) - 1, 0)));
  if (size.is_given && (size.value != file->width || size.second != file->height))
    throw UsageError("the shape's file is {}x{}; give that size or none", file->width, file->height);
  std::vector<Offset> cells;
  for (int index = 0; const double weight : file->weights) {
    if (weight != 0)
      cells.push_back({index % file->width - file->anchor_x, index / file->width - file->anchor_y});
    ++index;
  }
  if (cells.empty()) throw UsageError("the shape's file has only zeros; mark its cells with 1");
  return Window3d(std::vector(static_cast<std::size_t>(depth), Window::of_cells(cells)));
}

Sigmas sigmas_from(const Argument& argument) { return {argument.value, argument.second, argument.third}; }

Awaited::Scope scope_from(const Argument& argument) { return static_cast<Awaited::Scope>(whole(argument)); }

template <int kSide, int kMiddle>
void gradient(GraphBuilder& builder, FilterArguments given) {
  const std::optional<Axis> axes[] = {std::nullopt, Axis::x, Axis::y};
  lower_gradient(builder, {kSide, kMiddle}, axes[whole(given[0])]);
}

void sharpen(GraphBuilder& builder, FilterArguments /*none*/) { lower_sharpen(builder); }

template <bool kDilates>
void extremum(GraphBuilder& builder, FilterArguments given) {
  lower_extremum(builder, window_from(given), kDilates);
}

template <bool kCloses>
void open_or_close(GraphBuilder& builder, FilterArguments given) {
  extremum<kCloses>(builder, given);
  lower_extremum(builder, window_from(given).mirrored(), !kCloses);
}

void unchanged(GraphBuilder& /*builder*/, FilterArguments /*given*/) {}

template <CatalogueEntry::Lower kFirst, CatalogueEntry::Lower kSecond>
void difference(GraphBuilder& builder, FilterArguments given) {
  kSecond(builder, given);
  const Value second = builder.result();
  builder.resume_from(builder.source());
  kFirst(builder, given);
  builder.add(Subtract{}, builder.type(), second);
}

void canny(GraphBuilder& builder, FilterArguments given) {
  if (given[1].value > given[2].value)
    throw UsageError("low is {}, and may not be above high, which is {}", given[1].value, given[2].value);
  lower_canny(builder, given[0].value, given[1].value, given[2].value);
}

void deconvolve(GraphBuilder& builder, FilterArguments given) {
  const std::optional<Kernel>& file = given[0].file;
  if (file && (std::ranges::min(file->weights) < 0 || file->sum() <= 0))
    throw UsageError("a point spread function needs a weight above 0, and none below");
  const Halo halo = file ? file->as_convolve().halo()
                         : Halo{static_cast<int>(std::ceil(4 * std::ranges::max(sigmas_from(given[0]))))};
  const int radius = std::max(halo.x, halo.y);
  if (radius * whole(given[1]) > limits::kIterationsTimesRadius) {
    throw UsageError("{} iterations times a radius of {} are past the limit of {}", given[1].value, radius,
                     limits::kIterationsTimesRadius);
  }
  lower_deconvolve(builder, sigmas_from(given[0]), file ? &*file : nullptr, whole(given[1]));
}

void normalize(GraphBuilder& builder, FilterArguments given) {
  builder.choose_pointwise_alpha();
  builder.add_stretch(builder.type(), {Awaited::Kind::maximum, scope_from(given[0])});
}

void stretch(GraphBuilder& builder, FilterArguments given) {
  if (given[0].value >= given[1].value)
    throw UsageError("low is {}, and must be below high, which is {}", given[0].value, given[1].value);
  builder.choose_pointwise_alpha();
  builder.add_stretch(builder.type(),
                      {Awaited::Kind::percentiles, scope_from(given[2]), {given[0].value, given[1].value}});
}

void crop(GraphBuilder& builder, FilterArguments given) {
  const Argument& kept = given[0];
  lower_crop(builder, {Span{0, whole(kept)}.moved(static_cast<int>(kept.left)),
                       Span{0, static_cast<int>(kept.second)}.moved(static_cast<int>(kept.top))});
}

void resize(GraphBuilder& builder, FilterArguments given) {
  lower_resize(builder,
               {given[0].value, given[0].second, given[0].percent, given[2].is_given, given[3].is_given},
               static_cast<ResizeKernel>(std::max(whole(given[1]) - 1, 0)));
}

void invert(GraphBuilder& builder, FilterArguments /*none*/) {
  builder.choose_pointwise_alpha();
  builder.add(Convolve{.weights = {-1}, .scaling = {.offset = white_of(builder.type())}}, builder.type());
}

void apply_gamma(GraphBuilder& builder, FilterArguments given) {
  if (given[0].value == 1) return;
  builder.choose_pointwise_alpha();
  builder.add(Gamma{static_cast<float>(1 / given[0].value)}, builder.type());
}

template <SampleType kType>
void conversion(GraphBuilder& builder, FilterArguments /*none*/) {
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
  const Parameter size{"size", Kind::size, 3, 1, limits::kWindowSide};
  const Parameter rank_size{"size", Kind::size, 3, 1, limits::kMedianSide};
  const Parameter shape{.name = "shape",
                        .kind = Kind::shape,
                        .words = {std::begin(kWindowShapeNames), std::end(kWindowShapeNames)}};
  // Floats that hold measurements may be far from 1, which is white.
  const auto of_white = [](std::string_view name, double fallback, double least) {
    return Parameter{name, least > 0 ? Kind::positive : Kind::number, fallback, least, 1e9};
  };
  const Parameter tone = of_white("tone", 0.1, 1e-9);
  const Parameter sigma{"sigma", Kind::sigmas, 1, 0, limits::kSigma, {}};
  const Parameter amount{"amount", Kind::number, 1, -100, 100, {}};
  const Parameter detail{"threshold", Kind::number, 0, 0, 1, {}};
  const Parameter level{"level", Kind::number, 0.5, -kLargestFloat, kLargestFloat, {}};
  const Parameter scope{.name = "scope", .kind = Kind::word, .words = {"batch", "stack"}};
  return {
      kernel("emboss", "Relief; its default border is zero", "0 1 0; 1 0 -1; 0 -1 0", Border::zero),
      filter("sharpen", "Sharpens fine detail (0 -1 0; -1 5 -1; 0 -1 0)", {}, sharpen),
      kernel("laplacian", "Second derivative", "0 1 0; 1 -4 1; 0 1 0"),
      filter("sobel", "Edge strength (1 2 1), or one signed direction", {axis}, gradient<1, 2>),
      filter("scharr", "Edge strength (3 10 3), or one signed direction", {axis}, gradient<3, 10>),
      filter("prewitt", "Edge strength (1 1 1), or one signed direction", {axis}, gradient<1, 1>),
      filter("box", "Mean of a window", {size, shape},
             [](GraphBuilder& builder, FilterArguments given) { lower_box(builder, window_from(given)); }),
      filter("gaussian", "Gaussian blur; 3x0 blurs across only, and 2x2x1 across slices too", {sigma},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_gaussian(builder, sigmas_from(given[0]));
             }),
      filter("unsharp", "Unsharp mask; the threshold is a fraction of white", {sigma, amount, detail},
             [](GraphBuilder& builder, FilterArguments given) {
               // Two numbers are ImageMagick's radius and sigma far more often than a sigma for each axis.
               if (given[0].value != given[0].second && given[0].third == 0)
                 throw UsageError("give one number for sigma; ImageMagick's 0x2 is unsharp:2");
               lower_unsharp(builder, sigmas_from(given[0]), given[1].value, given[2].value);
             }),
      filter("deconvolve", "Undoes a Gaussian blur, or that of @FILE (Richardson-Lucy)",
             {{"sigma", Kind::spread, 1, 0, limits::kSigma},
              {"iterations", Kind::whole, 10, 1, limits::kIterations}},
             deconvolve),
      filter("flatten", "Evens out the lighting", {{"sigma", Kind::positive, 30, 0, limits::kSigma}},
             [](GraphBuilder& builder, FilterArguments given) { lower_flatten(builder, given[0].value); }),
      filter("dog", "Difference of two Gaussians; picks out one scale of detail",
             {{"sigma1", Kind::scales, 1, 0, limits::kSigma}, {"sigma2", Kind::scales, 2, 0, limits::kSigma}},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_difference_of_gaussians(builder, sigmas_from(given[0]), sigmas_from(given[1]));
             }),
      filter("log", "Laplacian of Gaussian; finds blobs", {sigma},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_laplacian_of_gaussian(builder, sigmas_from(given[0]));
             }),
      filter(
          "canny", "Thin, connected edges; thresholds are fractions of white",
          {{"sigma", Kind::number, 1, 0, limits::kSigma}, of_white("low", 0.1, 0), of_white("high", 0.3, 0)},
          canny),
      filter("bilateral", "Denoises, and keeps edges higher than the tone",
             {{"sigma", Kind::positive, 2, 0, limits::kBilateralSigma}, tone},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_bilateral(builder, given[0].value, given[1].value);
             }),
      filter("guided", "Smooths, and keeps edges; as fast at any size",
             {{"size", Kind::flat_size, 9, 1, limits::kWindowSide}, tone},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_guided(builder, Window::centred(whole(given[0]), static_cast<int>(given[0].second)),
                            given[1].value);
             }),
      filter("nlmeans", "Denoises, and keeps texture (non-local means)",
             {of_white("strength", 0.04, 1e-9),
              {"patch", Kind::odd, 7, 1, limits::kPatchSide},
              {"search", Kind::odd, 21, 3, limits::kSearchSide}},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_nlmeans(builder, given[0].value, whole(given[1]), whole(given[2]));
             }),
      filter("median", "Median of a window; removes speckle", {rank_size, shape},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_percentile(builder, window_from(given), 50);
             }),
      filter("percentile", "The sample that so many percent of a window lie below",
             {{"percent", Kind::number, 50, 0, 100}, rank_size, shape},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_percentile(builder, window_from(given, 1), given[0].value);
             }),
      filter("outliers", "The median, only where a sample is far from it; removes hot pixels",
             {rank_size, of_white("threshold", 0.1, 0), shape},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_outliers(builder, window_from(given), given[1].value);
             }),
      filter(
          "stddev", "Standard deviation of a window; shows texture", {size, shape},
          [](GraphBuilder& builder, FilterArguments given) { lower_deviation(builder, window_from(given)); }),
      filter("erode", "Minimum of a window", {size, shape}, extremum<false>),
      filter("dilate", "Maximum of a window", {size, shape}, extremum<true>),
      filter("open", "Erode, then dilate; removes bright specks", {size, shape}, open_or_close<false>),
      filter("close", "Dilate, then erode; fills dark specks", {size, shape}, open_or_close<true>),
      filter("tophat", "The image less its opening; removes a dark background", {size, shape},
             difference<unchanged, open_or_close<false>>),
      filter("blackhat", "The closing less the image; lifts dark marks off a bright background",
             {size, shape}, difference<open_or_close<true>, unchanged>),
      filter("morph-gradient", "Dilate less erode; outlines shapes", {size, shape},
             difference<extremum<true>, extremum<false>>),
      filter("normalize", "Scales the largest colour sample, or that of a stack or of all inputs, to white",
             {scope}, normalize),
      filter("stretch", "Maps two percentiles, of the image, a stack or all inputs, to black and white",
             {{"low", Kind::number, 0.5, 0, 100}, {"high", Kind::number, 99.5, 0, 100}, scope}, stretch),
      filter("clahe", "Raises local contrast; the limit holds back noise",
             {{"tiles", Kind::whole, 8, 1, limits::kTilesASide}, {"limit", Kind::number, 2, 0, 65536}},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_clahe(builder, whole(given[0]), given[1].value);
             }),
      filter("gray", "Rec. 601 luma", {},
             [](GraphBuilder& builder, FilterArguments) { lower_gray(builder); }),
      filter("invert", "White minus the sample", {}, invert),
      filter("gamma", "Brightens mid-tones above 1, and darkens them below",
             {{"gamma", Kind::positive, 2.2, 0.01, 100}}, apply_gamma),
      filter("threshold", "White above a fraction of white, else black", {level},
             [](GraphBuilder& builder, FilterArguments given) { lower_threshold(builder, given[0].value); }),
      filter("otsu", "Black and white, at the level that best parts the histogram", {},
             [](GraphBuilder& builder, FilterArguments) { lower_otsu(builder); }),
      filter("sauvola", "Black and white, at a level that follows the lighting; for pages",
             {{"size", Kind::flat_size, 25, 1, limits::kWindowSide}, {"k", Kind::number, 0.2, -10, 10}},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_sauvola(builder, Window::centred(whole(given[0]), static_cast<int>(given[0].second)),
                             given[1].value);
             }),
      filter("linear", "From sRGB to linear light, in floats", {},
             [](GraphBuilder& builder, FilterArguments) { lower_linear_light(builder); }),
      filter("srgb", "From linear light back to sRGB, in the type that linear was given", {},
             [](GraphBuilder& builder, FilterArguments) { lower_srgb(builder); }),
      filter("hillshade", "Shaded relief of an elevation model, in u8",
             {{"azimuth", Kind::number, 315, -360, 360},
              {"altitude", Kind::number, 45, 0, 90},
              {"z", Kind::number, 1, -1e9, 1e9}},
             [](GraphBuilder& builder, FilterArguments given) {
               lower_hillshade(builder, given[0].value, given[1].value, given[2].value);
             }),
      filter("project", "One image from a volume's slices",
             {{.name = "kind",
               .kind = Kind::word,
               .words = {std::begin(Project::kNames), std::end(Project::kNames)}}},
             [](GraphBuilder& builder, FilterArguments given) {
               builder.add_projection(static_cast<Project::Kind>(std::max(whole(given[0]) - 1, 0)));
             }),
      filter("crop", "A rectangle, from its top left corner",
             {{"rectangle", Kind::rectangle, 0, 1, limits::kImageSide}}, crop),
      filter(
          "resize", "Fits a box, or with exact fills it; shrink never enlarges",
          {{"size", Kind::box, 0, 1, limits::kImageSide},
           {.name = "kernel", .kind = Kind::word, .words = {"lanczos", "cubic", "linear", "box", "nearest"}},
           {.name = "aspect", .kind = Kind::word, .words = {"exact"}},
           {.name = "direction", .kind = Kind::word, .words = {"shrink"}},
           {.name = "decoding", .kind = Kind::word, .words = {"fast"}}},
          resize),
      filter("to-srgb", "Applies the colour profile, so that it looks right without one", {},
             [](GraphBuilder& builder, FilterArguments /*none*/) { builder.add_conversion_to_srgb(); }),
      filter("copy", "No change", {}, unchanged),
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
    if (parameter.is_required()) {
      text += parameter.kind == Kind::box ? ":WxH|Wx|xH|P%" : ":WxH+X+Y";
      continue;
    }
    const std::string value =
        parameter.kind == Kind::shape ? std::string(parameter.words[0]) : fmt::to_string(parameter.fallback);
    text += parameter.kind == Kind::word ? fmt::format("[:{}]", fmt::join(parameter.words, "|"))
                                         : fmt::format("[:{}={}]", parameter.name, value);
  }
  return text;
}

const std::vector<CatalogueEntry>& filter_catalogue() {
  static const std::vector<CatalogueEntry> catalogue = make_catalogue();
  return catalogue;
}

}  // namespace imgfilt

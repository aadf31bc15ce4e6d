#include "core/filters/catalogue.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/filters/lowering.h"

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

PendingStatistic::Scope scope_from(const Argument& argument) {
  return static_cast<PendingStatistic::Scope>(whole(argument));
}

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
  builder.add_stretch(builder.type(), {PendingStatistic::Kind::maximum, scope_from(given[0])});
}

void stretch(GraphBuilder& builder, FilterArguments given) {
  if (given[0].value >= given[1].value)
    throw UsageError("low is {}, and must be below high, which is {}", given[0].value, given[1].value);
  builder.choose_pointwise_alpha();
  builder.add_stretch(
      builder.type(),
      {PendingStatistic::Kind::percentiles, scope_from(given[2]), {given[0].value, given[1].value}});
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

void unsharp_mask(GraphBuilder& builder, FilterArguments given) {
  // Two numbers are ImageMagick's radius and sigma far more often than a sigma for each axis.
  if (given[0].value != given[0].second && given[0].third == 0)
    throw UsageError("give one number for sigma; ImageMagick's 0x2 is unsharp:2");
  lower_unsharp(builder, sigmas_from(given[0]), given[1].value, given[2].value);
}

Window rectangle_from(const Argument& size) {
  return Window::centred(whole(size), static_cast<int>(size.second));
}

Parameter size_up_to(double greatest, double fallback = 3, Kind kind = Kind::size) {
  return {"size", "The window's side, in pixels", kind, fallback, 1, greatest};
}

/// Floats that hold measurements may be far from 1, which is white.
Parameter of_white(std::string_view name, std::string_view meaning, double fallback, double least = 0) {
  return {name, meaning, least > 0 ? Kind::positive : Kind::number, fallback, least, 1e9};
}

Parameter one_of(std::string_view name, std::string_view meaning, std::vector<std::string_view> words,
                 Kind kind = Kind::word) {
  return {.name = name, .meaning = meaning, .kind = kind, .words = std::move(words)};
}

Parameter window_shape() {
  return one_of("shape", "The window's shape", {std::begin(kWindowShapeNames), std::end(kWindowShapeNames)},
                Kind::shape);
}

Parameter blur_width(std::string_view meaning, Kind kind = Kind::sigmas, double fallback = 1,
                     std::string_view name = "sigma") {
  return {name, meaning, kind, fallback, 0, limits::kSigma};
}

using FilterGroup = std::vector<CatalogueEntry>;

FilterGroup blurs_and_sharpeners() {
  return {
      {"gaussian",
       "Blurs smoothly",
       "gaussian:2",
       {blur_width("The blur's width, in pixels")},
       [](GraphBuilder& builder, FilterArguments given) { lower_gaussian(builder, sigmas_from(given[0])); }},
      {"box",
       "Blurs, by the mean of a window",
       "box:9:disk",
       {size_up_to(limits::kWindowSide), window_shape()},
       [](GraphBuilder& builder, FilterArguments given) { lower_box(builder, window_from(given)); }},
      {"unsharp",
       "Sharpens, by an unsharp mask",
       "unsharp:sigma=1.5:amount=0.8",
       {blur_width("The size of the detail to sharpen, in pixels"),
        {"amount", "How much of that detail to add", Kind::number, 1, -100, 100},
        {"threshold", "Weaker detail, such as noise, is left alone; a fraction of white", Kind::number, 0, 0,
         1}},
       unsharp_mask},
      {"sharpen", "Sharpens the finest detail (0 -1 0; -1 5 -1; 0 -1 0)", "sharpen", {}, sharpen},
      {"deconvolve",
       "Undoes a known blur (Richardson-Lucy)",
       "deconvolve:1.5:20",
       {blur_width("The width of a Gaussian blur, in pixels, or the kernel file of any blur", Kind::spread),
        {"iterations", "More give more detail, and more noise", Kind::whole, 10, 1, limits::kIterations}},
       deconvolve},
  };
}

FilterGroup denoisers() {
  const Parameter tone =
      of_white("tone", "Smaller differences are smoothed; a fraction of white, two or three times the noise",
               0.1, 1e-9);
  const Parameter size = size_up_to(limits::kMedianSide);
  return {
      {"nlmeans",
       "Removes grain, and keeps texture (non-local means)",
       "nlmeans:0.05",
       {of_white("strength",
                 "About the noise's deviation, as a fraction of white: 10 of 255 is 0.04, and 100 of 65535 "
                 "is 0.0015",
                 0.04, 1e-9),
        {"patch", "The side of the patches that are compared, in pixels", Kind::odd, 7, 1,
         limits::kPatchSide},
        {"search", "The side of the square in which they are sought", Kind::odd, 21, 3, limits::kSearchSide}},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_nlmeans(builder, given[0].value, whole(given[1]), whole(given[2]));
       }},
      {"bilateral",
       "Removes grain, and keeps edges; faster than nlmeans",
       "bilateral:2:0.15",
       {{"sigma", "How far it smooths, in pixels", Kind::positive, 2, 0, limits::kBilateralSigma}, tone},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_bilateral(builder, given[0].value, given[1].value);
       }},
      {"guided",
       "Smooths, and keeps edges; as fast at any size",
       "guided:9:0.05",
       {size_up_to(limits::kWindowSide, 9, Kind::flat_size), tone},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_guided(builder, rectangle_from(given[0]), given[1].value);
       }},
      {"median",
       "Removes specks, by the median of a window",
       "median:5",
       {size, window_shape()},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_percentile(builder, window_from(given), 50);
       }},
      {"outliers",
       "Removes hot pixels and dust, and leaves the rest alone",
       "outliers:3:0.2",
       {size,
        of_white("threshold", "A sample so far from the median becomes the median; a fraction of white", 0.1),
        window_shape()},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_outliers(builder, window_from(given), given[1].value);
       }},
  };
}

FilterGroup edge_finders() {
  const Parameter axis =
      one_of("axis", "Only this direction, with its sign; add --range abs or shift", {"x", "y"});
  return {
      {"sobel", "Edge strength (1 2 1)", "sobel", {axis}, gradient<1, 2>},
      {"scharr",
       "Edge strength (3 10 3), the most even in direction",
       "scharr:x:range=shift",
       {axis},
       gradient<3, 10>},
      {"prewitt", "Edge strength (1 1 1)", "prewitt:y:range=abs", {axis}, gradient<1, 1>},
      {"canny",
       "Thin, connected edges, in black and white",
       "canny:2:0.05:0.15",
       {blur_width("The blur that comes first, in pixels; 0 for none", Kind::number),
        of_white("low", "An edge goes on while it is this strong; a fraction of white", 0.1),
        of_white("high", "An edge starts where it is this strong", 0.3)},
       canny},
      {"laplacian", "The second derivative", "laplacian:range=shift", {}, nullptr, "0 1 0; 1 -4 1; 0 1 0"},
      {"log",
       "Finds blobs (Laplacian of Gaussian); bright ones are negative",
       "log:3:range=fit",
       {blur_width("About 0.7 of the blobs' radius, in pixels")},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_laplacian_of_gaussian(builder, sigmas_from(given[0]));
       }},
      {"dog",
       "Picks out one scale of detail (difference of Gaussians)",
       "dog:1:4:range=shift",
       {blur_width("Finer detail is removed; in pixels", Kind::scales, 1, "sigma1"),
        blur_width("Coarser detail is removed", Kind::scales, 2, "sigma2")},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_difference_of_gaussians(builder, sigmas_from(given[0]), sigmas_from(given[1]));
       }},
      {"stddev",
       "Shows texture, by a window's standard deviation",
       "stddev:5",
       {size_up_to(limits::kWindowSide), window_shape()},
       [](GraphBuilder& builder, FilterArguments given) { lower_deviation(builder, window_from(given)); }},
      {"emboss", "A relief", "emboss:range=shift", {}, nullptr, "0 1 0; 1 0 -1; 0 -1 0", Border::zero},
  };
}

FilterGroup shapes_and_backgrounds() {
  const std::vector window{size_up_to(limits::kWindowSide), window_shape()};
  return {
      {"flatten",
       "Evens out the lighting",
       "flatten:50",
       {blur_width("Well above the size of what is to stay, in pixels", Kind::positive, 30)},
       [](GraphBuilder& builder, FilterArguments given) { lower_flatten(builder, given[0].value); }},
      {"tophat", "Removes the background of bright things smaller than the window", "tophat:51:disk", window,
       difference<unchanged, open_or_close<false>>},
      {"blackhat", "The same for dark things, which become bright", "blackhat:51:disk", window,
       difference<open_or_close<true>, unchanged>},
      {"erode", "Shrinks what is bright, by the minimum of a window", "erode:5:disk", window,
       extremum<false>},
      {"dilate", "Grows what is bright, by the maximum of a window", "dilate:5:disk", window, extremum<true>},
      {"open", "Removes bright specks (erode, then dilate)", "open:7:disk", window, open_or_close<false>},
      {"close", "Removes dark specks (dilate, then erode)", "close:7:disk", window, open_or_close<true>},
      {"morph-gradient", "Outlines shapes (dilate less erode)", "morph-gradient:3", window,
       difference<extremum<true>, extremum<false>>},
      {"percentile",
       "Any rank of a window, from its minimum to its maximum",
       "percentile:20:7",
       {{"percent", "How much of the window lies below the result", Kind::number, 50, 0, 100},
        size_up_to(limits::kMedianSide),
        window_shape()},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_percentile(builder, window_from(given, 1), given[0].value);
       }},
  };
}

FilterGroup tones_and_colors() {
  const Parameter scope = one_of(
      "scope", "One scale for all inputs, or for all slices; else each has its own", {"batch", "stack"});
  return {
      {"stretch",
       "Raises contrast, by taking two percentiles to black and white",
       "stretch:1:99",
       {{"low", "The percentile that becomes black", Kind::number, 0.5, 0, 100},
        {"high", "The percentile that becomes white", Kind::number, 99.5, 0, 100},
        scope},
       stretch},
      {"normalize", "Brightens until the largest sample is white", "normalize", {scope}, normalize},
      {"clahe",
       "Raises local contrast",
       "clahe:8:3",
       {{"tiles", "How many regions there are along each side", Kind::whole, 8, 1, limits::kTilesASide},
        {"limit", "More gives more contrast, and more noise; 0 is no limit", Kind::number, 2, 0, 65536}},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_clahe(builder, whole(given[0]), given[1].value);
       }},
      {"gamma",
       "Brightens or darkens the mid-tones",
       "gamma:1.5",
       {{"gamma", "Above 1 brightens, and below 1 darkens", Kind::positive, 2.2, 0.01, 100}},
       apply_gamma},
      {"invert", "The negative", "invert", {}, invert},
      {"gray",
       "Colour to grey (Rec. 601 luma)",
       "gray",
       {},
       [](GraphBuilder& builder, FilterArguments) { lower_gray(builder); }},
      {"to-srgb",
       "Applies the colour profile, so that it looks right without one",
       "to-srgb",
       {},
       [](GraphBuilder& builder, FilterArguments) { builder.add_conversion_to_srgb(); }},
      {"linear",
       "From sRGB to linear light, in floats",
       "linear resize:50% srgb",
       {},
       [](GraphBuilder& builder, FilterArguments) { lower_linear_light(builder); }},
      {"srgb",
       "Undoes linear; for colour profiles, see to-srgb",
       "linear gaussian:3 srgb",
       {},
       [](GraphBuilder& builder, FilterArguments) { lower_srgb(builder); }},
  };
}

FilterGroup thresholds() {
  constexpr double kLargestFloat = 3e38;
  return {
      {"sauvola",
       "At a level that follows the lighting; for pages",
       "gray sauvola:31",
       {{"size", "The window's side, in pixels; it should span a few letters", Kind::flat_size, 25, 1,
         limits::kWindowSide},
        {"k", "More gives thinner strokes and fewer specks", Kind::number, 0.2, -10, 10}},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_sauvola(builder, rectangle_from(given[0]), given[1].value);
       }},
      {"otsu",
       "At the level that best parts the histogram",
       "gray otsu",
       {},
       [](GraphBuilder& builder, FilterArguments) { lower_otsu(builder); }},
      {"threshold",
       "At a level of your choice",
       "gray threshold:0.4",
       {{"level", "What is above it becomes white; a fraction of white, so 102 of 255 is 0.4", Kind::number,
         0.5, -kLargestFloat, kLargestFloat}},
       [](GraphBuilder& builder, FilterArguments given) { lower_threshold(builder, given[0].value); }},
  };
}

FilterGroup sizes_and_types() {
  return {
      {"resize",
       "Fits a box, and keeps the proportions",
       "resize:1600x1600:shrink",
       {{"size", "The box, or one side of it, or a percentage", Kind::box, 0, 1, limits::kImageSide},
        one_of("kernel",
               "The first is the default, and the sharpest; label masks need nearest, and --indexed if they "
               "have a palette",
               {"lanczos", "cubic", "linear", "box", "nearest"}),
        one_of("aspect", "Stretches the picture to just that size", {"exact"}),
        one_of("direction", "Never enlarges", {"shrink"}),
        one_of("decoding", "As the first filter, lets a JPEG's decoder do most of the shrinking", {"fast"})},
       resize},
      {"crop",
       "Keeps a rectangle",
       "crop:200x100+30+40",
       {{"rectangle", "Its size, and then its top left corner", Kind::rectangle, 0, 1, limits::kImageSide}},
       crop},
      {"copy", "No change; for converting between formats", "copy", {}, unchanged},
      {"u8",
       "To 8-bit samples, white to white; --type u8 keeps the values instead",
       "stretch u8",
       {},
       conversion<SampleType::u8>},
      {"u16", "To 16-bit samples, likewise", "u16", {}, conversion<SampleType::u16>},
      {"f32",
       "To floats from 0 to 1, which later filters neither round nor clip",
       "f32 gaussian:1 sobel u8",
       {},
       conversion<SampleType::f32>},
  };
}

FilterGroup stacks_and_maps() {
  return {
      {"project",
       "One image from the slices of a stack",
       "project:max",
       {one_of("kind", "How the slices are joined; the first is the default",
               {std::begin(Project::kNames), std::end(Project::kNames)})},
       [](GraphBuilder& builder, FilterArguments given) {
         builder.add_projection(static_cast<Project::Kind>(std::max(whole(given[0]) - 1, 0)));
       }},
      {"hillshade",
       "Shaded relief of an elevation model, in u8",
       "hillshade:altitude=30:z=2",
       {{"azimuth", "The sun's direction, in degrees clockwise from north", Kind::number, 315, -360, 360},
        {"altitude", "Its height above the horizon, in degrees", Kind::number, 45, 0, 90},
        {"z", "Multiplies the heights; for metres on a map in degrees, 0.000009", Kind::number, 1, -1e9,
         1e9}},
       [](GraphBuilder& builder, FilterArguments given) {
         lower_hillshade(builder, given[0].value, given[1].value, given[2].value);
       }},
  };
}

FilterGroup make_catalogue() {
  const std::pair<std::string_view, FilterGroup (*)()> groups[] = {
      {"Blur and sharpen", blurs_and_sharpeners}, {"Remove noise", denoisers},
      {"Edges and texture", edge_finders},        {"Backgrounds and shapes", shapes_and_backgrounds},
      {"Tone and colour", tones_and_colors},      {"Black and white", thresholds},
      {"Size and type", sizes_and_types},         {"Stacks and maps", stacks_and_maps}};
  FilterGroup all;
  for (const auto& [purpose, make_group] : groups) {
    for (CatalogueEntry& entry : make_group()) all.emplace_back(std::move(entry)).purpose = purpose;
  }
  return all;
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

const CatalogueEntry* filter_named(std::string_view name) {
  const auto entry = std::ranges::find(filter_catalogue(), name, &CatalogueEntry::name);
  return entry == filter_catalogue().end() ? nullptr : &*entry;
}

const CatalogueEntry& find_filter(std::string_view name) {
  if (const CatalogueEntry* entry = filter_named(name)) return *entry;
  const std::span<const CatalogueEntry> all = filter_catalogue();
  if (name.find(',') != std::string_view::npos)
    throw UsageError(quote(name) + " is not one filter", Hint::separate_filters);
  throw UsageError(fmt::format("there is no filter {}{}", quote(name), did_you_mean(name, names_in(all))),
                   Hint::list_filters);
}

}  // namespace imgfilt

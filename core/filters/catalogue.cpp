#include "core/filters/catalogue.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/filters/expression/expression.h"

namespace imgfilt {
namespace {

using enum Fidelity;
using Kind = Parameter::Kind;
using FilterGroup = std::vector<CatalogueEntry>;

// The effects that many filters share.
constexpr Effect kPicks{picked, kLevel, kHomogeneous};
constexpr Effect kAverages{bounded, kLevel, kHomogeneous | kSymmetric};
constexpr Effect kGradient{computed, kDifference, kHomogeneous | kObeysRange};
constexpr Effect kDerives{computed, kDifference, kHomogeneous | kObeysRange | kSigned};
constexpr Effect kSubtractsRanks{computed, kDifference, kHomogeneous | kKeepsBilevel};
constexpr Effect kRetones{computed, kNoUnit, kUsesWhite};
constexpr Effect kBinarizes{computed, kNoUnit, kUsesWhite | kKeepsBilevel | kMakesMask};
constexpr Effect kMakesIntegers{computed, kLevel, kSetsWhite | kClipsFloats | kKeepsBilevel};

// The user counts in pixels, and a sample of a video's chroma may span several.

Sigmas in_samples(Sigmas sigmas, std::array<int, 2> subsampling) {
  return {sigmas[0] / subsampling[0], sigmas[1] / subsampling[1], sigmas[2]};
}

/// Takes the nearest odd number of samples. But a window keeps the next sample on each side, or a median
/// would leave the colour of each speck.
Sides in_samples(Sides sides, std::array<int, 2> subsampling) {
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
ParameterOf<Tone> tone(std::string_view name, std::string_view meaning, double fallback, double least = 0,
                       double greatest = 1e9) {
  return {{name, meaning, least > 0 ? Kind::positive : Kind::number, fallback, least, greatest, {}, true}};
}

template <class Type = Sigmas>
ParameterOf<Type> sigma(std::string_view meaning, Kind kind = Kind::sigmas, double fallback = 1,
                        std::string_view name = "sigma") {
  return number<Type>(name, meaning, fallback, 0, limits::kSigma, kind);
}

ParameterOf<Sides> size_up_to(double greatest) {
  return number<Sides>("size", "The window's side, in pixels", 3, 1, greatest, Kind::size);
}

ParameterOf<Sides> flat_size(std::string_view meaning, double fallback) {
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

ParameterOf<std::optional<Anchor>> anchor(std::string_view meaning) {
  return word<std::optional<Anchor>>("at", meaning, {std::begin(kAnchorNames), std::end(kAnchorNames)});
}

ParameterOf<bool> from_image() {
  return word<bool>("levels", "Takes black and white from the image on u8 too, as it does on other types",
                    {"auto"});
}

ParameterOf<Footprint> window_shape() {
  return {{.name = "shape",
           .meaning = "The window's shape",
           .kind = Kind::shape,
           .words = {std::begin(kWindowShapeNames), std::end(kWindowShapeNames)}}};
}

Window3d window_of(Sides sides, const Footprint& footprint) {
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
CatalogueEntry window_row(std::string_view name, std::string_view summary, std::string_view example,
                          Effect effect, LowerWindow lower, int largest = limits::kWindowSide) {
  const auto in_window = [lower](GraphBuilder& builder, Sides sides, const Footprint& footprint) {
    lower(builder, window_of(sides, footprint));
  };
  return row(name, summary, example, effect, in_window, size_up_to(largest), window_shape());
}

void unchanged(GraphBuilder& /*builder*/, const Window3d& /*window*/) {}

template <bool kDilates>
void extremum(GraphBuilder& builder, const Window3d& window) {
  lower_extremum(builder, window, kDilates);
}

template <bool kCloses>
void open_or_close(GraphBuilder& builder, const Window3d& window) {
  lower_extremum(builder, window, kCloses);
  lower_extremum(builder, window.mirrored(), !kCloses);
}

template <LowerWindow kFirst, LowerWindow kSecond>
void difference(GraphBuilder& builder, const Window3d& window) {
  kSecond(builder, window);
  const Value second = builder.result();
  builder.resume_from(builder.source());
  kFirst(builder, window);
  add_expression(builder, "v - second", builder.type(), {{"second", second}});
}

auto gradient(Gradient weights) {
  return
      [weights](GraphBuilder& builder, std::optional<Axis> axis) { lower_gradient(builder, weights, axis); };
}

auto kernel_3x3(const std::vector<double>& weights) {
  return [kernel = Kernel::centred(3, 3, weights)](GraphBuilder& builder) { lower_kernel(builder, kernel); };
}

auto conversion(SampleType type) {
  return [type](GraphBuilder& builder) { lower_type(builder, type); };
}

FilterGroup blurs_and_sharpeners() {
  CatalogueEntry unsharp = row(
      "unsharp", "Sharpens, by an unsharp mask", "unsharp:sigma=1.5:amount=0.8",
      {computed, kLevel, kSymmetric}, lower_unsharp, sigma("The size of the detail to sharpen, in pixels"),
      number("amount", "How much of that detail to add", 1, -100, 100),
      number<Tone>("threshold",
                   "Weaker detail, such as noise, is left alone; a fraction of white, or in levels", 0, 0,
                   1e9));
  // Two numbers are ImageMagick's radius and sigma far more often than a sigma for each axis.
  unsharp.bind = [bind = unsharp.bind](std::span<const Argument> arguments) {
    Sigmas sigmas{};
    arguments[0].read(sigmas);
    if (sigmas[0] != sigmas[1] && sigmas[2] == 0)
      throw UsageError("give one number for sigma; ImageMagick's 0x2 is unsharp:2");
    return bind(arguments);
  };
  CatalogueEntry sharpen = row("sharpen", "Sharpens the finest detail (0 -1 0; -1 5 -1; 0 -1 0)", "sharpen",
                               {computed, kLevel, kHomogeneous | kSymmetric | kObeysRange}, lower_sharpen);
  sharpen.advice = ", or use unsharp, which has a sigma and an amount";
  return {
      row("gaussian", "Blurs smoothly", "gaussian:2", kAverages, lower_gaussian,
          sigma("The blur's width, in pixels")),
      window_row("box", "Blurs, by the mean of a window", "box:9:disk", kAverages, lower_box),
      row("pixelate", "Hides detail, by the mean of each block", "pixelate:12:region=60x60+20+20",
          {bounded, kLevel, kHomogeneous | kReadsPlace}, lower_pixelate,
          number<int>("size", "A block's side, in pixels", 16, 1, limits::kWindowSide, Kind::whole)),
      unsharp,
      sharpen,
      row("deconvolve", "Undoes a known blur (Richardson-Lucy)", "deconvolve:1.5:20",
          {computed, kLevel, kHomogeneous}, lower_deconvolve,
          sigma<Spread>("The width of a Gaussian blur, in pixels, or the kernel file of any blur",
                        Kind::spread),
          number<int>("iterations", "More give more detail, and more noise", 10, 1, limits::kIterations,
                      Kind::whole)),
  };
}

FilterGroup denoisers() {
  const auto smoothed = tone(
      "tone",
      "Smaller differences are smoothed; two or three times the noise, as a fraction of white or in levels",
      0.1, 1e-9);
  const auto median = [](GraphBuilder& builder, const Window3d& window) {
    lower_percentile(builder, window, 50);
  };
  const auto outliers = [](GraphBuilder& builder, Sides sides, Tone threshold, const Footprint& footprint) {
    lower_outliers(builder, window_of(sides, footprint), threshold);
  };
  return {
      row("nlmeans", "Removes grain, and keeps texture (non-local means)", "nlmeans:0.05", {bounded, kLevel},
          lower_nlmeans,
          tone("strength", "About the noise's deviation; a fraction of white, or in levels", 0.04, 1e-9),
          number<int>("patch", "The side of the patches that are compared, in pixels", 7, 1,
                      limits::kPatchSide, Kind::odd),
          number<int>("search", "The side of the square in which they are sought", 21, 3, limits::kSearchSide,
                      Kind::odd)),
      row("bilateral", "Removes grain, and keeps edges; faster than nlmeans", "bilateral:2:0.15",
          {bounded, kLevel}, lower_bilateral,
          number("sigma", "How far it smooths, in pixels", 2, 0, limits::kBilateralSigma, Kind::positive),
          smoothed),
      row("guided", "Smooths, and keeps edges; as fast at any size", "guided:9:0.05", {computed, kLevel},
          lower_guided, flat_size("The window's side, in pixels", 9), smoothed),
      window_row("median", "Removes specks, by the median of a window", "median:5",
                 {picked, kLevel, kHomogeneous | kSymmetric}, median, limits::kMedianSide),
      row("outliers", "Removes hot pixels and dust, and leaves the rest alone", "outliers:3:0.2",
          {picked, kLevel}, outliers, size_up_to(limits::kMedianSide),
          tone("threshold",
               "A sample so far from the median becomes the median; a fraction of white, or in levels", 0.1),
          window_shape()),
  };
}

FilterGroup edge_finders() {
  const auto axis = word<std::optional<Axis>>(
      "axis", "Only this direction, with its sign; add --range abs or shift", {"x", "y"}, kSigned);
  CatalogueEntry emboss = row("emboss", "A relief (0 1 0; 1 0 -1; 0 -1 0)", "emboss:range=shift", kDerives,
                              kernel_3x3({0, 1, 0, 1, 0, -1, 0, -1, 0}));
  emboss.default_border = Border::zero;
  return {
      row("sobel", "Edge strength (1 2 1)", "sobel", kGradient, gradient({1, 2}), axis),
      row("scharr", "Edge strength (3 10 3), the most even in direction", "scharr:x:range=shift", kGradient,
          gradient({3, 10}), axis),
      row("prewitt", "Edge strength (1 1 1)", "prewitt:y:range=abs", kGradient, gradient({1, 1}), axis),
      row("canny", "Thin, connected edges, in black and white", "canny:2:0.05:0.15", kBinarizes, lower_canny,
          sigma<double>("The blur that comes first, in pixels; 0 for none", Kind::number),
          tone("low", "An edge goes on while it is this strong; a fraction of white, or in levels", 0.1),
          tone("high", "An edge starts where it is this strong", 0.3)),
      row("laplacian", "The second derivative (0 1 0; 1 -4 1; 0 1 0)", "laplacian:range=shift", kDerives,
          kernel_3x3({0, 1, 0, 1, -4, 1, 0, 1, 0})),
      row("log", "Finds blobs (Laplacian of Gaussian); bright ones are negative", "log:3:range=fit", kDerives,
          lower_laplacian_of_gaussian, sigma("About 0.7 of the blobs' radius, in pixels")),
      row("dog", "Picks out one scale of detail (difference of Gaussians)", "dog:1:4:range=shift", kDerives,
          lower_difference_of_gaussians,
          sigma("Finer detail is removed; in pixels", Kind::scales, 1, "sigma1"),
          sigma("Coarser detail is removed", Kind::scales, 2, "sigma2")),
      window_row("stddev", "Shows texture, by a window's standard deviation", "stddev:5",
                 {computed, kDifference, kHomogeneous}, lower_deviation),
      emboss,
  };
}

FilterGroup shapes_and_backgrounds() {
  const auto percentile = [](GraphBuilder& builder, double percent, Sides sides, const Footprint& footprint) {
    lower_percentile(builder, window_of(sides, footprint), percent);
  };
  return {
      row("flatten", "Evens out the lighting", "flatten:50", {computed, kLevel, kHomogeneous | kTakesRatios},
          lower_flatten,
          sigma<double>("Well above the size of what is to stay, in pixels", Kind::positive, 30)),
      window_row("tophat", "Removes the background of bright things smaller than the window",
                 "tophat:51:disk", kSubtractsRanks, difference<unchanged, open_or_close<false>>),
      window_row("blackhat", "The same for dark things, which become bright", "blackhat:51:disk",
                 kSubtractsRanks, difference<open_or_close<true>, unchanged>),
      window_row("erode", "Shrinks what is bright, by the minimum of a window", "erode:5:disk", kPicks,
                 extremum<false>),
      window_row("dilate", "Grows what is bright, by the maximum of a window", "dilate:5:disk", kPicks,
                 extremum<true>),
      window_row("open", "Removes bright specks (erode, then dilate)", "open:7:disk", kPicks,
                 open_or_close<false>),
      window_row("close", "Removes dark specks (dilate, then erode)", "close:7:disk", kPicks,
                 open_or_close<true>),
      window_row("morph-gradient", "Outlines shapes (dilate less erode)", "morph-gradient:3", kSubtractsRanks,
                 difference<extremum<true>, extremum<false>>),
      row("percentile", "Any rank of a window, from its minimum to its maximum", "percentile:20:7", kPicks,
          percentile, number("percent", "How much of the window lies below the result", 50, 0, 100),
          size_up_to(limits::kMedianSide), window_shape()),
  };
}

FilterGroup tones_and_colors() {
  const auto scope =
      word<std::optional<PendingStatistic::Scope>>("scope",
                                                   "One scale for all inputs, for all slices, or for each "
                                                   "slice. By default a volume with a Z axis has one",
                                                   {"batch", "stack", "slice"}, kMeasuresOthers);
  return {
      row("stretch", "Raises contrast, by taking two percentiles to black and white", "stretch:1:99",
          kRetones, lower_stretch, number("low", "The percentile that becomes black", 0.5, 0, 100),
          number("high", "The percentile that becomes white", 99.5, 0, 100), scope),
      row("normalize", "Brightens until the largest sample is white", "normalize", kRetones, lower_normalize,
          scope),
      row("levels", "Takes two levels of your choice to black and white", "levels:0.1:0.9", kRetones,
          lower_levels,
          required(
              number<Tone>("low", "What becomes black; a fraction of white, or in levels", 0, -3e38, 3e38)),
          required(number<Tone>("high", "What becomes white", 1, -3e38, 3e38))),
      row("clahe", "Raises local contrast", "clahe:8:3", kRetones, lower_clahe,
          number<int>("tiles", "How many regions there are along each side", 8, 1, limits::kTilesPerSide,
                      Kind::whole),
          number("limit", "More gives more contrast, and more noise; 0 is no limit", 2, 0, 65536),
          from_image()),
      row("gamma", "Brightens or darkens the mid-tones", "gamma:1.5", kRetones, lower_gamma,
          number("gamma", "Above 1 brightens, and below 1 darkens", 2.2, 0.01, 100, Kind::positive)),
      row("invert", "The negative", "invert", {computed, kNoUnit, kUsesWhite | kKeepsBilevel}, lower_invert),
      row("gray", "Colour to grey (Rec. 601 luma)", "gray",
          {computed, kLevel, kMixesChannels | kKeepsBilevel}, lower_gray),
      row("to-srgb", "Applies the colour profile, so that it looks right without one", "to-srgb",
          {computed, kNoUnit, kUsesWhite | kReshapes}, lower_to_srgb),
      row("rgb", "Three sRGB channels from any picture, laid on the background", "rgb u8",
          {computed, kNoUnit, kUsesWhite | kReshapes | kFlattensAlpha}, lower_rgb),
      row("linear", "To linear light, in floats", "linear resize:50% srgb",
          {computed, kNoUnit, kUsesWhite | kSetsWhite}, lower_linear_light),
      row("srgb", "Undoes linear; for colour profiles, see to-srgb", "linear gaussian:3 srgb", kRetones,
          lower_srgb),
  };
}

FilterGroup thresholds() {
  constexpr double kLargestFloat = 3e38;
  return {
      row("sauvola", "At a level that follows the lighting; for pages", "gray sauvola:31", kBinarizes,
          lower_sauvola, flat_size("The window's side, in pixels; it should span a few letters", 25),
          number("k", "More gives thinner strokes and fewer specks", 0.2, -10, 10), from_image()),
      row("otsu", "At the level that best parts the histogram", "gray otsu", kBinarizes, lower_otsu,
          word<bool>("scope", "One level for each slice. By default a volume with a Z axis has one for all",
                     {"slice"})),
      row("threshold", "At a level of your choice", "gray threshold:0.4", kBinarizes, lower_threshold,
          tone("level", "What is above it becomes white; a fraction of white, or in levels", 0.5,
               -kLargestFloat, kLargestFloat)),
  };
}

CatalogueEntry resize_row() {
  const auto resize = [](GraphBuilder& builder, ResizeBox box, ResizeKernel kernel, std::optional<Fit> fit,
                         bool only_shrinks, bool /*is_fast*/, std::optional<Anchor> at) {
    lower_resize(builder, box, kernel, fit, only_shrinks, at);
  };
  CatalogueEntry entry = row(
      "resize", "Fits a box, and keeps the proportions", "resize:1600x1600:shrink",
      {computed, kLevel, kSymmetric | kReshapes | kTakesTurnLater}, resize,
      required(number<ResizeBox>("size", "The box, or one side of it, or a percentage", 0, 1,
                                 limits::kImageSide, Kind::box)),
      word<ResizeKernel>(
          "kernel", "The first is the default, and the sharpest. Class numbers need nearest, or --indexed",
          {"lanczos", "cubic", "linear", "box", "nearest"}),
      word<std::optional<Fit>>("aspect",
                               "Gives just that size: by stretching, by cropping, or by adding background",
                               {"exact", "cover", "pad"}),
      word<bool>("direction", "Never enlarges", {"shrink"}),
      word<bool>("decoding", "As the first filter, lets a JPEG's decoder do most of the shrinking", {"fast"},
                 kLetsDecoderShrink),
      anchor("What cover keeps, or where pad puts the picture; the first is the default"));
  entry.refine = [](std::span<const Argument> arguments, Filter& filter) {
    const auto box = value_of<ResizeBox>(arguments[0]);
    const Fit fit = value_of<std::optional<Fit>>(arguments[2]).value_or(Fit::exact);
    if (fit == Fit::exact && arguments[5].text) throw UsageError("at goes with cover or pad");
    if (fit != Fit::exact && box.width * std::int64_t{box.height} == 0)
      throw UsageError("cover and pad need both sides, as in 800x600");
    // New area has a colour, so it matters which level stands for what.
    if (fit == Fit::pad || (fit == Fit::cover && arguments[3].text)) filter.effect.traits &= ~kSymmetric;
  };
  return entry;
}

FilterGroup sizes() {
  CatalogueEntry crop = row("crop", "Keeps a rectangle", "crop:200x100+30+40",
                            {moved, kLevel, kSymmetric | kReshapes}, lower_crop,
                            required(number<Region>("rectangle", "Its size, and then its top left corner", 0,
                                                    1, limits::kImageSide, Kind::rectangle)),
                            anchor("Where it lies, instead of a corner"));
  crop.refine = [](std::span<const Argument> arguments, Filter& /*filter*/) {
    if (arguments[1].text && arguments[0].text.value().find('+') != std::string_view::npos)
      throw UsageError("give either a corner or at");
  };
  return {
      resize_row(),
      crop,
      row("pad", "Adds a margin of the background", "pad:20", {picked, kLevel, kReshapes}, lower_pad,
          required(number<Canvas>("size", "The margin on every side, or the whole new size", 0, 0,
                                  limits::kImageSide, Kind::canvas)),
          anchor("Where the picture goes; the first is the default")),
      row("trim", "Removes a plain margin", "trim", {moved, kLevel, kReshapes | kFindsLayout}, lower_trim,
          tone("tone",
               "How far the margin may be from one colour; a fraction of white, or in levels. By default, as "
               "far as its edge is",
               NAN)),
  };
}

CatalogueEntry overlay_row() {
  const auto length = [](std::string_view name, std::string_view meaning, double percent, double least) {
    return number<Length>(name, meaning, percent, least, limits::kImageSide, Kind::length);
  };
  CatalogueEntry entry{
      "overlay",
      "Lays a watermark on the picture",
      "overlay:logo.png:width=25%:opacity=0.7",
      {computed, kLevel, kRegional | kReadsPlace | kReadsSideImage},
      {required(number<NamedImage>("file", "The watermark; its alpha is respected", 0, 0, 0, Kind::image)),
       anchor("Where it goes; the default is southeast"),
       length("width", "Its width, as a share of the picture's or in pixels", 20, 1),
       number("opacity", "Less lets more of the picture through", 1, 0, 1),
       length("margin", "Its distance from the edges, likewise", 2, 0)}};
  // Both functions need the file, which must be opened only once.
  entry.bind = [](std::span<const Argument> /*arguments*/) { return nullptr; };
  entry.refine = [](std::span<const Argument> arguments, Filter& filter) {
    const Watermark mark{value_of<NamedImage>(arguments[0]), value_of<std::optional<Anchor>>(arguments[1]),
                         value_of<Length>(arguments[2]), value_of<double>(arguments[3]),
                         value_of<Length>(arguments[4])};
    filter.lower = [mark](GraphBuilder& builder) { lower_overlay(builder, mark); };
    filter.confine = [mark](GraphBuilder& builder, Value before) {
      keep_outside(builder, before, {region_of(builder, mark)});
    };
  };
  return entry;
}

FilterGroup turns_and_overlay() {
  constexpr Effect kWarps{computed, kLevel, kReshapes};
  constexpr Effect kTurns{moved, kLevel, kSymmetric | kReshapes};
  const auto kernel = word<WarpKernel>("kernel", "The first is the default. Class numbers need --indexed",
                                       {"cubic", "linear", "lanczos", "nearest"});
  CatalogueEntry rotate =
      row("rotate", "Turns clockwise, about the centre", "rotate:-3.5:inside", kWarps, lower_rotate,
          required(number("degrees", "Multiples of 90 move the samples exactly", 0, -360, 360)),
          word<TurnedSize>(
              "size", "Holds the whole picture (the default), keeps the size, or crops away all new area",
              {"all", "same", "inside"}),
          kernel);
  rotate.refine = [kTurns](std::span<const Argument> arguments, Filter& filter) {
    const double period = value_of<TurnedSize>(arguments[1]) == TurnedSize::all ? 90 : 180;
    if (std::fmod(value_of<double>(arguments[0]), period) == 0) filter.effect = kTurns;
  };
  return {
      rotate,
      row("mirror", "Swaps left and right, or top and bottom", "mirror", kTurns, lower_mirror,
          word<Axis>("axis", "x, the default, swaps left and right", {"x", "y"})),
      row("deskew", "Levels the lines of a page", "deskew gray sauvola",
          {computed, kLevel, kReshapes | kFindsLayout}, lower_deskew,
          number("limit", "A page that is skewed by more degrees is left alone", 15, 0, 45, Kind::positive),
          kernel),
      row("warp", "Makes a rectangle of four corners, in perspective", "warp:30,20,230,40,220,150,10,140",
          kWarps, lower_warp,
          required(number<Corners>("corners", "x and y of each, in pixels, clockwise from the top left", 0, 0,
                                   limits::kImageSide, Kind::corners)),
          number<ResizeBox>("size", "The result's size; by default, that of the longer sides", 0, 1,
                            limits::kImageSide, Kind::box),
          kernel),
      overlay_row(),
  };
}

FilterGroup types() {
  return {
      row("copy", "No change; for converting between formats", "copy",
          {identical, kLevel, kHomogeneous | kSymmetric}, [](GraphBuilder& /*builder*/) {}),
      row("u8", "To 8-bit samples, white to white; --type u8 keeps the values instead", "stretch u8",
          kMakesIntegers, conversion(SampleType::u8)),
      row("u16", "To 16-bit samples, likewise", "u16", kMakesIntegers, conversion(SampleType::u16)),
      row("f32", "To floats from 0 to 1, which later filters neither round nor clip",
          "f32 gaussian:1 sobel u8", {computed, kLevel, kSetsWhite | kKeepsBilevel},
          conversion(SampleType::f32)),
      row("unscale", "Applies the file's scale and offset, in floats", "unscale", {computed, kLevel},
          lower_unscale),
  };
}

FilterGroup stacks_and_maps() {
  const auto z = number<HeightFactor>(
      "z", "Takes the heights to the map's unit; leave it out for metres on a map in degrees", 1, -1e9, 1e9);
  return {
      row("project", "One image from the slices of a stack", "project:max",
          {bounded, kLevel, kReshapes | kJoinsSlices}, lower_projection,
          word<Project::Kind>("kind", "How the slices are joined; the first is the default",
                              {std::begin(Project::kNames), std::end(Project::kNames)})),
      row("hillshade", "Shaded relief of an elevation model, in u8", "hillshade:altitude=30:z=2",
          {computed, kNoUnit}, lower_hillshade,
          number("azimuth", "The sun's direction, in degrees clockwise from north", 315, -360, 360),
          number("altitude", "Its height above the horizon, in degrees", 45, 0, 90), z),
      row("slope", "The steepness of an elevation model, in degrees", "slope", {computed, kNoUnit},
          lower_slope, z),
      row("aspect", "The way that the ground faces, in degrees clockwise from north", "aspect",
          {computed, kNoUnit}, lower_aspect, z),
  };
}

FilterGroup make_catalogue() {
  const std::pair<std::string_view, FilterGroup (*)()> groups[] = {
      {"Blur and sharpen", blurs_and_sharpeners},
      {"Remove noise", denoisers},
      {"Edges and texture", edge_finders},
      {"Backgrounds and shapes", shapes_and_backgrounds},
      {"Tone and colour", tones_and_colors},
      {"Black and white", thresholds},
      {"Size", sizes},
      {"Turn and overlay", turns_and_overlay},
      {"Type", types},
      {"Stacks and maps", stacks_and_maps}};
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
    const std::string usual = parameter.usual();
    const bool has_key = parameter.kind != Kind::word || parameter.form() == "PLACE";
    text += parameter.is_required ? fmt::format(":{}", parameter.form())
                                  : fmt::format("[:{}{}{}]", has_key ? parameter.name : "",
                                                has_key ? "=" : "", usual.empty() ? parameter.form() : usual);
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

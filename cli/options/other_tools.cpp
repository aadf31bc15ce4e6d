#include "cli/options/other_tools.h"

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

constexpr Translation kTranslations[] = {
    {"blur gaussianblur gaussblur gaussianfilter smooth soften", "-f gaussian:2",
     "the number is sigma, in pixels"},
    {"mean average boxblur boxfilter meanfilter uniformfilter", "-f box:5"},
    {"unsharpmask usm adaptivesharpen", "-f unsharp:sigma=2:amount=0.8"},
    {"deblur deconvolution richardsonlucy", "-f deconvolve:1.5:20"},
    {"denoise noise noisereduction nlm nonlocalmeans denoisenlmeans fastnlmeansdenoising", "-f nlmeans",
     "-f bilateral is faster, and -f median removes specks"},
    {"bilateralblur bilateralfilter denoisebilateral surfaceblur selectiveblur kuwahara", "-f bilateral"},
    {"despeckle medianblur medianfilter", "-f median:3"},
    {"removeoutliers hotpixels dust", "-f outliers"},
    {"statistic rank rankfilter percentilefilter", "-f percentile:25:5",
     "or median, erode, dilate, box or stddev"},
    {"edge edges findedges edgedetect gradient", "-f sobel", "-f canny gives thin lines"},
    {"laplace", "-f laplacian --range shift"},
    {"gaussianlaplace", "-f log:2 --range shift"},
    {"differenceofgaussians bandpass", "-f dog:1:4 --range shift"},
    {"highpass", "-f dog:0:5 --range shift"},
    {"variance std standarddeviation", "-f stddev:5"},
    {"rollingball subtractbackground whitetophat", "-f tophat:101:disk",
     "the size is twice the radius, plus 1; on a bright background use blackhat"},
    {"blacktophat bottomhat", "-f blackhat:51:disk"},
    {"flatfield shading illumination vignette", "-f flatten:50"},
    {"erosion min minimum minimumfilter", "-f erode:5:disk"},
    {"dilation max maximum maximumfilter", "-f dilate:5:disk"},
    {"opening morphology morphologyex", "-f open:5:disk",
     "or close, erode, dilate, tophat, blackhat or morph-gradient"},
    {"closing", "-f close:5:disk"},
    {"thresholdlocal localthreshold adaptivethreshold lat thresholdsauvola niblack binarize binarise bilevel "
     "monochrome",
     "-f gray -f sauvola", "--type bit stores one bit a pixel"},
    {"thresholdotsu autothreshold", "-f gray -f otsu"},
    {"normalize normalise autolevel autocontrast contrast contraststretch linearstretch enhancecontrast "
     "rescaleintensity",
     "-f stretch", "-f normalize moves only white"},
    {"equalize equalise equalizehist equalizeadapthist histlocal createclahe", "-f clahe",
     "clahe:1:0 equalises the whole image"},
    {"brightness brighten darken exposure adjustgamma", "-f gamma:1.5", "-e 'v * 1.2' scales every sample"},
    {"level", "-f levels:0.1:0.9", "the levels that become black and white"},
    {"negate negative", "-f invert"},
    {"grey grayscale greyscale rgb2gray desaturate", "-f gray"},
    {"colorspace colourspace profile icc icctransform", "-f to-srgb", "or -f gray, or -f linear"},
    {"thumbnail scale rescale resample sample shrink downscale upscale zoom outsize", "-f resize:800x600",
     "or resize:50%"},
    {"extract extractarea srcwin", "-f crop:200x100+30+40"},
    {"depth", "-f u8", "or u16 or f32; --type stores the values unscaled"},
    {"convolve conv correlate filter2d", "-k '1 2 1; 2 4 2; 1 2 1 / 16'"},
    {"fx evaluate math calc gdalcalc", "-e 'v * 2'"},
    {"ndvi", "-f f32 -e '(c3 - c0) / (c3 + c0)'", "c3 is the infrared band and c0 the red one, from 0"},
    {"gaussian3d gaussianblur3d", "-f gaussian:2x2x1", "the third sigma counts slices"},
    {"stripgps removegps", "-f copy --strip-location"},
    {"zproject maxprojection mip", "-f project:max"},
    {"mediancombine masterdark", "--stack -f project:median"},
    {"gdaldem shade relief shadedrelief", "-f hillshade"},
    {"convert mogrify translate", "-f copy", "the output's extension or --format chooses the format"},
    {"autoorient", "", "the orientation in a file is always applied"},
    {"rotation turn rot rot90 angle", "-f rotate:90", "clockwise, by any angle"},
    {"flip", "-f mirror:y", "that swaps top and bottom, and -f mirror swaps left and right"},
    {"flop hflip fliplr fliphorizontal", "-f mirror"},
    {"vflip flipud flipvertical", "-f mirror:y"},
    {"transpose", "-f rotate:90 -f mirror"},
    {"straighten unskew", "-f deskew", "or give the angle, as in -f rotate:-2.5:inside"},
    {"distort perspective warpperspective warpaffine affine keystone", "-f warp:30,20,230,40,220,150,10,140",
     "the four corners, clockwise from the top left"},
    {"reproject gdalwarp", "", "imgfilt does not reproject maps; GDAL's gdalwarp does"},
    {"gravity anchor position", "-f crop:200x100:at=north",
     "at= also places resize:WxH:cover, pad and overlay"},
    {"extent canvas letterbox embed", "-f resize:800x600:pad", "-f pad:800x600 only adds the background"},
    {"cover centercrop centrecrop", "-f resize:800x600:cover"},
    {"margin padding frame", "-f pad:20", "--background gives its colour"},
    {"autocrop findtrim fuzz", "-f trim", "trim:0.1 allows for a noisy margin"},
    {"watermark composite logo", "-f overlay:logo.png"},
    {"mosaic pixelize pixellate censor redact", "-f pixelate:16:region=200x100+30+40"},
    {"region roi mask", "-f gaussian:8:region=200x100+30+40", "or region=@mask.png"},
    {"fill bg bgcolor bordercolor", "-f pad:20 --background black"},
    {"dpi ppi density resolution units", "",
     "no option sets the resolution; the input's is kept, and follows a resize"},
};

bool is_valid_filter(const std::string& text) try {
  parse_filter(text);
  return true;
} catch (const UsageError&) {
  return false;
}

}  // namespace

std::span<const Translation> translations() { return kTranslations; }

std::optional<std::string> advice_for(std::string_view word, std::string_view next) {
  std::string bare = lower_case(word);
  std::erase_if(bare, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  for (const auto& [words, options, remark] : kTranslations) {
    if (fmt::format(" {} ", words).find(fmt::format(" {} ", bare)) == std::string::npos) continue;
    if (options.empty()) return std::string(remark);
    return fmt::format(fmt::runtime(remark.empty() ? "write {}" : "write {} ({})"), options, remark);
  }
  const CatalogueEntry* filter = filter_named(word);
  if (filter == nullptr) return std::nullopt;
  const std::string with_value = fmt::format("{}:{}", word, next);
  return "write " + (is_valid_filter(with_value) ? "-f " + with_value : example_of(*filter));
}

std::string example_of(const CatalogueEntry& entry) {
  std::string options = "-f ";
  for (const char letter : entry.example) options += letter == ' ' ? " -f " : std::string(1, letter);
  return options;
}

void check_filter_name(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  if (filter_named(name) != nullptr) return;
  if (const std::optional<std::string> advice = advice_for(name))
    throw UsageError("there is no filter {}; {}", quote(name), *advice);
  find_filter(name);
}

}  // namespace imgfilt

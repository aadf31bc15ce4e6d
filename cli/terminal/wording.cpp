#include "cli/terminal/wording.h"

#include "core/io/input_file.h"

namespace imgfilt {
namespace {

std::string_view pattern_for(Hint hint) {
  switch (hint) {
    case Hint::none: break;
    case Hint::raise_memory_limit: return "{}; raise --memory";
    case Hint::raise_pixel_limit: return "{}; raise --max-pixels";
    case Hint::pick_page: return "{}; pick one with --page N";
    case Hint::pick_page_or_write_tiff: return "{}; pick it with --page N, or write TIFF";
    case Hint::write_tiff: return "{}; write TIFF";
    case Hint::name_axes: return "{}; name its axes with --axes, such as ZYX, CYX, YXC or ZCYX";
    case Hint::name_slice_axis: return "{}; if one of its axes is slices, name that Z with --axes, as in ZYX";
    case Hint::name_volume_or_slices:
      return "{}; give --axes ZYX for a volume, or --axes TYX to take each page alone";
    case Hint::use_ranks: return "{}, which shards cannot tell one another; use --mpi --shared-fs";
    case Hint::stack_inputs: return "{}; --stack takes the inputs as the slices of one volume";
    case Hint::caused_by_naming_axes: return "--axes {}";
    case Hint::caused_by_stacking: return "--stack {}";
    case Hint::choose_format: return "{}, as the extension or with --format";
    case Hint::pick_frame: return "{}, of which --page N takes one frame";
    case Hint::separate_filters: return "{}; give each its own -f";
    case Hint::list_filters: return "{} 'imgfilt filters' lists them";
    case Hint::name_an_image: return "{} A second image gets its name from --with NAME=FILE";
    case Hint::normalize_first:
      return "{}; -f normalize first scales the largest to 1, and --type keeps the values as they are";
    case Hint::give_nodata: return "{}; give its value with --nodata";
    case Hint::ignore_nodata:
      return "{}. Give the result a value with --nodata, or take them for values with --nodata none";
    case Hint::drop_nodata: return "{}; --nodata none drops that value";
    case Hint::choose_wider_type: return "{}; choose a wider --type, or scale the values first";
    case Hint::accept_floats: return "{}; --type f32 accepts that";
    case Hint::measure_intensity: return "{}; measure the labels, with --intensity for the image";
    case Hint::write_floats:
      return "{}; write TIFF, add -f stretch to look at it, or ask for integers with --range or --type same";
    case Hint::make_black_and_white: return "{}; -f otsu or -f sauvola chooses the level better";
    case Hint::scale_heights: return "{}; give z=0.000009 for metres on a map in degrees, or else z=1";
    case Hint::keep_indices: return "{}, unless --indexed is given";
    case Hint::choose_indices_or_colors:
      return "{}; give --indexed to use the numbers, or put -f u8 first to use the colours";
    case Hint::accept_scaling: return "{}; put -f u8 or -f u16 first to accept that";
    case Hint::caused_by_keeping_indices: return "--indexed {}";
    case Hint::caused_by_stripping: return "--strip {}";
    case Hint::caused_by_stripping_location: return "to hide the location, --strip-location also {}";
  }
  return "{}";
}

}  // namespace

std::string with_hint(std::string_view text, Hint hint) {
  return fmt::format(fmt::runtime(pattern_for(hint)), text);
}

std::string describe_exception(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return with_hint(own->what(), own->hint);
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory; try a lower --memory";
  if (dynamic_cast<const std::runtime_error*>(&error) != nullptr) return error.what();
  return fmt::format("internal error, which is a bug in imgfilt: {}", error.what());
}

std::string about(const std::string& input, std::string_view message) {
  return fmt::format("{}: {}", input == kStandardStream ? "standard input" : input, message);
}

std::string describe_seconds(double seconds) {
  if (seconds < 1)
    return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 1e-3 ? 3 : seconds < 1e-2 ? 2 : 1);
  if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const auto whole = static_cast<long>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string describe_shape(const Shape& shape) {
  return fmt::format("{}x{} {} {}", shape.width, shape.height, name_of(shape.format.color),
                     name_of(shape.format.type));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace imgfilt

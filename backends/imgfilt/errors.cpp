#include "backends/imgfilt/errors.h"

#include "core/base/memory_budget.h"
#include "core/filters/expression/formula.h"

namespace imgfilt::v1 {
namespace {

std::string_view pattern_for(Hint hint) {
  switch (hint) {
    case Hint::none:
    case Hint::raise_pixel_limit:
    case Hint::use_ranks:
    case Hint::stack_inputs:
    case Hint::caused_by_stacking:
    case Hint::caused_by_stripping:
    case Hint::caused_by_stripping_location: break;
    case Hint::raise_memory_limit: return "{}; raise memory=";
    case Hint::pick_page: return "{}; pick one with page=";
    case Hint::pick_page_or_write_tiff: return "{}; pick it with page=, or write TIFF";
    case Hint::write_tiff: return "{}; write TIFF";
    case Hint::name_axes: return R"({}; name its axes, as in axes="ZYX", "CYX", "YXC" or "ZCYX")";
    case Hint::name_slice_axis:
      return R"({}; give sizes for y and x only, or name the slices Z, as in axes="ZYX")";
    case Hint::name_volume_or_slices:
      return R"({}; give axes="ZYX" for a volume, or axes="TYX" to take each page alone)";
    case Hint::caused_by_naming_axes: return "axes={}";
    case Hint::choose_format: return "{}, as the extension or with format=";
    case Hint::pick_frame: return "{}, of which page= takes one frame";
    case Hint::separate_filters: return "{}; give each as a step of its own";
    case Hint::list_filters: return "{} The command 'imgfilt filters' lists them";
    case Hint::name_an_image: return "{} A second image must be given with its name";
    case Hint::normalize_first:
      return "{}; normalize first scales the largest to 1, and type= keeps the values as they are";
    case Hint::give_nodata: return "{}; give its value with nodata=";
    case Hint::ignore_nodata:
      return R"({}. Give the result a value with nodata=, or take them for values with nodata="none")";
    case Hint::drop_nodata: return R"({}; nodata="none" drops that value)";
    case Hint::choose_wider_type: return "{}; choose a wider type=, or scale the values first";
    case Hint::accept_floats: return R"({}; type="f32" accepts that)";
    case Hint::measure_intensity: return "{}; give measure the labels first, and then the image";
    case Hint::write_floats:
      return R"({}; write TIFF, add stretch to look at it, or ask for integers with range= or type="same")";
    case Hint::make_black_and_white: return "{}; otsu or sauvola chooses the level better";
    case Hint::scale_heights: return "{}; give z=0.000009 for metres on a map in degrees, or else z=1";
    case Hint::keep_indices: return "{}, unless indexed= is set";
    case Hint::choose_indices_or_colors:
      return "{}; set indexed= to use the numbers, or put u8 first to use the colours";
    case Hint::accept_scaling: return "{}; put u8 or u16 first to accept that";
    case Hint::caused_by_keeping_indices: return "indexed= {}";
  }
  return "{}";
}

}  // namespace

std::string with_hint(std::string_view text, Hint hint) {
  return fmt::format(fmt::runtime(pattern_for(hint)), text);
}

void rethrow_as_public(const std::string& path) {
  const auto text_of = [](const imgfilt::Error& error) { return with_hint(error.what(), error.hint); };
  const auto in_file = [&](const std::string& text) { return path.empty() ? text : path + ": " + text; };
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const ExpressionError& error) {
    throw UsageError(fmt::format("{}\n  {}\n  {:>{}}", text_of(error), error.line, '^', error.column + 1));
  } catch (const imgfilt::UsageError& error) {
    throw UsageError(text_of(error));
  } catch (const MemoryShortage& error) {
    throw MemoryError(in_file(text_of(error)));
  } catch (const DeviceError& error) {
    throw Error(text_of(error));
  } catch (const SystemError& error) {
    throw FileError(in_file(error.what()), error.number);
  } catch (const RunError& error) {
    if (path.empty()) throw UsageError(text_of(error));
    throw FileError(in_file(text_of(error)), 0);
  } catch (const imgfilt::Cancelled& error) {
    throw Cancelled(error.what());
  } catch (const std::runtime_error& error) {
    throw Error(in_file(error.what()));
  } catch (const std::logic_error& error) {
    throw Error(fmt::format("internal error, which is a bug in imgfilt: {}", error.what()));
  }
}

}  // namespace imgfilt::v1

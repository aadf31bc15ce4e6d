#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/codec.h"

namespace imgfilt {

/// What a file of one format can hold.
struct Capacity {
  std::vector<SampleType> types;  // from narrow to wide
  std::vector<Color> colors;
  int side = limits::kImageSide;
  struct SharedMetadata {
    bool icc = false, exif_and_xmp = false, resolution = false;
  } metadata;
  std::vector<Container> containers;
  enum class Palettes : std::uint8_t { none, opaque, one_clear, with_alpha } palettes = Palettes::none;
  enum class Alpha : std::uint8_t { straight, premultiplied, either } alpha = Alpha::straight;
  bool pages = false;
  bool bands = false;                   // any number of bands, whatever `colors` says
  std::vector<StoredType> other_types;  // types that the format stores but filters do not work on
  bool nodata = false;
  bool frames = false;  // the frames of an animation
  bool parts = false;   // unrelated images, of which one is read and written
  /// The light that the samples may be, if the format holds no profile.
  enum class Light : std::uint8_t { srgb, linear, either } light = Light::srgb;

  bool holds(StoredType type) const {
    return std::ranges::count(other_types, type) + std::ranges::count(types, type, StoredType::of) > 0;
  }
  /// Whether the format is meant for measured numbers, and not only for pictures to look at.
  bool holds_numbers() const { return bands || holds(Container::jpeg2000); }
  bool holds(Container container) const { return std::ranges::count(containers, container) > 0; }
};

/// One row of the table of formats.
struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;  // in lower case; the first is the usual one
  bool (*matches)(std::string_view first_bytes);
  Capacity capacity;
  Decode* decode;
  Encode* encode;  // null if the format cannot be written
  /// Null if a file always has one page. For a format without `capacity.pages`, it lists animation frames or
  /// parts.
  ListPages* list_pages = nullptr;
};

std::span<const Format> formats();

/// How many bytes from the start of a file are needed to identify a format that is supported, and any format.
inline constexpr std::size_t kSignatureBytes = 32;
inline constexpr std::size_t kLongSignatureBytes = 348;

[[noreturn]] void refuse_medical_format(std::string_view name);

/// Throws a RunError if no supported format matches. The error names a known but unsupported format.
const Format& format_by_content(std::string_view first_bytes);

/// Finds an output's format by its extension, in any case and without the dot. Null if it is not writable.
const Format* format_by_extension(std::string_view extension);

/// NPY, which also stands for arrays in memory.
const Format& array_format();

/// The extension by which to write a file: `format` if that is not empty, or else the path's if it is an
/// image's. It is in lower case, and keeps the prefix of an OME-TIFF.
std::string extension_to_write(const std::string& path, const std::string& format);

/// The error message for an extension that `format_by_extension` does not accept.
std::string describe_unwritable(std::string_view extension);

/// Also true for known but unsupported formats, so that a folder's photographs are never silently skipped.
bool is_image_extension(std::string_view extension);

/// The extension of the last part of a path, as typed and without the dot.
std::string extension_of(const std::string& path);

}  // namespace imgfilt

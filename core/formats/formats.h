#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/codec.h"

namespace imgfilt {

/// What a file of some extension can hold.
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
  bool bands = false;                   // any number of them, whatever `colors` says
  std::vector<StoredType> other_types;  // that it stores, though filters do not work on them
  bool nodata = false;
  bool frames = false;  // of an animation

  bool holds(StoredType type) const {
    return std::ranges::count(other_types, type) + std::ranges::count(types, type, StoredType::of) > 0;
  }
  bool holds(Container container) const { return std::ranges::count(containers, container) > 0; }
};

/// One row of the table of formats.
struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;  // in lower case; the first is the usual one
  bool (*matches)(std::string_view first_bytes);
  Capacity capacity;
  Decode* decode;
  Encode* encode;  // null if no image can be written in it
  /// Null where there is always one page. If the format holds no pages, these are an animation's frames.
  ListPages* list_pages = nullptr;
};

std::span<const Format> formats();

/// How much of a file's start tells its format.
inline constexpr std::size_t kSignatureBytes = 32;

/// Throws a RunError if there is none, naming the format if it is a known one.
const Format& format_by_content(std::string_view first_bytes);

/// Of an output, in any letter case and without the dot. Null if there is none that can be written.
const Format* format_by_extension(std::string_view extension);

/// Why an extension that no format has cannot be written.
std::string describe_unwritable(std::string_view extension);

/// Also true of formats that are refused by name, so that a folder's photographs are never silently skipped.
bool is_image_extension(std::string_view extension);

/// Of the last part of a path, as typed and without the dot.
std::string extension_of(const std::string& path);

}  // namespace imgfilt

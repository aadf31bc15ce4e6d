#include "core/formats/formats.h"

#include <filesystem>

#include "core/base/spelling.h"
#include "core/formats/codecs.h"
#include "core/formats/tiff/ome.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;
using enum SampleType;
using Start = std::string_view;

bool has_at(Start start, std::size_t offset, std::string_view text) {
  return start.size() >= offset && start.substr(offset).starts_with(text);
}

/// Whether the file starts with "P", one of the `kinds`, and then white space or a comment.
bool is_netpbm(Start start, std::string_view kinds) {
  return start.size() > 2 && start[0] == 'P' && kinds.find(start[1]) != Start::npos &&
         " \t\r\n#"sv.find(start[2]) != Start::npos;
}

bool has_brand(Start start, std::initializer_list<std::string_view> brands) {
  return has_at(start, 4, "ftyp") &&
         std::ranges::any_of(brands, [&](auto brand) { return start.find(brand, 8) != Start::npos; });
}

std::vector<Format> make_formats() {
  constexpr Capacity::SharedMetadata kAllMetadata{true, true, true};
  constexpr Color gray = Color::gray, gray_alpha = Color::gray_alpha, rgb = Color::rgb, rgba = Color::rgba,
                  cmyk = Color::cmyk;
  const std::vector any_color{gray, gray_alpha, rgb, rgba, cmyk, Color::gray_band, Color::rgb_band};
  const auto stored = [](std::initializer_list<int> levels, std::initializer_list<int> signed_wholes = {},
                         std::initializer_list<int> reals = {}) {
    std::vector<StoredType> all;
    for (const int bits : levels) all.push_back({StoredType::Kind::whole, bits});
    for (const int bits : signed_wholes) all.push_back({StoredType::Kind::signed_whole, bits});
    for (const int bits : reals) all.push_back({StoredType::Kind::real, bits});
    return all;
  };
  const auto netpbm = [](std::string_view name, std::string_view extension, bool (*matches)(Start),
                         Capacity capacity) {
    capacity.containers = {Container::netpbm};
    return Format{name, {extension}, matches, std::move(capacity), decode_netpbm, encode_netpbm};
  };
  // libavif, and therefore every browser, refuses an image with a side longer than this.
  const Capacity heif{.types = {u8, u16},
                      .colors = {gray, gray_alpha, rgb, rgba},
                      .side = 32768,
                      .metadata = kAllMetadata,
                      .containers = {Container::cicp}};
  return {
      {"JPEG",
       {"jpg", "jpeg", "jpe", "jfif"},
       [](Start start) { return start.starts_with("\xff\xd8\xff"); },
       {.types = {u8},
        .colors = {gray, rgb, cmyk},
        .side = 65500,
        .metadata = kAllMetadata,
        .containers = {Container::jpeg, Container::photoshop}},
       decode_jpeg,
       encode_jpeg},
      {"PNG",
       {"png", "apng"},
       [](Start start) { return start.starts_with(kPngSignature); },
       {.types = {u8, u16},
        .colors = {gray, gray_alpha, rgb, rgba},
        .metadata = kAllMetadata,
        .containers = {Container::png, Container::cicp},
        .palettes = Capacity::Palettes::with_alpha,
        .other_types = stored({1, 2, 4}),
        .frames = true},
       decode_png,
       encode_png,
       list_png_frames},
      {"TIFF",
       {"tif", "tiff", "btf"},
       [](Start start) {
         return is_among(start.substr(0, 4), {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv});
       },
       {.types = {u8, u16, f32},
        .colors = any_color,
        .metadata = kAllMetadata,
        .containers = {Container::tiff, Container::photoshop},
        .palettes = Capacity::Palettes::opaque,
        .alpha = Capacity::Alpha::either,
        .pages = true,
        .bands = true,
        .other_types =
            stored({1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 32, 64}, {8, 16, 32, 64}, {16, 64}),
        .nodata = true},
       decode_tiff,
       encode_tiff,
       list_tiff_pages},
      netpbm("PBM", "pbm", [](Start start) { return is_netpbm(start, "14"); },
             {.types = {u8}, .colors = {gray}, .other_types = {kBit}}),
      netpbm("PGM", "pgm", [](Start start) { return is_netpbm(start, "25"); }, {{u8, u16}, {gray}}),
      netpbm("PPM", "ppm", [](Start start) { return is_netpbm(start, "36"); }, {{u8, u16}, {rgb}}),
      netpbm("PNM", "pnm", [](Start) { return false; }, {{u8, u16}, {gray, rgb}}),
      netpbm("PAM", "pam", [](Start start) { return is_netpbm(start, "7"); }, {{u8, u16}, any_color}),
      {"WebP",
       {"webp"},
       [](Start start) { return start.starts_with("RIFF") && has_at(start, 8, "WEBP"); },
       {.types = {u8},
        .colors = {rgb, rgba},
        .side = 16383,
        .metadata = kAllMetadata,
        .containers = {Container::webp},
        .frames = true},
       decode_webp,
       encode_webp,
       list_webp_frames},
      {"GIF",
       {"gif"},
       [](Start start) { return start.starts_with("GIF8"); },
       {.types = {u8},
        .colors = {gray, rgb, rgba},
        .side = 65535,
        .metadata = {.icc = true, .exif_and_xmp = true},
        .containers = {Container::gif},
        .palettes = Capacity::Palettes::one_clear,
        .frames = true},
       decode_gif,
       encode_gif,
       list_gif_frames},
      {"AVIF",
       {"avif"},
       [](Start start) {
         return has_brand(start, {"avif", "avis"});
       },
       heif,
       decode_avif,
       encode_avif,
       list_avif_frames},
      {"HEIC",
       {"heic", "heif", "hif"},
       [](Start start) {
         return has_brand(start, {"hei", "hev", "mif1", "msf1"});
       },
       heif,
       decode_heic,
       nullptr},
      {"JPEG XL",
       {"jxl"},
       [](Start start) { return start.starts_with("\xff\x0a") || has_at(start, 4, "JXL "); },
       {.types = {u8, u16, f32},
        .colors = {gray, gray_alpha, rgb, rgba},
        .metadata = kAllMetadata,
        .containers = {Container::jxl, Container::cicp}},
       decode_jxl,
       encode_jxl,
       list_jxl_frames},
      {"YUV4MPEG2",
       {"y4m"},
       [](Start start) { return start.starts_with(kY4mSignature); },
       {.types = {u8, u16}, .colors = {gray}, .containers = {Container::y4m}},
       decode_y4m,
       refuse_y4m},
      {"BMP",
       {"bmp", "dib"},
       is_bmp,
       {.types = {u8},
        .colors = {gray, rgb, rgba},
        .metadata = {.icc = true, .resolution = true},
        .containers = {Container::bmp},
        .palettes = Capacity::Palettes::opaque},
       decode_bmp,
       encode_bmp},
      {"JPEG 2000",
       {"jp2"},
       [](Start start) {
         return has_at(start, 0, "\0\0\0\fjP  "sv) || start.starts_with("\xff\x4f\xff\x51");
       },
       {.types = {u8, u16},
        .colors = any_color,
        .metadata = kAllMetadata,
        .containers = {Container::jpeg2000},
        .other_types = stored({}, {8, 16})},
       decode_jpeg2000,
       encode_jpeg2000},
      {"OpenEXR",
       {"exr"},
       [](Start start) { return start.starts_with("v/1\1"); },
       {.types = {f32},
        .colors = {gray, gray_alpha, rgb, rgba},
        .containers = {Container::exr},
        .alpha = Capacity::Alpha::premultiplied,
        .other_types = stored({}, {}, {16}),
        .parts = true,
        .light = Capacity::Light::linear},
       decode_exr,
       encode_exr,
       list_exr_parts},
      {"Radiance HDR",
       {"hdr"},
       [](Start start) { return start.starts_with("#?RADIANCE") || start.starts_with("#?RGBE"); },
       {.types = {f32},
        .colors = {rgb},
        .containers = {Container::radiance},
        .light = Capacity::Light::linear},
       decode_radiance,
       encode_floats},
      {"PFM",
       {"pfm"},
       [](Start start) { return is_netpbm(start, "Ff"); },
       {.types = {f32}, .colors = {gray, rgb}, .light = Capacity::Light::either},
       decode_pfm,
       encode_floats},
      {"NPY",
       {"npy"},
       [](Start start) { return start.starts_with(kNpySignature); },
       {.types = {u8, u16, f32},
        .containers = {Container::npy},
        .pages = true,
        .bands = true,
        .other_types = stored({1, 32, 64}, {8, 16, 32, 64}, {16, 64}),
        .light = Capacity::Light::either},
       decode_npy,
       encode_npy,
       list_npy_pages},
      {"FITS",
       {"fits", "fit", "fts"},
       [](Start start) { return start.starts_with("SIMPLE  ="); },
       {.types = {u8, u16, f32},
        .containers = {Container::fits},
        .pages = true,
        .bands = true,
        .other_types = stored({32, 64}, {8, 16, 32, 64}, {64}),
        .nodata = true,
        .light = Capacity::Light::either},
       decode_fits,
       encode_fits,
       list_fits_pages},
      {"Zarr",
       {"zarr"},
       [](Start) { return false; },
       {.types = {u8, u16, f32},
        .containers = {Container::zarr},
        .pages = true,
        .bands = true,
        .other_types = stored({1, 32, 64}, {8, 16, 32, 64}, {16, 64}),
        .nodata = true,
        .light = Capacity::Light::either},
       decode_zarr,
       encode_zarr},
  };
}

bool is_camera_raw(Start start) {
  return (start.starts_with("II*\0"sv) && has_at(start, 8, "CR\2")) || has_brand(start, {"crx "}) ||
         start.starts_with("FUJIFILMCCD-RAW") || has_at(start, 6, "HEAPCCDR") ||
         is_among(start.substr(0, 4), {"IIRO", "IIRS", "MMOR", "IIU\0"sv, "FOVb"});
}

/// These formats have no codec. They are listed so that an error can name them.
std::span<const Format> refused_formats() {
  static const std::vector<Format> refused = {
      {"camera raw", {"cr2", "cr3", "nef", "arw", "dng", "raf", "orf", "rw2", "pef"}, is_camera_raw},
      {"Photoshop", {"psd"}, [](Start start) { return start.starts_with("8BPS"); }},
      {"tile-compressed FITS", {"fz"}, [](Start) { return false; }},  // readable as FITS, but not writable
      {"DICOM", {"dcm"}, [](Start) { return false; }},
      {"NIfTI", {"nii"}, [](Start) { return false; }},
      {"PDF", {}, [](Start start) { return start.starts_with("%PDF"); }},
  };
  return refused;
}

const Format* known_format(std::string_view extension) {
  const std::string wanted = lower_case(extension);
  for (const std::span<const Format> table : {formats(), refused_formats()}) {
    for (const Format& format : table) {
      if (std::ranges::count(format.extensions, wanted) > 0) return &format;
    }
  }
  return nullptr;
}

}  // namespace

std::span<const Format> formats() {
  static const std::vector<Format> table = make_formats();
  return table;
}

void refuse_medical_format(std::string_view name) {
  throw RunError(
      "{} is not supported; 'DICOM and NIfTI' in the manual's recipes has three lines of Python that filter "
      "it",
      name);
}

const Format& format_by_content(std::string_view first_bytes) {
  if (first_bytes.empty()) throw RunError("the file is empty");
  const Start start = first_bytes.substr(0, kSignatureBytes);
  // A DICOM file of a slide may be a valid TIFF too.
  if (has_at(first_bytes, 128, "DICM") && !format_by_extension("tif")->matches(start))
    refuse_medical_format("DICOM");
  if (has_at(first_bytes, 344, "n+1\0"sv) || has_at(first_bytes, 344, "ni1\0"sv) ||
      has_at(start, 4, "n+2\0"sv))
    refuse_medical_format("NIfTI");
  if (start.starts_with("\x1f\x8b")) throw RunError("it is compressed with gzip; unpack it first");
  for (const Format& format : refused_formats()) {
    if (format.matches(start))
      throw RunError("{} is not supported; convert it to PNG or TIFF first", format.name);
  }
  for (const Format& format : formats()) {
    if (format.matches(start)) return format;
  }
  // These are the signatures of MP4 and QuickTime, Matroska and WebM, and AVI.
  if (has_brand(start, {"iso", "mp4", "qt  ", "M4V", "avc1", "3gp"}) ||
      start.starts_with("\x1a\x45\xdf\xa3") || has_at(start, 8, "AVI "))
    throw RunError("it is a video; pipe it through ffmpeg, as the example in 'imgfilt --help' does");
  throw RunError("not an image, or a damaged one: it does not start like " +
                 list_choices(names_in(formats())));
}

const Format* format_by_extension(std::string_view extension) {
  const Format* format = known_format(extension);
  return format != nullptr && format->encode != nullptr ? format : nullptr;
}

const Format& array_format() {
  static const Format& format = *format_by_extension("npy");
  return format;
}

std::string extension_to_write(const std::string& path, const std::string& format) {
  const std::string named = lower_case(extension_of(path));
  std::string extension = !format.empty() ? format : is_image_extension(named) ? named : "";
  const Format* written = format_by_extension(extension);
  const bool is_ome = written != nullptr && written->capacity.holds(Container::tiff) &&
                      lower_case(path).ends_with(fmt::format(".{}{}", kOmePrefix, named));
  return is_ome ? std::string(kOmePrefix) + extension : extension;
}

std::string describe_unwritable(std::string_view extension) {
  const Format* known = known_format(extension);
  std::vector<std::string_view> extensions;
  for (const Format& format : formats()) {
    if (format.encode != nullptr) extensions.push_back(format.extensions[0]);
  }
  return fmt::format("{} cannot be written; use {}", known ? std::string(known->name) : quote(extension),
                     list_choices(extensions));
}

bool is_image_extension(std::string_view extension) { return known_format(extension) != nullptr; }

std::string extension_of(const std::string& path) {
  const std::string dotted = std::filesystem::path(path).extension();
  return dotted.empty() ? dotted : dotted.substr(1);
}

}  // namespace imgfilt

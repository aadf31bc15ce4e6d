#pragma once

#include "core/formats/codec.h"

// The entry points of each format's folder. The table in formats.cpp joins them to names and extensions.
namespace imgfilt {

Decode decode_jpeg, decode_png, decode_tiff, decode_netpbm, decode_bmp, decode_webp, decode_jpeg2000,
    decode_exr, decode_radiance, decode_pfm, decode_npy, decode_fits, decode_gif, decode_avif, decode_heic,
    decode_jxl, decode_zarr;
/// Decodes the luma of the first frame. Whole videos go through `filter_video`; an image cannot become one.
Decode decode_y4m;
Encode refuse_y4m;
Encode encode_jpeg, encode_png, encode_tiff, encode_netpbm, encode_bmp, encode_webp, encode_jpeg2000,
    encode_exr, encode_npy, encode_fits, encode_gif, encode_avif, encode_jxl, encode_zarr;
/// Writes a JPEG from an unfiltered JPEG input by copying the compressed pixels unchanged.
std::unique_ptr<Encoder> copy_jpeg(const EncodeRequest& request, const InputFile& input);
/// Writes Radiance HDR or PFM, depending on the extension.
Encode encode_floats;

/// The keys number an animation's frames from 1; key 0 is the still image.
ListPages list_png_frames;
/// The keys number the frames from 0.
ListPages list_webp_frames, list_gif_frames, list_avif_frames, list_jxl_frames;
/// The keys are the offsets of the pages' directories. Thumbnails, pyramid levels and masks are not pages.
ListPages list_tiff_pages;
/// The keys number the slices from 0.
ListPages list_npy_pages;
/// The keys number the parts from 0.
ListPages list_exr_parts;
/// Every plane of every image is a page.
ListPages list_fits_pages;

inline constexpr std::string_view kNpySignature = "\x93NUMPY";
inline constexpr std::string_view kY4mSignature = "YUV4MPEG2";
inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
/// Returns the offset of the next image of a Netpbm sequence, if one follows the image that ends at `end`.
/// Otherwise any trailing bytes are recorded in `losses`.
std::optional<PageKey> next_netpbm_image(const InputFile& file, std::uint64_t end, Losses& losses);
/// PAM's name for the channels, or an empty string for a format with extra bands.
std::string pam_tuple_type(PixelFormat format);
/// Also recognises a bare DIB, which is a BMP without the file header.
bool is_bmp(std::string_view start);

}  // namespace imgfilt

#pragma once

#include "core/formats/codec.h"

// The entry points of each format's folder. The table in formats.cpp joins them to names and extensions.
namespace imgfilt {

Decode decode_jpeg, decode_png, decode_tiff, decode_netpbm, decode_bmp, decode_webp, decode_jpeg2000,
    decode_exr, decode_radiance, decode_pfm, decode_npy, decode_fits, decode_gif, decode_avif, decode_heic,
    decode_jxl;
/// The luma of the first frame. All frames go through `filter_video`, and no image can be written as one.
Decode decode_y4m;
Encode refuse_y4m;
Encode encode_jpeg, encode_png, encode_tiff, encode_netpbm, encode_bmp, encode_webp, encode_jpeg2000,
    encode_exr, encode_npy, encode_fits, encode_gif, encode_avif, encode_jxl;
/// For an input that is a JPEG too, and is not filtered. Its coded pixels pass through.
std::unique_ptr<Encoder> copy_jpeg(const EncodeRequest& request, const InputFile& input);
/// Radiance or PFM, by the extension.
Encode encode_floats;

/// An animation's frames by number from 1; 0 is the still image.
ListPages list_png_frames;
/// The frames, from 0.
ListPages list_webp_frames, list_gif_frames, list_avif_frames, list_jxl_frames;
/// The offsets of the pages' directories. Thumbnails, pyramid levels and masks are not pages.
ListPages list_tiff_pages;
/// The slices, from 0.
ListPages list_npy_pages;
/// Each plane of each image.
ListPages list_fits_pages;

inline constexpr std::string_view kNpySignature = "\x93NUMPY";
inline constexpr std::string_view kY4mSignature = "YUV4MPEG2";
inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
/// Where the next image of a Netpbm run starts, if one follows the image that ends here. Else it notes what
/// does.
std::optional<PageKey> next_netpbm_image(const InputFile& file, std::uint64_t end, Losses& losses);
/// PAM's name for the channels. It has none for extra bands.
std::string pam_tuple_type(PixelFormat format);
/// Also true of a bare DIB, which lacks the file's own header.
bool is_bmp(std::string_view start);

}  // namespace imgfilt

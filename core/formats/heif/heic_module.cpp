#include <libheif/heif.h>

#include <span>

#include "core/formats/color/cicp.h"
#include "core/formats/heif/library.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data)
    throw RunError("the file is truncated; fetch or copy it again");
  if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Plugin_loading_error)
    throw RunError("this libheif cannot read it; is libheif-plugin-libde265 installed? {}", error.message);
  throw RunError("the file is damaged, or past what libheif reads: {}", error.message);
}

class HeicPlayer final : public Player {
 public:
  HeicPlayer(FileBytes bytes, int threads) : bytes_(std::move(bytes)) {
    heif_context_set_max_decoding_threads(context_.get(),
                                          threads > 1 ? threads : 0);  // 0 means this thread only
    check(heif_context_read_from_memory_without_copy(context_.get(), bytes_.view.data(), bytes_.view.size(),
                                                     nullptr));
    heif_image_handle* primary = nullptr;
    check(heif_context_get_primary_image_handle(context_.get(), &primary));
    handle_.reset(primary, heif_image_handle_release);
    const int bits = heif_image_handle_get_luma_bits_per_pixel(primary);
    header.storage = {.jpeg_sampling = {{2, 2}, {1, 1}, {1, 1}}, .is_lossy = true, .bits = bits};
    header.shape = {heif_image_handle_get_width(primary),
                    heif_image_handle_get_height(primary),
                    {bits > 8 ? SampleType::u16 : SampleType::u8,
                     heif_image_handle_has_alpha_channel(primary) != 0 ? Color::rgba : Color::rgb}};
    working_bytes = 5 * header.shape.bytes() + (32 << 20);
    read_metadata(header.metadata);
  }

 private:
  void read_metadata(Metadata& metadata) const {
    const heif_image_handle* primary = handle_.get();
    metadata.icc.resize(heif_image_handle_get_raw_color_profile_size(primary));
    if (!metadata.icc.empty()) check(heif_image_handle_get_raw_color_profile(primary, metadata.icc.data()));
    if (heif_color_profile_nclx* points = nullptr;
        heif_image_handle_get_nclx_color_profile(primary, &points).code == heif_error_Ok &&
        points != nullptr) {
      state_cicp({points->color_primaries, points->transfer_characteristics}, metadata);
      heif_nclx_color_profile_free(points);
    }
    std::vector<heif_item_id> ids(heif_image_handle_get_number_of_metadata_blocks(primary, nullptr));
    heif_image_handle_get_list_of_metadata_block_IDs(primary, nullptr, ids.data(),
                                                     static_cast<int>(ids.size()));
    for (const heif_item_id id : ids) {
      std::string data(heif_image_handle_get_metadata_size(primary, id), 0);
      if (data.empty()) continue;
      check(heif_image_handle_get_metadata(primary, id, data.data()));
      if (std::string_view(heif_image_handle_get_metadata_type(primary, id)) == "Exif")
        metadata.exif = exif_after_offset(data);
      if (std::string_view(heif_image_handle_get_metadata_content_type(primary, id)) == "application/rdf+xml")
        metadata.xmp = data;
    }
  }

  ConstBand decode(std::size_t /*index*/) override {
    const Shape& shape = header.shape;
    const bool is_deep = shape.format.type == SampleType::u16;
    const heif_chroma layout =
        shape.format.has_alpha()
            ? (is_deep ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RGBA)
            : (is_deep ? heif_chroma_interleaved_RRGGBB_LE : heif_chroma_interleaved_RGB);
    heif_image* image = nullptr;
    check(heif_decode_image(handle_.get(), &image, heif_colorspace_RGB, layout, nullptr));
    image_.reset(image, heif_image_release);
    int stride = 0;
    std::uint8_t* pixels = heif_image_get_plane(image, heif_channel_interleaved, &stride);
    const int bits = heif_image_get_bits_per_pixel_range(image, heif_channel_interleaved);
    if (pixels == nullptr || bits < 1 || bits > 16 || (bits > 8) != is_deep ||
        heif_image_get_width(image, heif_channel_interleaved) != shape.width ||
        heif_image_get_height(image, heif_channel_interleaved) != shape.height)
      throw RunError("the file is damaged: its picture is not as its header says");

    const Band rows{
        shape, {0, shape.height}, reinterpret_cast<std::byte*>(pixels), static_cast<std::size_t>(stride)};
    const std::uint32_t white = (1U << bits) - 1;
    const bool is_premultiplied =
        shape.format.has_alpha() && heif_image_handle_is_premultiplied_alpha(handle_.get()) != 0;
    for (int y = 0; y < shape.height; ++y) {
      for (std::uint16_t& sample : std::span(rows.row<std::uint16_t>(y), is_deep ? shape.row_samples() : 0))
        sample = static_cast<std::uint16_t>(rescale(std::min<std::uint32_t>(sample, white), white, 65535));
      if (is_premultiplied)
        is_deep ? unpremultiply(rows.row<std::uint16_t>(y), shape.width, 3)
                : unpremultiply(rows.row<std::uint8_t>(y), shape.width, 3);
    }
    return rows;
  }

  FileBytes bytes_;
  std::shared_ptr<heif_context> context_{heif_context_alloc(), heif_context_free};
  std::shared_ptr<heif_image_handle> handle_;
  std::shared_ptr<heif_image> image_;
};

std::shared_ptr<Player> open_file(FileBytes bytes, int threads) {
  [[maybe_unused]] static const heif_error loads_plugins = heif_init(nullptr);
  return std::make_shared<HeicPlayer>(std::move(bytes), threads);
}

const HeicLibrary library{open_file};

}  // namespace

extern "C" const HeicLibrary* const imgfilt_heic_library = &library;

}  // namespace imgfilt

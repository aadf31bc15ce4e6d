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
  if (error.subcode == heif_suberror_Unsupported_codec || error.code == heif_error_Plugin_loading_error)
    throw RunError("this libheif cannot read it; is libheif-plugin-libde265 installed? {}", error.message);
  if (error.code == heif_error_Unsupported_feature)
    throw RunError("libheif {} cannot read it: {}", heif_get_version(), error.message);
  throw RunError("the file is damaged, or past what libheif reads: {}", error.message);
}

class HeicPlayer final : public Player {
 public:
  HeicPlayer(FileBytes bytes, const PrimaryItem& item, int threads) : bytes_(std::move(bytes)), item_(item) {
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
    coded_ = header.shape;
    area_ = {{0, coded_.width}, {0, coded_.height}};
    // libheif 1.15 cannot mirror deep samples. It transforms alpha on its own, so that must be left to it.
    if (item.mirror != 0 && bits > 8 && !coded_.format.has_alpha())
      take_over_transforms();
    else
      is_turned = item.turns != 0 || item.mirror != 0;
    read_metadata(header.metadata);
    std::optional<Resolution>& aspect = header.metadata.resolution = item.aspect;
    if (aspect && is_turned && item.turns % 2 != 0) std::swap(aspect->x, aspect->y);
    if (item.hevc.is_gray && item.is_grid && !is_full_range_)
      throw RunError("libheif {} cannot read a grey grid in studio range", heif_get_version());
  }

 private:
  void take_over_transforms() {
    options_->ignore_transformations = 1;
    coded_.width = heif_image_handle_get_ispe_width(handle_.get());
    coded_.height = heif_image_handle_get_ispe_height(handle_.get());
    area_ = item_.aperture ? area_within(*item_.aperture, {coded_.width, coded_.height})
                           : Region{{0, coded_.width}, {0, coded_.height}};
    header.shape = {area_.columns.size(), area_.rows.size(), coded_.format};
    header.orientation = orientation_after(item_.turns, item_.mirror);
    working_bytes = std::max<std::uint64_t>(working_bytes, 5 * coded_.bytes() + (32 << 20));
  }

  void read_metadata(Metadata& metadata) {
    const heif_image_handle* primary = handle_.get();
    metadata.icc.resize(heif_image_handle_get_raw_color_profile_size(primary));
    if (!metadata.icc.empty()) check(heif_image_handle_get_raw_color_profile(primary, metadata.icc.data()));
    Cicp cicp = item_.hevc.cicp;
    if (heif_color_profile_nclx* points = nullptr;
        heif_image_handle_get_nclx_color_profile(primary, &points).code == heif_error_Ok &&
        points != nullptr) {
      cicp = {points->color_primaries, points->transfer_characteristics};
      is_full_range_ = points->full_range_flag != 0;
      heif_nclx_color_profile_free(points);
    }
    state_cicp(cicp, metadata);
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

  void decode_image(heif_colorspace space, heif_chroma layout) {
    heif_image* image = nullptr;
    check(heif_decode_image(handle_.get(), &image, space, layout, options_.get()));
    image_.reset(image, heif_image_release);
  }

  /// Returns a plane of the decoded image, with its samples scaled in place so that they fill their type.
  Band full_plane(heif_channel channel, Color color, bool is_studio_range) const {
    heif_image* image = image_.get();
    int stride = 0;
    std::uint8_t* pixels = heif_image_get_plane(image, channel, &stride);
    const int bits = heif_image_get_bits_per_pixel_range(image, channel);
    const Shape shape = coded_.with({coded_.format.type, color});
    if (pixels == nullptr || bits < 8 || bits > 16 || (bits > 8) != (shape.format.type == SampleType::u16) ||
        heif_image_get_width(image, channel) != shape.width ||
        heif_image_get_height(image, channel) != shape.height)
      throw RunError("the file is damaged: its picture is not as its header says");
    const Band rows{
        shape, {0, shape.height}, reinterpret_cast<std::byte*>(pixels), static_cast<std::size_t>(stride)};
    const std::uint32_t black = is_studio_range ? 16U << (bits - 8) : 0;
    const std::uint32_t white = is_studio_range ? 235U << (bits - 8) : (1U << bits) - 1;
    const auto fill = [&]<class Sample>(Sample full) {
      for (int y = 0; y < shape.height && white != full; ++y) {
        for (Sample& sample : std::span(rows.row<Sample>(y), shape.row_samples()))
          sample = static_cast<Sample>(
              rescale(std::clamp<std::uint32_t>(sample, black, white) - black, white - black, full));
      }
    };
    bits > 8 ? fill(std::uint16_t{65535}) : fill(std::uint8_t{255});
    return rows;
  }

  Band decode_colors() {
    const bool is_deep = coded_.format.type == SampleType::u16;
    decode_image(heif_colorspace_RGB,
                 coded_.format.has_alpha()
                     ? (is_deep ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RGBA)
                     : (is_deep ? heif_chroma_interleaved_RRGGBB_LE : heif_chroma_interleaved_RGB));
    return full_plane(heif_channel_interleaved, coded_.format.color, false);
  }

  /// libheif's own conversion from grey to RGB ignores the range.
  Band decode_grays() {
    decode_image(heif_colorspace_undefined, heif_chroma_undefined);
    const Band lumas = full_plane(heif_channel_Y, Color::gray, !is_full_range_);
    const bool has_alpha = coded_.format.has_alpha();
    const Band alphas = has_alpha ? full_plane(heif_channel_Alpha, Color::gray, false) : lumas;
    const Band rows = rows_in(grays_, coded_);
    with_file_sample_type(coded_.format.type, [&]<class Sample>(Sample) {
      for (int y = 0; y < coded_.height; ++y) {
        auto* out = rows.row<Sample>(y);
        for (int x = 0; x < coded_.width; ++x) {
          out = std::fill_n(out, 3, lumas.row<Sample>(y)[x]);
          if (has_alpha) *out++ = alphas.row<Sample>(y)[x];
        }
      }
    });
    return rows;
  }

  ConstBand decode(std::size_t /*index*/) override {
    const Band rows = item_.hevc.is_gray && !item_.is_grid ? decode_grays() : decode_colors();
    const bool is_premultiplied =
        coded_.format.has_alpha() && heif_image_handle_is_premultiplied_alpha(handle_.get()) != 0;
    for (int y = 0; y < coded_.height && is_premultiplied; ++y)
      coded_.format.type == SampleType::u16 ? unpremultiply(rows.row<std::uint16_t>(y), coded_.width, 3)
                                            : unpremultiply(rows.row<std::uint8_t>(y), coded_.width, 3);
    return {header.shape,
            {0, header.shape.height},
            rows.row(area_.rows.begin) + area_.columns.begin * coded_.format.pixel_bytes(),
            rows.stride};
  }

  FileBytes bytes_;
  PrimaryItem item_;
  Shape coded_;  // of what libheif gives
  Region area_;  // the part of that which is shown
  bool is_full_range_ = item_.hevc.is_full_range;
  std::vector<std::byte> grays_;
  std::shared_ptr<heif_decoding_options> options_{heif_decoding_options_alloc(), heif_decoding_options_free};
  std::shared_ptr<heif_context> context_{heif_context_alloc(), heif_context_free};
  std::shared_ptr<heif_image_handle> handle_;
  std::shared_ptr<heif_image> image_;
};

std::shared_ptr<Player> open_file(FileBytes bytes, const PrimaryItem& item, int threads) {
  [[maybe_unused]] static const heif_error loads_plugins = heif_init(nullptr);
  return std::make_shared<HeicPlayer>(std::move(bytes), item, threads);
}

const HeicLibrary library{open_file};

}  // namespace

extern "C" const HeicLibrary* const imgfilt_heic_library = &library;

}  // namespace imgfilt

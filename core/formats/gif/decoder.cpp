#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/gif/blocks.h"
#include "core/formats/gif/library.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

class GifPlayer final : public Canvas {
 public:
  explicit GifPlayer(const DecodeRequest& request)
      : file_(request.file), images_(read_gif_blocks(file_, header, &request.metadata)) {
    const GifImage& first = images_[0];
    const bool is_covered = first.patch.area.columns.size() == header.shape.width &&
                            first.patch.area.rows.size() == header.shape.height;
    bool has_holes = !is_covered || first.transparent_index ||
                     (images_.size() > 1 && first.patch.disposal == Patch::Disposal::restore);
    for (const GifImage& image : images_) {
      patches_.push_back(image.patch);
      // Viewers show a frame of less than two hundredths for ten.
      durations.push_back(image.duration.ticks < 2 && images_.size() > 1 ? Duration{10, 100}
                                                                         : image.duration);
      has_holes |= image.patch.disposal == Patch::Disposal::clear && &image != &images_.back();
      const std::uint64_t pixels =
          std::uint64_t{1} * image.patch.area.columns.size() * image.patch.area.rows.size();
      request.memory.admit(image.patch.area.columns.size(), image.patch.area.rows.size());
      working_bytes = std::max(working_bytes, 5 * pixels + image.end - image.begin);
    }
    working_bytes += 8 * header.shape.pixels();
    header.shape.format.color = has_holes ? Color::rgba : Color::rgb;
    if (!request.as_stored.indices || images_.size() > 1 || !is_covered) {
      header.storage.had_palette = images_.size() == 1;
      return;
    }
    header.shape.format.color = Color::gray;
    const std::array<Rgba, 256> colors = colors_of(first);
    const auto level = [](std::uint8_t value) { return static_cast<std::uint16_t>(257 * value); };
    // An index may lie past the end of the file's colour table. Its colour is then black.
    for (const Rgba& color : colors)
      header.palette.push_back({level(color[0]), level(color[1]), level(color[2]), level(color[3])});
  }

 private:
  using Rgba = std::array<std::uint8_t, 4>;

  std::array<Rgba, 256> colors_of(const GifImage& image) const {
    std::string stored = file_.read(image.colors_offset, image.colors_bytes);
    stored.resize(std::size_t{3} * 256);
    std::array<Rgba, 256> colors{};
    for (int index = 0; index < 256; ++index) {
      std::copy_n(unsigned_data(stored) + 3 * index, 3, colors[index].data());
      colors[index][3] = index == image.transparent_index ? 0 : 255;
    }
    return colors;
  }

  Image pixels_of(std::size_t index) override {
    const GifImage& image = images_[index];
    const std::string indices =
        module_library<GifLibrary>("gif").unpack_image(file_.read(image.begin, image.end - image.begin));
    const std::array<Rgba, 256> colors = colors_of(image);
    const bool keeps_indices = !header.palette.empty();
    const int width = image.patch.area.columns.size();
    const int height = image.patch.area.rows.size();
    if (indices.size() != std::size_t{1} * width * height) throw_damaged("an image has changed its size");
    Image pixels({width, height, {SampleType::u8, keeps_indices ? Color::gray : Color::rgba}});
    const std::uint8_t* row = unsigned_data(indices);
    const auto take_rows = [&](int first, int step) {
      for (int y = first; y < height; y += step, row += width) {
        if (keeps_indices)
          std::copy_n(row, width, pixels.band().row<std::uint8_t>(y));
        else
          std::transform(row, row + width, pixels.band().row<Rgba>(y),
                         [&](std::uint8_t one) { return colors[one]; });
      }
    };
    take_rows(0, image.is_interlaced ? 8 : 1);
    for (int step = 8; image.is_interlaced && step > 1; step /= 2) take_rows(step / 2, step);
    return pixels;
  }

  const InputFile& file_;
  std::vector<GifImage> images_;
};

}  // namespace

PageList list_gif_frames(const InputFile& file, Losses& /*losses*/) {
  Header header;
  return number_frames(read_gif_blocks(file, header).size());
}

std::unique_ptr<Decoder> decode_gif(const DecodeRequest& request) {
  return decode_frame(request, request.page, [&] { return std::make_shared<GifPlayer>(request); });
}

}  // namespace imgfilt

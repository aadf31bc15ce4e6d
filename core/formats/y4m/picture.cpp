#include "core/formats/y4m/picture.h"

#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

template <class Sample>
Sample rounded_sample(float value) {
  constexpr float kWhite = std::numeric_limits<Sample>::max();
  return static_cast<Sample>(static_cast<int>(std::clamp(value + 0.5F, 0.0F, kWhite)));
}

}  // namespace

/// Takes a plane's samples to the units of a picture with this white, and back.
struct VideoPicture::PlaneScale {
  PlaneScale(PlaneLevels levels, double white)
      : zero(static_cast<float>(levels.zero)),
        to_picture(static_cast<float>(white / levels.span)),
        to_plane(static_cast<float>(levels.span / white)) {}

  float level_of(float sample) const { return (sample - zero) * to_picture; }
  float sample_of(float level) const { return level * to_plane + zero; }

  float zero;
  float to_picture;
  float to_plane;
};

VideoPicture::VideoPicture(Y4mHeader header, MemoryLease& memory, int threads)
    : header_(std::move(header)), matrix_(header_.matrix()), threads_(std::max(threads, 1)) {
  const int width = header_.size.width;
  constexpr char kPurpose[] = "a stream is filtered in whole frames, and";
  memory.admit(width, header_.size.height, "result");
  // Each thread has two rows of floats.
  memory.take(2 * (sizeof(Mix) + sizeof(float) * threads_) * width, kPurpose);
  planes_.reserve(header_.planes());
  for (std::size_t index = 0; index < header_.planes(); ++index) {
    const Shape shape = header_.shape_of(index);
    memory.take(Image::bytes_for(shape, shape.height), kPurpose);
    if (!memory.is_rehearsal()) planes_.emplace_back(shape);
  }
  if (planes_.size() < 3) return;
  chroma_at_column_.resize(width);
  columns_of_chroma_.resize(header_.shape_of(1).width);
  for (int x = 0; Mix & mix : chroma_at_column_) mix = chroma_at_pixel(0, x++);
  for (int x = 0; Mix & mix : columns_of_chroma_) mix = pixels_of_chroma(0, x++);
}

Shape VideoPicture::shape_for(const Y4mHeader& header) {
  Shape shape = header.shape_of(0);
  shape.format.color = color_with_channels(static_cast<int>(header.planes()));
  return shape;
}

// In an interlaced frame, the rows of every plane belong to the two fields in turn. So a row is only mixed
// from every second one.

/// Interpolates between the two samples of chroma on either side of the pixel.
VideoPicture::Mix VideoPicture::chroma_at_pixel(int axis, int pixel) const {
  const Shape chroma = header_.shape_of(1);
  const int length = axis == 0 ? chroma.width : chroma.height;
  const int step = axis == 1 && header_.is_interlaced && length > 1 ? 2 : 1;
  const int field = pixel % step;
  const int last = (length - 1 - field) / step;
  const double place = (pixel + 0.5) / header_.subsampling(1)[axis] - header_.siting(1)[axis];
  const double in_field = std::clamp<double>((place - field) / step, 0, last);
  const int before = static_cast<int>(in_field);
  const auto share = static_cast<float>(in_field - before);
  return {{field + before * step, field + std::min(before + 1, last) * step}, {1 - share, share}, 2};
}

/// Weighs each pixel by how much of it lies in a block that is centred on the sample of chroma.
VideoPicture::Mix VideoPicture::pixels_of_chroma(int axis, int sample) const {
  const int length = axis == 0 ? header_.size.width : header_.size.height;
  const int step = axis == 1 && header_.is_interlaced && length > 1 ? 2 : 1;
  const int field = sample % step;
  const int last = (length - 1 - field) / step;
  const int block = header_.subsampling(1)[axis];
  const double begin = ((sample + header_.siting(1)[axis]) * block - 0.5 - field) / step + 0.5 - block / 2.0;
  Mix mix;
  for (int pixel = static_cast<int>(std::floor(begin)); pixel < begin + block; ++pixel, ++mix.count) {
    mix.places[mix.count] = field + std::clamp(pixel, 0, last) * step;
    mix.weights[mix.count] =
        static_cast<float>((std::min(pixel + 1.0, begin + block) - std::max<double>(pixel, begin)) / block);
  }
  return mix;
}

void VideoPicture::in_parallel(int rows, const std::function<void(Span)>& work) const {
  const int each = divide_up(rows, threads_);
  for_each_in_parallel(divide_up(rows, each), [&](int part) {
    work(Span{0, each}.moved(part * each).within({0, rows}));
  });
}

template <class Sample>
void VideoPicture::decode_rows(Band picture, Span rows) {
  const int width = picture.shape.width;
  const int channels = picture.shape.format.channels();
  const double white = white_of(picture.shape.format.type);
  const PlaneScale luma_scale(header_.levels(0), white);
  const PlaneScale chroma_scale(header_.levels(1), white);
  const float red_in_green = matrix_.red / matrix_.green();
  const float blue_in_green = matrix_.blue / matrix_.green();
  std::vector<float> blues(columns_of_chroma_.size());
  std::vector<float> reds(columns_of_chroma_.size());
  for (int y = rows.begin; y < rows.end; ++y) {
    const auto* lumas = plane(0).row<Sample>(y);
    auto* pixel = picture.row<Sample>(y);
    if (channels == 1) {
      for (int x = 0; x < width; ++x) pixel[x] = rounded_sample<Sample>(luma_scale.level_of(lumas[x]));
      continue;
    }
    const Mix down = chroma_at_pixel(1, y);
    const auto interpolate = [&](Band chroma, float gain, std::vector<float>& row) {
      const auto* above = chroma.row<Sample>(down.places[0]);
      const auto* below = chroma.row<Sample>(down.places[1]);
      for (std::size_t x = 0; x < row.size(); ++x)
        row[x] = gain * chroma_scale.level_of(above[x] * down.weights[0] + below[x] * down.weights[1]);
    };
    interpolate(plane(1), matrix_.blue_gain(), blues);
    interpolate(plane(2), matrix_.red_gain(), reds);
    const Sample* alphas = channels == 4 ? plane(3).row<Sample>(y) : nullptr;
    for (int x = 0; x < width; ++x, pixel += channels) {
      const auto& [places, weights, count] = chroma_at_column_[x];
      const float luma = luma_scale.level_of(lumas[x]);
      const float blue = blues[places[0]] * weights[0] + blues[places[1]] * weights[1];
      const float red = reds[places[0]] * weights[0] + reds[places[1]] * weights[1];
      pixel[0] = rounded_sample<Sample>(luma + red);
      pixel[1] = rounded_sample<Sample>(luma - red * red_in_green - blue * blue_in_green);
      pixel[2] = rounded_sample<Sample>(luma + blue);
      if (alphas != nullptr) pixel[3] = alphas[x];
    }
  }
}

template <class Sample>
void VideoPicture::encode_luma_and_alpha(ConstBand picture, Span rows) {
  const PixelFormat format = picture.shape.format;
  const int width = picture.shape.width;
  const int channels = format.channels();
  const int step = format.color_channels() == 1 ? 0 : 1;  // from red to green, and on to blue
  const PlaneScale scale(header_.levels(0), white_of(format.type));
  for (int y = rows.begin; y < rows.end; ++y) {
    const auto* pixel = picture.row<Sample>(y);
    auto* lumas = plane(0).row<Sample>(y);
    Sample* alphas = planes_.size() == 4 ? plane(3).row<Sample>(y) : nullptr;
    for (int x = 0; x < width; ++x, pixel += channels) {
      const float green = pixel[step];
      const float luma =
          green + (pixel[0] - green) * matrix_.red + (pixel[step + step] - green) * matrix_.blue;
      lumas[x] = rounded_sample<Sample>(scale.sample_of(luma));
      if (alphas != nullptr)
        alphas[x] = format.has_alpha() ? pixel[channels - 1] : std::numeric_limits<Sample>::max();
    }
  }
}

template <class Sample>
void VideoPicture::encode_chroma(ConstBand picture, Span rows) {
  const PixelFormat format = picture.shape.format;
  const int channels = format.channels();
  const PlaneScale scale(header_.levels(1), white_of(format.type));
  const float red_gain = 1 / matrix_.red_gain();
  const float blue_gain = 1 / matrix_.blue_gain();
  // These rows hold red and blue less green, which are 0 in a grey picture.
  std::vector<float> blues(picture.shape.width);
  std::vector<float> reds(picture.shape.width);
  for (int y = rows.begin; y < rows.end; ++y) {
    std::ranges::fill(blues, 0.0F);
    std::ranges::fill(reds, 0.0F);
    const Mix down = pixels_of_chroma(1, y);
    for (int tap = 0; tap < down.count && format.color_channels() > 1; ++tap) {
      const auto* pixel = picture.row<Sample>(down.places[tap]);
      for (std::size_t x = 0; x < reds.size(); ++x, pixel += channels) {
        reds[x] += static_cast<float>(pixel[0] - pixel[1]) * down.weights[tap];
        blues[x] += static_cast<float>(pixel[2] - pixel[1]) * down.weights[tap];
      }
    }
    auto* blue_samples = plane(1).row<Sample>(y);
    auto* red_samples = plane(2).row<Sample>(y);
    for (const Mix& across : columns_of_chroma_) {
      float red = 0;
      float blue = 0;
      for (int tap = 0; tap < across.count; ++tap) {
        red += reds[across.places[tap]] * across.weights[tap];
        blue += blues[across.places[tap]] * across.weights[tap];
      }
      const float luma = red * matrix_.red + blue * matrix_.blue;
      *blue_samples++ = rounded_sample<Sample>(scale.sample_of((blue - luma) * blue_gain));
      *red_samples++ = rounded_sample<Sample>(scale.sample_of((red - luma) * red_gain));
    }
  }
}

template <class Sample>
void VideoPicture::recode_planes(std::span<const ConstBand> planes, ColorMatrix from) {
  const PlaneScale scale(header_.levels(1), 1);
  // Grey is the same in every matrix, so the change of luma depends on chroma alone.
  const float greens = matrix_.green() / from.green();
  const float by_blue = (matrix_.blue - greens * from.blue) * from.blue_gain();
  const float by_red = (matrix_.red - greens * from.red) * from.red_gain();
  const auto luma_change = [=](float blue, float red) { return blue * by_blue + red * by_red; };
  in_parallel(header_.size.height, [&](Span rows) {
    const auto span = static_cast<float>(header_.levels(0).span);
    std::vector<float> changes(columns_of_chroma_.size());
    for (int y = rows.begin; y < rows.end; ++y) {
      const Mix down = chroma_at_pixel(1, y);
      std::ranges::fill(changes, 0.0F);
      for (int tap = 0; tap < down.count; ++tap) {
        const auto* blues = planes[1].row<Sample>(down.places[tap]);
        const auto* reds = planes[2].row<Sample>(down.places[tap]);
        for (std::size_t x = 0; x < changes.size(); ++x)
          changes[x] +=
              luma_change(scale.level_of(blues[x]), scale.level_of(reds[x])) * span * down.weights[tap];
      }
      const auto* old_luma = planes[0].row<Sample>(y);
      auto* luma = plane(0).row<Sample>(y);
      for (const auto& [places, weights, count] : chroma_at_column_)
        *luma++ = rounded_sample<Sample>(*old_luma++ + changes[places[0]] * weights[0] +
                                         changes[places[1]] * weights[1]);
    }
  });
  in_parallel(planes[1].shape.height, [&](Span rows) {
    const int width = planes[1].shape.width;
    const float blue_gain = 1 / matrix_.blue_gain();
    const float red_gain = 1 / matrix_.red_gain();
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* old_blues = planes[1].row<Sample>(y);
      const auto* old_reds = planes[2].row<Sample>(y);
      auto* blues = plane(1).row<Sample>(y);
      auto* reds = plane(2).row<Sample>(y);
      for (int x = 0; x < width; ++x) {
        const float blue = scale.level_of(old_blues[x]);
        const float red = scale.level_of(old_reds[x]);
        const float change = luma_change(blue, red);
        blues[x] = rounded_sample<Sample>(scale.sample_of((blue * from.blue_gain() - change) * blue_gain));
        reds[x] = rounded_sample<Sample>(scale.sample_of((red * from.red_gain() - change) * red_gain));
      }
    }
  });
}

void VideoPicture::recode(std::span<const ConstBand> planes, ColorMatrix from) {
  header_.bits > 8 ? recode_planes<std::uint16_t>(planes, from) : recode_planes<std::uint8_t>(planes, from);
  if (planes.size() == 4) copy_rows(planes[3], plane(3));
}

void VideoPicture::decode(Band picture) {
  in_parallel(header_.size.height, [&](Span rows) {
    header_.bits > 8 ? decode_rows<std::uint16_t>(picture, rows) : decode_rows<std::uint8_t>(picture, rows);
  });
}

void VideoPicture::encode(ConstBand picture) {
  in_parallel(header_.size.height, [&](Span rows) {
    header_.bits > 8 ? encode_luma_and_alpha<std::uint16_t>(picture, rows)
                     : encode_luma_and_alpha<std::uint8_t>(picture, rows);
  });
  if (planes_.size() == 1) return;
  in_parallel(header_.shape_of(1).height, [&](Span rows) {
    header_.bits > 8 ? encode_chroma<std::uint16_t>(picture, rows)
                     : encode_chroma<std::uint8_t>(picture, rows);
  });
}

}  // namespace imgfilt

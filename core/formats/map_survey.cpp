#include "core/formats/map_survey.h"

namespace imgfilt {
namespace {

/// A decoder's rows as numbers, one row at a time.
class NumberRows {
 public:
  NumberRows(Decoder& decoder, MemoryLease& memory) : shape(decoder.shape()), decoder_(decoder) {
    memory.take(Image::bytes_for(shape, 1) + sizeof(double) * shape.row_samples(), "a row");
    row_ = Image(shape, 1);
    numbers_.resize(shape.row_samples());
  }

  /// No row may be asked for after a later one.
  const std::vector<double>& row(int y) {
    if (next_ > y) return numbers_;
    for (; next_ <= y; ++next_) decoder_.read(row_.as_rows({next_, next_ + 1}));
    load_numbers({type_of_rows(decoder_.header()), row_.band().data, numbers_.size()}, numbers_.data());
    return numbers_;
  }

  std::optional<double> nodata() const { return decoder_.header().nodata; }

  const Shape shape;

 private:
  Decoder& decoder_;
  Image row_;
  std::vector<double> numbers_;
  int next_ = 0;
};

void with_numbers(const WithRows& rows, MemoryLease& memory, const std::function<void(NumberRows&)>& use) {
  MemoryLease own(&memory);
  rows(own, [&](Decoder& decoder) {
    NumberRows numbers(decoder, own);
    use(numbers);
  });
}

/// The pixels of a larger image that a pixel of its overview touches.
Span touched_pixels(int position, int side, int larger_side) {
  return {static_cast<int>(std::int64_t{position} * larger_side / side),
          static_cast<int>(divide_up<std::int64_t>(std::int64_t{position + 1} * larger_side, side))};
}

/// One sample that is none of those that it covers shows that an overview was computed. A sample that is one
/// of them, although it is far from their mean, is a sign that it was picked.
bool has_picked_samples(NumberRows& image, NumberRows& overview) {
  const std::optional<double> nodata = image.nodata();
  constexpr int kEnoughSigns = 256;
  struct Cover {
    double sum = 0;
    int count = 0;
    bool has_sample = false;
  };
  const int channels = image.shape.format.channels();
  int signs = 0;
  for (int y = 0; y < overview.shape.height && signs < kEnoughSigns; ++y) {
    const std::vector<double>& small = overview.row(y);
    std::vector<Cover> covers(small.size());
    const Span rows = touched_pixels(y, overview.shape.height, image.shape.height);
    for (int row = rows.begin; row < rows.end; ++row) {
      const std::vector<double>& large = image.row(row);
      for (int at = 0; at < overview.shape.row_samples(); ++at) {
        const Span columns = touched_pixels(at / channels, overview.shape.width, image.shape.width);
        for (int x = columns.begin; x < columns.end; ++x) {
          const double value = large[x * channels + at % channels];
          if (value == nodata || is_nan(value)) continue;
          covers[at] = {covers[at].sum + value, covers[at].count + 1,
                        covers[at].has_sample || value == small[at]};
        }
      }
    }
    for (std::size_t at = 0; at < small.size(); ++at) {
      if (small[at] == nodata || is_nan(small[at]) || covers[at].count == 0) continue;
      if (!covers[at].has_sample) return false;
      if (std::fabs(covers[at].sum / covers[at].count - small[at]) > 0.5) ++signs;
    }
  }
  return signs > 0;
}

}  // namespace

bool has_nan(const WithRows& image, MemoryLease& memory) {
  bool is_found = false;
  MemoryLease own(&memory);
  image(own, [&](Decoder& decoder) {
    const Shape shape = decoder.shape();
    const int height = default_block_rows(shape);
    own.take(Image::bytes_for(shape, height), "a strip");
    Image block(shape, height);
    for (int top = 0; top < shape.height && !is_found; top += height) {
      const Band rows = block.as_rows({top, std::min(top + height, shape.height)});
      decoder.read(rows);
      for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
        const float* const row = rows.row<float>(y);
        is_found |=
            std::count_if(row, row + shape.row_samples(), [](float sample) { return is_nan(sample); }) > 0;
      }
    }
  });
  return is_found;
}

bool is_picked_overview(const WithRows& image, const WithRows& overview, MemoryLease& memory) {
  bool is_picked = false;
  with_numbers(image, memory, [&](NumberRows& large) {
    with_numbers(overview, memory, [&](NumberRows& small) {
      is_picked = small.shape.format == large.shape.format && has_picked_samples(large, small);
    });
  });
  return is_picked;
}

std::optional<double> find_unused_value(const WithRows& image, const WithRows& mask,
                                        std::vector<double> candidates, MemoryLease& memory) {
  with_numbers(image, memory, [&](NumberRows& samples) {
    with_numbers(mask, memory, [&](NumberRows& flags) {
      const int samples_per_flag = samples.shape.row_samples() / flags.shape.row_samples();
      for (int y = 0; y < samples.shape.height && !candidates.empty(); ++y) {
        const std::vector<double>& row = samples.row(y);
        const std::vector<double>& is_valid = flags.row(y);
        for (std::size_t at = 0; at < row.size(); ++at) {
          if (is_valid[at / samples_per_flag] != 0) std::erase(candidates, row[at]);
        }
      }
    });
  });
  return candidates.empty() ? std::nullopt : std::optional(candidates[0]);
}

}  // namespace imgfilt

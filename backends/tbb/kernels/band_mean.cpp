// BandMean on a few columns at a time, with the channels apart, in loops that the compiler vectorises.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/band_mean.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

class BandMeanKernel final : public RowKernel {
 public:
  explicit BandMeanKernel(const Node& node)
      : op_(std::get<BandMean>(node.operation)),
        channels_(node.input.channels()),
        halo_(op_.halo().x),
        pitch_(kColumns + 2 * halo_),
        planes_(static_cast<std::size_t>(pitch_ * (2 * halo_ + 1) * channels_)),
        sums_(static_cast<std::size_t>(kColumns * channels_)) {}

  void run(const RowCall& call) override {
    const int step = kColumns - 2 * op_.patch_radius;
    for (int left = 0; left < call.width; left += step) {
      const int count = std::min(step, call.width - left);
      split(call, left, count);
      std::ranges::fill(sums_, 0.0F);
      float totals[kColumns] = {};
      for (int dy = -op_.radius; dy <= op_.radius; ++dy) {
        for (int dx = -op_.radius; dx <= op_.radius; ++dx) {
          if (op_.holds(dx, dy)) add_neighbour(dx, dy, totals);
        }
      }
      const float* own = call.row<float>(0) + left * channels_;
      float* out = reinterpret_cast<float*>(call.output[0]) + left * channels_;
      for (int x = 0; x < count; ++x) {
        for (int c = 0; c < channels_; ++c)
          *out++ = BandMean::mean(*own++, sums_.begin()[c * kColumns + x], c < op_.channels ? totals[x] : 0);
      }
    }
  }

 private:
  static constexpr int kColumns = kBandMeanColumns;

  float* plane(int channel, int dy) {
    return planes_.data() + (channel * (2 * halo_ + 1) + dy + halo_) * pitch_ + halo_;
  }

  /// A hidden pixel becomes NaN, and so has no distance from any other.
  void split(const RowCall& call, int left, int count) {
    for (int dy = -halo_; dy <= halo_; ++dy) {
      const float* pixels = call.row<float>(dy) + left * channels_;
      for (int c = 0; c < op_.channels; ++c) {
        float* to = plane(c, dy);
        for (int x = -halo_; x < count + halo_; ++x)
          to[x] = op_.skips_transparent && pixels[x * channels_ + op_.channels] == 0
                      ? NAN
                      : pixels[x * channels_ + c];
      }
    }
  }

  __attribute__((flatten)) void add_neighbour(int dx, int dy, float* HWY_RESTRICT totals) {
    const BandMean op = op_;
    const int patch = op.patch_radius;
    // These three start `patch` columns to the left of the first pixel.
    float columns[2 * kColumns] = {};
    float pairs[2 * kColumns] = {};
    float central[2 * kColumns] = {};
    for (int y = -patch; y <= patch; ++y) {
      float distances[kColumns] = {};
      for (int c = 0; c < op.channels; ++c) {
        const float* own = plane(c, y) - patch;
        const float* other = plane(c, y + dy) - patch + dx;
        for (int x = 0; x < kColumns; ++x) distances[x] += op.term(other[x] - own[x]);
      }
      for (int x = 0; x < kColumns; ++x) {
        columns[x] += is_nan(distances[x]) ? 0 : distances[x];
        pairs[x] += is_nan(distances[x]) ? 0.0F : 1.0F;
      }
      if (y == 0) std::copy_n(distances, kColumns, central);
    }
    float shares[kColumns] = {};
    float counts[kColumns] = {};
    for (int column = 0; column <= 2 * patch; ++column) {
      for (int x = 0; x < kColumns; ++x) shares[x] += columns[x + column], counts[x] += pairs[x + column];
    }
    for (int x = 0; x < kColumns; ++x) {
      const float share = op.weight(dx, dy, shares[x], counts[x]);
      totals[x] += shares[x] = is_nan(central[x + patch]) ? 0 : share;
    }
    for (int c = 0; c < op.channels; ++c) {
      const float* own = plane(c, 0);
      const float* other = plane(c, dy) + dx;
      float* HWY_RESTRICT sums = sums_.data() + c * kColumns;
      for (int x = 0; x < kColumns; ++x) {
        const float part = shares[x] * (other[x] - own[x]);
        sums[x] += shares[x] > 0 ? part : 0;
      }
    }
  }

  const BandMean& op_;
  int channels_;
  int halo_;
  int pitch_;
  std::vector<float> planes_;
  std::vector<float> sums_;
};

}  // namespace

std::unique_ptr<RowKernel> make_band_mean(const Node& node, int /*max_width*/) {
  return std::make_unique<BandMeanKernel>(node);
}

Stage stage_for_band_mean(const Node& node, const BandMean& op) {
  const auto margin = static_cast<std::size_t>(2 * op.halo().x);
  return {.make_kernel = make_band_mean,
          .algorithm = "each neighbour in turn, with the channels apart",
          .nanoseconds = 0.4 * op.radius * op.radius * (2 * op.patch_radius + 3),
          .scratch_bytes = (kBandMeanColumns + margin) * (margin + 2) * node.input.pixel_bytes()};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(BandMean, stage_for_band_mean)

// Each void looks along its row, its column and both diagonals for the nearest valid sample on either side.
// Where it finds both, it interpolates between them, so that a sloping plane is filled exactly. The nearer a
// line's samples are, the more it counts.

#include "core/base/thread_pool.h"
#include "core/global/global_step.h"
#include "core/io/tiled_frame.h"

namespace imgfilt {
namespace {

/// The second four are the opposites of the first.
constexpr Offset kRays[] = {{-1, 0}, {0, -1}, {-1, -1}, {1, -1}, {1, 0}, {0, 1}, {1, 1}, {-1, 1}};
constexpr std::size_t kLines = std::size(kRays) / 2;
constexpr int kFilledSide = 256;

/// Fills one channel of one tile.
template <class Sample>
class TileFiller {
 public:
  TileFiller(const FillVoids& op, float nodata, ConstBand source, int channel)
      : op_(op), nodata_(nodata), source_(source), channel_(channel) {}

  /// `made` is in the source's columns.
  void fill(Region made, Band target) const {
    std::optional<Region> voids;
    for (int y = made.rows.begin; y < made.rows.end; ++y) {
      for (int x = made.columns.begin; x < made.columns.end; ++x) {
        if (const Region one{{x, x + 1}, {y, y + 1}}; is_missing(x, y)) voids = one.hull(voids.value_or(one));
      }
    }
    if (!voids) return;
    std::array<std::vector<std::int16_t>, std::size(kRays)> steps;
    std::ranges::transform(kRays, steps.begin(), [&](Offset ray) { return steps_along(ray, *voids); });
    std::size_t place = 0;
    for (int y = voids->rows.begin; y < voids->rows.end; ++y) {
      for (int x = voids->columns.begin; x < voids->columns.end; ++x, ++place) {
        if (steps[0][place] == 0) continue;
        Sights sights;
        for (std::size_t ray = 0; ray < sights.size(); ++ray)
          sights[ray] = sight_of(x, y, kRays[ray], steps[ray][place]);
        target.row<Sample>(y)[(x - made.columns.begin) * channels() + channel_] = value_from(sights);
      }
    }
  }

 private:
  struct Sight {
    double distance = INFINITY;
    double value = 0;
  };
  using Sights = std::array<Sight, std::size(kRays)>;

  int channels() const { return source_.shape.format.channels(); }
  Sample at(int x, int y) const { return source_.row<Sample>(y)[x * channels() + channel_]; }
  bool is_missing(int x, int y) const { return is_nan(at(x, y)) || is_void(at(x, y), nodata_); }

  /// For each pixel of the region, the steps to the nearest valid one in that direction. More than the reach
  /// stands for none.
  std::vector<std::int16_t> steps_along(Offset ray, Region region) const {
    const auto none = static_cast<std::int16_t>(op_.reach + 1);
    const auto stretched = [&](Span span, int way) { return span.hull(span.moved(way * op_.reach)); };
    const Span columns = stretched(region.columns, ray.dx).within({0, source_.shape.width});
    const Span rows = stretched(region.rows, ray.dy).within(source_.rows);
    std::vector<std::int16_t> all(static_cast<std::size_t>(region.size().width) *
                                  static_cast<std::size_t>(region.size().height));
    std::vector<std::int16_t> last(static_cast<std::size_t>(columns.size()) + 2, none);
    std::vector<std::int16_t> own = last;
    for (int turn = 0; turn < rows.size(); ++turn, last.swap(own)) {
      const int y = ray.dy > 0 ? rows.end - 1 - turn : rows.begin + turn;
      const std::int16_t* before = (ray.dy == 0 ? own : last).data() + 1 + ray.dx;
      for (int count = 0; count < columns.size(); ++count) {
        const int x = ray.dx > 0 ? columns.size() - 1 - count : count;
        own.begin()[x + 1] = static_cast<std::int16_t>(
            is_missing(columns.begin + x, y) ? std::min<int>(before[x] + 1, none) : 0);
      }
      if (region.rows.contains({y, y + 1}))
        std::copy_n(own.begin() + 1 + region.columns.begin - columns.begin, region.columns.size(),
                    all.begin() + (y - region.rows.begin) * region.columns.size());
    }
    return all;
  }

  Sight sight_of(int x, int y, Offset ray, int steps) const {
    const double distance = ray.dx * ray.dy == 0 ? steps : steps * std::numbers::sqrt2;
    return distance > op_.reach
               ? Sight()
               : Sight{distance, static_cast<double>(at(x + steps * ray.dx, y + steps * ray.dy))};
  }

  Sample value_from(const Sights& sights) const {
    const Sight nearest = std::ranges::min(sights, {}, &Sight::distance);
    if (std::isinf(nearest.distance)) return static_cast<Sample>(nodata_);
    if (op_.picks) return static_cast<Sample>(nearest.value);
    const auto weight_of = [](const Sight& one) { return 1 / (one.distance * one.distance); };
    double sum = 0;  // of differences from the nearest, so that flat ground stays exactly flat
    double weights = 0;
    for (std::size_t line = 0; line < kLines; ++line) {
      const Sight a = sights[line];
      const Sight b = sights[line + kLines];
      if (std::isinf(a.distance + b.distance)) continue;
      const double weight = weight_of(a) + weight_of(b);
      sum +=
          weight * (a.value - nearest.value + (b.value - a.value) * a.distance / (a.distance + b.distance));
      weights += weight;
    }
    // At a coast or at the image's edge, there may be samples on one side only.
    for (const Sight& one : std::span(sights).first(weights == 0 ? sights.size() : 0))
      sum += weight_of(one) * (one.value - nearest.value), weights += weight_of(one);
    const auto result = to_sample<Sample>(nearest.value + sum / weights);
    return is_void(result, nodata_) ? static_cast<Sample>(beside_nodata(nodata_, source_.shape.format.type))
                                    : result;
  }

  const FillVoids& op_;
  float nodata_;
  ConstBand source_;
  int channel_;
};

class VoidFiller final : public GlobalStep {
 public:
  VoidFiller(const Request& request, const FillVoids& op)
      : GlobalStep(request, 16),
        store_(request.make_store(request.input)),
        tiles_(store_, recipe_for(request, op), request.memory) {
    request.memory.take(sizeof(std::int16_t) * std::size(kRays) * kFilledSide * kFilledSide *
                            static_cast<std::size_t>(available_threads()),
                        "a tile for each thread");
  }

  void absorb(ConstBand rows) override { store_->write_rows(rows); }
  void emit(int /*z*/, Band rows) override { tiles_.read(rows); }
  int emitted_rows() const override {
    return std::min(tiles_.band_rows(), std::max(static_cast<int>((8 << 20) / shape().row_bytes()), 16));
  }

 private:
  static TileRecipe recipe_for(const Request& request, const FillVoids& op) {
    const Shape shape = request.input;
    const auto source_of = [=](Region made) {
      return Region{made.columns.grown(op.reach), made.rows.grown(op.reach)}.within(all_of(shape.size()));
    };
    const auto make = [op, nodata = request.nodata.value_or(NAN)](ConstBand source, Region from, Band target,
                                                                  Region made) {
      made.columns = made.columns.moved(-from.columns.begin);
      copy_rows(source.only(made.columns), target);
      if (is_nan(nodata) && is_integer(source.shape.format.type)) return;
      with_file_sample_type(source.shape.format.type, [&]<class Sample>(Sample) {
        for (int channel = 0; channel < source.shape.format.color_channels(); ++channel)
          TileFiller<Sample>(op, nodata, source, channel).fill(made, target);
      });
    };
    const int side = kFilledSide + 2 * op.reach;
    return {shape,
            {kFilledSide, kFilledSide},
            Image::bytes_for(shape.with(Size{std::min(side, shape.width), 1}), std::min(side, shape.height)),
            source_of,
            make};
  }

  std::shared_ptr<Store> store_;
  TiledFrame tiles_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const FillVoids& directive, const GlobalStep::Request& request) {
  return std::make_unique<VoidFiller>(request, directive);
}

}  // namespace imgfilt

// The exact Euclidean distance, one axis at a time (Meijster, Roerdink and Hesselink 2000). Along the slowest
// axis, which is y in an image and z in a volume, bits say where the background is. Along each other axis,
// the squared distance is the lower envelope of a parabola for each sample.

#include <bit>

#include "core/base/thread_pool.h"
#include "core/global/global_step.h"
#include "core/global/objects/parabolas.h"
#include "core/global/objects/runs.h"

namespace imgfilt {
namespace {

constexpr int kGroup = 64;
constexpr int kFar = 1 << 30;

/// One line along the slowest axis, within a group of 64 places on it.
struct Skewer {
  /// How far the background is from one of those places. It is at least kFar if the line has none.
  int steps_from(int place) const {
    const std::uint64_t earlier = background << (kGroup - 1 - place);
    const std::uint64_t later = background >> place;
    return std::min(earlier != 0 ? std::countl_zero(earlier) : place + before,
                    later != 0 ? std::countr_zero(later) : kGroup - 1 - place + after);
  }

  std::uint64_t background;
  int before;  // the steps from the group's first place to the background before it
  int after;   // and from its last place to that after it
};

/// For each of these places in turn, the steps of all skewers, up to the reach of a NearbySearch. The loops
/// work on bytes, so that they are vectorised.
std::vector<std::uint8_t> nearby_steps(const std::vector<Skewer>& skewers, Span places) {
  constexpr std::uint8_t kReach = NearbySearch::kReach;
  const std::size_t count = skewers.size();
  std::vector<std::uint8_t> steps(count * static_cast<std::size_t>(places.size()));
  const auto row = [&](int place) {
    return steps.data() + count * static_cast<std::size_t>(place - places.begin);
  };
  for (const int place : {places.begin, places.end - 1})
    std::ranges::transform(skewers, row(place), [=](const Skewer& one) {
      return static_cast<std::uint8_t>(std::min<int>(one.steps_from(place), kReach));
    });
  std::vector<std::uint8_t> bits(count);
  for (int place = places.begin + 1; place < places.end - 1; ++place) {
    if (place == places.begin + 1 || place % 8 == 0)
      std::ranges::transform(skewers, bits.begin(), [=](const Skewer& one) {
        return static_cast<std::uint8_t>(one.background >> place / 8 * 8);
      });
    std::transform(bits.begin(), bits.end(), row(place - 1), row(place),
                   [bit = static_cast<std::uint8_t>(1 << place % 8)](std::uint8_t own, std::uint8_t before) {
                     const std::uint8_t further =
                         std::min(static_cast<std::uint8_t>(before + 1), std::uint8_t{kReach});
                     return (own & bit) != 0 ? std::uint8_t{0} : further;
                   });
  }
  for (int place = places.end - 2; place > places.begin; --place)
    std::transform(row(place), row(place + 1), row(place + 1), row(place),
                   [](std::uint8_t own, std::uint8_t after) {
                     return std::min(own, static_cast<std::uint8_t>(after + 1));
                   });
  return steps;
}

template <class Square>
class DistanceTransform final : public GlobalStep {
 public:
  DistanceTransform(const Request& request, const Distance& directive)
      : GlobalStep(request, request.slices > 1 ? RunFinder::band_rows(request.input) : kGroup),
        width_(request.input.width),
        height_(request.input.height),
        depth_(request.slices),
        lines_(static_cast<std::size_t>(width_) * static_cast<std::size_t>(is_volume() ? height_ : 1)),
        finder_{request.nodata, request.wide, false, RunFinder::Wanted::background} {
    std::ranges::transform(directive.sides, weights_.begin(),
                           [](double side) { return static_cast<Square>(side * side); });
    const auto threads = static_cast<std::size_t>(available_threads());
    const auto longest = static_cast<std::size_t>(std::max(width_, is_volume() ? height_ : 0));
    request.memory.take(lines_ * (sizeof(Skewer) + sizeof(Square) + kPlanes + sizeof(int)) +
                            threads * longest * (kColumnsAtOnce + 6) * sizeof(Square),
                        is_volume() ? "the distances in one slice" : "the distances in one row");
    spill_.emplace(request.memory, request.most_in_memory);
    if (request.memory.is_rehearsal()) return;
    groups_.resize(static_cast<std::size_t>(divide_up(is_volume() ? depth_ : height_, kGroup)));
    if (is_volume()) planes_.resize(kPlanes * lines_);
  }

  void absorb(ConstBand rows) override {
    const auto width = static_cast<std::size_t>(width_);
    std::vector<std::uint8_t> flags(width);
    std::vector<std::uint8_t> own_planes(is_volume() ? 0 : kPlanes * width);
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      finder_.mark(rows, y, flags.data());
      const int place = (is_volume() ? slices_seen_ : y) % kGroup;
      std::uint8_t* plane =
          (is_volume() ? &planes_[static_cast<std::size_t>(y) * width] : own_planes.data()) +
          static_cast<std::size_t>(place / 8) * lines_;
      const auto bit = static_cast<std::uint8_t>(1 << place % 8);
      std::transform(flags.begin(), flags.end(), plane, plane, [bit](std::uint8_t flag, std::uint8_t bits) {
        return static_cast<std::uint8_t>(bits | (-flag & bit));
      });
    }
    if (!is_volume()) keep_group(rows.rows.begin / kGroup, own_planes);
  }

  void join(Span rows) override {
    if (!is_volume() || rows.end < height_) return;
    if (++slices_seen_ % kGroup != 0 && slices_seen_ < depth_) return;
    keep_group((slices_seen_ - 1) / kGroup, planes_);
    std::ranges::fill(planes_, 0);
  }

  void solve() override {
    std::vector<std::uint8_t>().swap(planes_);
    std::vector<int> steps(lines_, kFar);
    const auto sweep = [&](Group& group, Spill::Kept<int>& kept, const auto& steps_from_end) {
      kept = spill_.value().keep(steps);
      std::ranges::transform(spill_.value().read(group.background), steps, steps.begin(),
                             [&](std::uint64_t bits, int earlier) {
                               return bits != 0 ? steps_from_end(bits) + 1 : std::min(earlier + kGroup, kFar);
                             });
    };
    for (Group& group : groups_)
      sweep(group, group.before, [](std::uint64_t bits) { return std::countl_zero(bits); });
    steps.assign(lines_, kFar);
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group)
      sweep(*group, group->after, [](std::uint64_t bits) { return std::countr_zero(bits); });
  }

  void emit(int z, Band band) override {
    if (is_volume() && z != slice_) measure_slice(z);
    const int first = band.rows.begin / kRowsAtOnce;
    for_each_in_parallel(divide_up(band.rows.end, kRowsAtOnce) - first, [&](int index) {
      const Span rows = Span{0, kRowsAtOnce}.moved((first + index) * kRowsAtOnce).within(band.rows);
      const std::vector<Skewer> skewers =
          is_volume() ? std::vector<Skewer>() : skewers_of(rows.begin / kGroup);
      std::vector<Square> squares(static_cast<std::size_t>(width_));
      Envelope<Square> envelope(width_);
      NearbySearch nearby(width_);
      const std::vector<std::uint8_t> steps =
          kIsWhole ? nearby_steps(skewers, rows.moved(-rows.begin / kGroup * kGroup))
                   : std::vector<std::uint8_t>();
      // Once a row holds a large object, the next ones probably do too.
      bool is_near = kIsWhole;
      for (int y = rows.begin; y < rows.end; ++y) {
        if (is_near && is_volume())
          std::transform(squares_.begin() + std::int64_t{y} * width_,
                         squares_.begin() + std::int64_t{y + 1} * width_, nearby.across().begin(),
                         [](Square one) {
                           return static_cast<std::int16_t>(std::min<Square>(one, NearbySearch::kBeyond));
                         });
        else if (is_near)
          std::transform(steps.begin() + (y - rows.begin) * width_,
                         steps.begin() + (y + 1 - rows.begin) * width_, nearby.across().begin(),
                         [](std::uint8_t one) { return static_cast<std::int16_t>(one * one); });
        is_near = is_near && nearby.run();
        if (is_near) {
          std::ranges::transform(nearby.found(), band.row<float>(y),
                                 [](float one) { return std::sqrt(one); });
          continue;
        }
        if (is_volume())
          std::copy_n(squares_.begin() + std::int64_t{y} * width_, width_, squares.begin());
        else
          std::ranges::transform(skewers, squares.begin(),
                                 [&](const Skewer& one) { return square_of(one, y % kGroup, weights_[1]); });
        envelope.apply(squares, weights_[0]);
        std::ranges::transform(squares, band.row<float>(y), [](Square one) {
          return one == 0       ? 0
                 : one == kNone ? INFINITY
                                : static_cast<float>(std::sqrt(static_cast<double>(one)));
        });
      }
    });
  }

  int emitted_rows() const override { return kGroup; }

 private:
  static constexpr Square kNone = Envelope<Square>::kNone;
  /// While a group is absorbed, its bits lie in planes of bytes, which a whole vector of flags can be added
  /// to.
  static constexpr std::size_t kPlanes = kGroup / 8;
  static constexpr int kColumnsAtOnce = 16;
  static constexpr int kRowsAtOnce = kGroup / 2;
  static constexpr bool kIsWhole = std::is_integral_v<Square>;

  struct Group {
    Spill::Kept<std::uint64_t> background;
    Spill::Kept<int> before;
    Spill::Kept<int> after;
  };

  bool is_volume() const { return depth_ > 1; }

  static Square square_of(const Skewer& skewer, int place, Square weight) {
    if ((skewer.background >> place & 1) != 0) return 0;
    const int steps = skewer.steps_from(place);
    return steps >= kFar ? kNone : weight * steps * steps;
  }

  void keep_group(int index, const std::vector<std::uint8_t>& planes) {
    std::vector<std::uint64_t> bits(lines_);
    for (std::size_t plane = 0; plane < kPlanes; ++plane) {
      for (std::size_t line = 0; line < bits.size(); ++line)
        bits[line] |= std::uint64_t{planes[plane * bits.size() + line]} << 8 * plane;
    }
    groups_.begin()[index].background = spill_.value().keep(std::move(bits));
  }

  std::vector<Skewer> skewers_of(int index) const {
    const Group& group = groups_.begin()[index];
    std::vector<Skewer> skewers(lines_);
    const auto take = [&](const auto& kept, auto member) {
      for (auto skewer = skewers.begin(); const auto value : spill_.value().read(kept))
        (*skewer++).*member = value;
    };
    take(group.background, &Skewer::background);
    take(group.before, &Skewer::before);
    take(group.after, &Skewer::after);
    return skewers;
  }

  /// Finds the squared distances of a slice along z and y.
  void measure_slice(int z) {
    if (slice_ < 0 || z / kGroup != slice_ / kGroup) {
      std::vector<Skewer>().swap(skewers_);
      skewers_ = skewers_of(z / kGroup);
    }
    slice_ = z;
    squares_.resize(lines_);
    const auto width = static_cast<std::size_t>(width_);
    const auto height = static_cast<std::size_t>(height_);
    for_each_in_parallel(divide_up(width_, kColumnsAtOnce), [&](int index) {
      const auto left = static_cast<std::size_t>(index) * kColumnsAtOnce;
      const std::size_t count = std::min<std::size_t>(kColumnsAtOnce, width - left);
      std::vector<Square> columns(count * height);
      Envelope<Square> envelope(height_);
      for (std::size_t y = 0; y < height; ++y) {
        for (std::size_t x = 0; x < count; ++x)
          columns[x * height + y] = square_of(skewers_[y * width + left + x], z % kGroup, weights_[2]);
      }
      for (std::size_t x = 0; x < count; ++x) envelope.apply({&columns[x * height], height}, weights_[1]);
      for (std::size_t y = 0; y < height; ++y) {
        for (std::size_t x = 0; x < count; ++x) squares_[y * width + left + x] = columns[x * height + y];
      }
    });
  }

  int width_;
  int height_;
  int depth_;
  std::size_t lines_;  // along the slowest axis
  RunFinder finder_;
  std::array<Square, 3> weights_{};
  std::optional<Spill> spill_;
  std::vector<Group> groups_;
  // Only for a volume:
  std::vector<std::uint8_t> planes_;
  int slices_seen_ = 0;
  int slice_ = -1;  // that was emitted last
  std::vector<Skewer> skewers_;
  std::vector<Square> squares_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Distance& directive, const GlobalStep::Request& request) {
  if (directive.sides == Distance().sides)
    return std::make_unique<DistanceTransform<std::int64_t>>(request, directive);
  return std::make_unique<DistanceTransform<double>>(request, directive);
}

}  // namespace imgfilt

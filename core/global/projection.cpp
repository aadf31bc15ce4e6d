#include "core/global/projection.h"

namespace imgfilt {
namespace {

/// Keeps a running total for each sample: a sum in f64, which is exact for integers, an order key, or some
/// flags.
template <class Sample, Project::Kind kKind>
class Projection final : public GlobalStep {
 public:
  explicit Projection(const Request& request)
      : GlobalStep(request, 16), shape_(request.input), nodata_(request.nodata), slices_(request.slices) {
    const std::size_t samples = shape_.bytes() / sizeof(Sample);
    request.memory.take(samples * (sizeof(Total) + (nodata_ ? sizeof(int) : 0)),
                        "a projection is held whole, and");
    if (request.memory.is_rehearsal()) return;
    using Limits = std::numeric_limits<Total>;
    totals_.assign(samples, kIsMean || kIsFlags           ? 0
                            : kKind == Project::Kind::max ? Limits::lowest()
                                                          : Limits::max());
    voids_.resize(nodata_ ? samples : 0);
  }

  void absorb(ConstBand rows) override {
    const int count = shape_.row_samples();
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto* samples = rows.row<Sample>(y);
      Total* totals = &totals_[first_of(y)];
      if (!nodata_) {
        for (int i = 0; i < count; ++i) totals[i] = with(totals[i], samples[i]);
        continue;
      }
      const float nodata = *nodata_;
      int* voids = &voids_[first_of(y)];
      for (int i = 0; i < count; ++i) {
        const bool is_left_out = is_void(samples[i], nodata);
        voids[i] += is_left_out ? 1 : 0;
        totals[i] = is_left_out ? totals[i] : with(totals[i], samples[i]);
      }
    }
  }

  void emit(int /*z*/, Band band) override {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      for (int i = 0; i < shape_.row_samples(); ++i)
        band.row<Sample>(y)[i] = result_at(first_of(y) + static_cast<std::size_t>(i));
    }
  }

 private:
  static constexpr bool kIsMean = kKind == Project::Kind::mean;
  static constexpr bool kIsFlags = kKind == Project::Kind::all_flags;
  using Total = std::conditional_t<kIsMean, double, decltype(order_key(Sample{}))>;

  static Total with(Total total, Sample sample) {
    if constexpr (kIsMean)
      return total + sample;
    else if constexpr (kIsFlags)
      return static_cast<Total>(total | to_sample<std::int32_t>(static_cast<double>(sample)));
    else
      return kKind == Project::Kind::max ? std::max(total, order_key(sample))
                                         : std::min(total, order_key(sample));
  }

  std::size_t first_of(int y) const {
    return static_cast<std::size_t>(y) * static_cast<std::size_t>(shape_.row_samples());
  }

  Sample result_at(std::size_t index) const {
    const int count = slices_ - (nodata_ ? voids_[index] : 0);
    if (nodata_ && count == 0) return static_cast<Sample>(*nodata_);
    if constexpr (kIsMean) {
      const auto mean = to_sample<Sample>(totals_[index] / count);
      return nodata_ && is_void(mean, *nodata_)
                 ? static_cast<Sample>(beside_nodata(*nodata_, shape_.format.type))
                 : mean;
    } else {
      return kIsFlags ? static_cast<Sample>(totals_[index]) : from_order_key<Sample>(totals_[index]);
    }
  }

  Shape shape_;
  std::optional<float> nodata_;
  int slices_;
  std::vector<Total> totals_;
  std::vector<int> voids_;
};

/// A projection that only picks, of numbers that f32 would round.
template <class Number>
class WideProjection final : public GlobalStep {
 public:
  WideProjection(const Request& request, const WideNumbers& wide, Project::Kind kind)
      : GlobalStep(request, 16), voids_(wide), kind_(kind) {
    request.memory.take(Image::bytes_for(shape(), shape().height), "a projection is held whole, and");
    if (request.memory.is_rehearsal()) return;
    best_ = Image(shape());
    slices_seen_.resize(static_cast<std::size_t>(shape().height));
  }

  void absorb(ConstBand rows) override {
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const bool is_first = slices_seen_.begin()[y]++ == 0;
      const auto* numbers = rows.row<Number>(y);
      auto* best = best_.band().row<Number>(y);
      for (int i = 0; i < rows.shape.row_samples(); ++i) {
        if (voids_.contains(numbers[i]) && !is_first) continue;
        best[i] = is_first || voids_.contains(best[i]) ? numbers[i] : joined(best[i], numbers[i]);
      }
    }
  }

  void emit(int /*z*/, Band band) override { copy_rows(best_.band(), band); }

 private:
  Number joined(Number one, Number other) const {
    if constexpr (std::is_integral_v<Number>) {
      if (kind_ == Project::Kind::all_flags) return one | other;
    }
    return (wide_key(other) > wide_key(one)) == (kind_ == Project::Kind::max) ? other : one;
  }

  WideVoids<Number> voids_;
  Project::Kind kind_;
  Image best_;
  std::vector<int> slices_seen_;  // for each row
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Project& directive, const GlobalStep::Request& request) {
  using enum Project::Kind;
  if (directive.kind == median) return make_median_projection(directive, request);
  if (directive.kind == sum || directive.kind == stddev) return make_moment_projection(directive, request);
  if (const std::optional<WideNumbers>& wide = request.wide) {
    return wide->with_type([&]<class Number>(Number) -> std::unique_ptr<GlobalStep> {
      return std::make_unique<WideProjection<Number>>(request, *wide, directive.kind);
    });
  }
  return with_file_sample_type(request.input.format.type,
                               [&]<class Sample>(Sample) -> std::unique_ptr<GlobalStep> {
                                 if (directive.kind == max)
                                   return std::make_unique<Projection<Sample, max>>(request);
                                 if (directive.kind == min)
                                   return std::make_unique<Projection<Sample, min>>(request);
                                 if (directive.kind == all_flags)
                                   return std::make_unique<Projection<Sample, all_flags>>(request);
                                 return std::make_unique<Projection<Sample, mean>>(request);
                               });
}

}  // namespace imgfilt

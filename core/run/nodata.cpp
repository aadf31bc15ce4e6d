// Each channel is filtered as a grey image whose alpha is 0 at nodata. A mean weighted by that alpha is the
// mean of the valid samples, and every backend has it already.

#include "core/run/nodata.h"

#include <algorithm>

#include "core/ops/arithmetic.h"
#include "core/run/measure.h"

namespace imgfilt {
namespace {

template <class Sample>
bool is_nodata(Sample sample, float nodata) {
  const auto value = static_cast<float>(sample);
  return value == nodata || (is_nan(value) && is_nan(nodata));
}

/// A mean of valid samples can come to the nodata value. It then takes the next value.
template <class Sample>
Sample kept_valid(Sample mean, float nodata) {
  if (static_cast<float>(mean) != nodata) return mean;
  if constexpr (std::is_floating_point_v<Sample>) {
    return std::nextafter(mean, mean > 0 ? 0.0F : 1.0F);
  } else {
    return static_cast<Sample>(mean > 0 ? mean - 1 : 1);
  }
}

class NodataChain final : public PreparedGraph {
 public:
  NodataChain(std::unique_ptr<PreparedGraph> masked, std::pmr::memory_resource& memory, float nodata)
      : masked_(std::move(masked)), memory_(memory), nodata_(nodata) {}

  Phases filter(ConstBand source, Band target) override {
    const Shape shape = source.shape.with({source.shape.format.type, Color::gray_alpha});
    Image input(shape, source.rows.size(), memory_);
    Image output(shape, target.rows.size(), memory_);
    const Stopwatch clock;
    with_file_sample_type(shape.format.type, [&]<class Sample>(Sample) {
      for (int channel = 0; channel < source.shape.format.channels(); ++channel) {
        mask<Sample>(source, channel, input.as_rows(source.rows));
        masked_->filter(input.as_rows(source.rows), output.as_rows(target.rows));
        unmask<Sample>(output.as_rows(target.rows), source, channel, target);
      }
    });
    return {.compute = clock.seconds()};
  }

  std::vector<std::string> algorithms() const override { return masked_->algorithms(); }

 private:
  template <class Sample>
  void mask(ConstBand source, int channel, Band masked) const {
    const int channels = source.shape.format.channels();
    for (int y = source.rows.begin; y < source.rows.end; ++y) {
      const Sample* in = source.row<Sample>(y) + channel;
      auto* out = masked.row<Sample>(y);
      for (int x = 0; x < source.shape.width; ++x, in += channels) {
        const bool is_valid = !is_nodata(*in, nodata_);
        *out++ = is_valid ? *in : Sample{0};
        *out++ = static_cast<Sample>(is_valid ? kWhite<Sample> : 0);
      }
    }
  }

  template <class Sample>
  void unmask(ConstBand masked, ConstBand source, int channel, Band target) const {
    const int channels = source.shape.format.channels();
    for (int y = target.rows.begin; y < target.rows.end; ++y) {
      const auto* mean = masked.row<Sample>(y);
      const auto* in = source.row<Sample>(y);
      auto* out = target.row<Sample>(y);
      for (int i = channel; i < source.shape.row_samples(); i += channels, mean += 2)
        out[i] = is_nodata(in[i], nodata_) ? in[i] : kept_valid(*mean, nodata_);
    }
  }

  std::unique_ptr<PreparedGraph> masked_;
  std::pmr::memory_resource& memory_;
  float nodata_;
};

class NodataBackend final : public Backend {
 public:
  NodataBackend(Backend& backend, const std::vector<Filter>& filters, const FilterSettings& settings,
                float nodata)
      : backend_(backend), filters_(filters), settings_(settings), nodata_(nodata) {
    settings_.alpha = AlphaMode::weight;
    settings_.alpha_is = AlphaMeaning::validity;
  }

  std::string_view name() const override { return backend_.name(); }
  std::string device() const override { return backend_.device(); }
  std::vector<Span> partition(Span rows) const override { return backend_.partition(rows); }
  std::size_t strip_bytes() const override { return backend_.strip_bytes(); }

  std::unique_ptr<PreparedGraph> prepare(const Graph& chain) override {
    if (chain.steps.empty()) return backend_.prepare(chain);
    const Shape masked = chain.input.with({chain.input.format.type, Color::gray_alpha});
    return std::make_unique<NodataChain>(backend_.prepare(build_graph(filters_, settings_, masked)),
                                         backend_.memory(), nodata_);
  }

  Maximum maximum(ConstBand band) override {
    // As floats, nodata can become NaN, which the reduction skips. Floats hold every u8 and u16.
    Image room(band.shape.with({SampleType::f32, band.shape.format.color}), band.rows.size());
    const Band floats = room.as_rows(band.rows);
    with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      for (int y = band.rows.begin; y < band.rows.end; ++y) {
        std::transform(band.row<Sample>(y), band.row<Sample>(y) + band.shape.row_samples(),
                       floats.row<float>(y), [&](Sample sample) {
                         return is_nodata(sample, nodata_) ? kCanonicalNan<float>
                                                           : static_cast<float>(sample);
                       });
      }
    });
    return backend_.maximum(floats);
  }

 private:
  Backend& backend_;
  const std::vector<Filter>& filters_;
  FilterSettings settings_;
  float nodata_;
};

}  // namespace

bool has_nodata(ConstBand band, float nodata) {
  return any_sample(band, [nodata](auto sample) { return is_nodata(sample, nodata); });
}

const Filter* first_blind_to_nodata(const Graph& chain, const std::vector<Filter>& filters) {
  for (const Node& step : chain.steps) {
    if (!filters[step.filter].is_among({"box", "gaussian"})) return &filters[step.filter];
  }
  return nullptr;
}

std::unique_ptr<Backend> make_nodata_backend(Backend& backend, const std::vector<Filter>& filters,
                                             const FilterSettings& settings, float nodata) {
  return std::make_unique<NodataBackend>(backend, filters, settings, nodata);
}

}  // namespace imgfilt

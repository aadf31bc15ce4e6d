// Each channel is filtered as a grey image whose alpha is 0 at nodata. A mean weighted by that alpha is the
// mean of the valid samples, and every backend has it already.

#include "core/run/nodata.h"

#include "core/graph/schedule.h"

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

class NodataGraph final : public WrappedGraph {
 public:
  NodataGraph(std::unique_ptr<PreparedGraph> masked, const Graph& graph, float nodata)
      : WrappedGraph(std::move(masked)), schedule_(graph), placement_(graph), nodata_(nodata) {}

  Phases filter(const Sources& sources, Band target) override {
    const ConstBand source = sources.bands[0];
    const Shape shape = source.shape.with({source.shape.format.type, Color::gray_alpha});
    Image input(shape, source.rows.size(), backend.memory());
    Image output(target.shape.with(shape.format), target.rows.size(), backend.memory());
    const Stopwatch clock;
    with_file_sample_type(shape.format.type, [&]<class Sample>(Sample) {
      for (int channel = 0; channel < source.shape.format.channels(); ++channel) {
        mask<Sample>(source, channel, input.as_rows(source.rows));
        inner_->filter(input.as_rows(source.rows), output.as_rows(target.rows));
        unmask<Sample>(output.as_rows(target.rows), source, channel, target);
      }
    });
    return {.compute = clock.seconds()};
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    if (target.data != nullptr) filter(sources, target);
    const ConstBand band = target.data != nullptr ? ConstBand(target) : sources.bands[0];
    // As floats, nodata can become NaN, which reductions skip. Floats hold every u8 and u16.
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
    return backend.reduce(kind, floats);
  }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    // Two channels of input and of output, or four of floats.
    const Shape widest = schedule_.slots[0].shape.with({SampleType::f32, Color::rgba});
    return inner_->scratch_bytes(rows, calls) +
           Image::bytes_for(widest, schedule_.most_rows(0, rows) * calls);
  }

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
      const auto* in = source.row<Sample>(y + static_cast<int>(placement_.origin[1])) +
                       static_cast<int>(placement_.origin[0]) * channels;
      auto* out = target.row<Sample>(y);
      for (int i = channel; i < target.shape.row_samples(); i += channels, mean += 2)
        out[i] = is_nodata(in[i], nodata_) ? in[i] : kept_valid(*mean, nodata_);
    }
  }

  Schedule schedule_;
  Placement placement_;
  float nodata_;
};

}  // namespace

bool has_nodata(ConstBand band, float nodata) {
  return any_sample(band, [nodata](auto sample) { return is_nodata(sample, nodata); });
}

const Filter* first_blind_to_nodata(const Graph& graph, const std::vector<Filter>& filters) {
  for (const Node& node : graph.nodes) {
    if (!filters[node.filter].is_among({"box", "gaussian", "crop"})) return &filters[node.filter];
  }
  return nullptr;
}

Prepare skipping_nodata(Prepare prepare, const Recipe& recipe, float nodata) {
  return [prepare = std::move(prepare), &recipe, nodata](const Graph& graph, std::uint64_t scratch_limit) {
    FilterSettings settings = recipe.settings;
    settings.alpha = AlphaMode::weight;
    settings.alpha_is = AlphaMeaning::validity;
    // The graph may be only the part of the chain on one side of a barrier.
    std::vector<Filter> filters;
    for (std::size_t index = 0; index < recipe.filters.size(); ++index) {
      if (std::ranges::count(graph.nodes, index, &Node::filter) > 0) filters.push_back(recipe.filters[index]);
    }
    const Graph masked =
        build_graph(filters, settings, graph.input.with({graph.input.format.type, Color::gray_alpha}));
    return std::make_unique<NodataGraph>(prepare(masked, scratch_limit), graph, nodata);
  };
}

}  // namespace imgfilt

#pragma once

#include <memory>

#include "core/ops/smooth.h"

namespace imgfilt {

/// Changes the size along one axis. Each output row or column is a weighted sum of some of the input's.
struct Resample {
  struct Taps {
    std::vector<Span> spans;     // the inputs of each output; neither end ever decreases
    int longest = 0;             // the size of the longest span
    std::vector<float> weights;  // `longest` for each output

    const float* weights_of(int index) const { return weights.data() + std::ptrdiff_t{index} * longest; }
    Span read_by(Span made) const {
      return {spans.begin()[made.begin].begin, spans.begin()[made.end - 1].end};
    }
  };

  /// Long sums are made of partial sums of this many terms, which keeps their rounding errors small.
  static constexpr int kBlock = 64;

  Axis axis = Axis::x;
  Size size;         // of the output
  double scale = 1;  // input pixels per output pixel
  std::shared_ptr<const Taps> taps;
  /// If this is not 0, the input is u8, and the weights are whole numbers of 16 bits that sum to 1 / unit.
  float unit = 0;
  /// Sums the differences from the middle sample, so that a flat area of floats stays exactly flat.
  bool centred = false;
  /// The first weight is that of a span's last sample. The sums of a mirrored image then round as the image's
  /// own do.
  bool backwards = false;

  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In>&& std::is_same_v<Out, float>;
  static Halo halo() { return {}; }
  Region window() const {
    const Span longest{0, taps->longest + 1};
    return axis == Axis::x ? Region{longest, {}} : Region{{}, longest};
  }

  Description describe() const {
    return {axis == Axis::x ? "resample to {} columns, from up to {} each"
                            : "resample to {} rows, from up to {} each",
            numbers(taps->spans.size(), taps->longest)};
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    const int index = axis == Axis::x ? v.x : v.y;
    const Span span = taps->spans.begin()[index];
    const auto sample = [&](int tap) {
      const int distance = (backwards ? span.end - 1 - tap : span.begin + tap) - index;
      return static_cast<float>(axis == Axis::x ? v(distance, 0) : v(0, distance));
    };
    return sum_of(taps->weights_of(index), span.size(), unit, centred, sample);
  }

  template <class Sample>
  static constexpr float sum_of(const float* weights, int count, float unit, bool centred,
                                const Sample& sample) {
    if (unit != 0) {
      std::int32_t sum = 0;
      for (int tap = 0; tap < count; ++tap)
        sum += static_cast<int>(weights[tap]) * static_cast<int>(sample(tap));
      return static_cast<float>(sum) * unit;
    }
    const float centre = centred ? sample(count / 2) : 0;
    float sum = 0;
    for (int first = 0; first < count; first += kBlock) {
      float block = 0;
      for (int tap = first; tap < count && tap < first + kBlock; ++tap)
        block += weights[tap] * (sample(tap) - centre);
      sum += block;
    }
    return to_sample<float>(sum + centre);
  }
};

}  // namespace imgfilt

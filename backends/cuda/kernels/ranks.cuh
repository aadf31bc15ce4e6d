#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {

/// A word of samples in the form that min and max are fastest on: pairs of 16-bit lanes, or a float's key.
template <class Sample>
struct Ranked {
  static constexpr int kParts = sizeof(Sample) == 1 ? 2 : 1;

  uint32_t parts[kParts];

  static IMGFILT_DEVICE Ranked from_word(uint32_t word) {
    if constexpr (sizeof(Sample) == 1) {
      return {{even_bytes(word), odd_bytes(word)}};
    } else if constexpr (std::is_integral_v<Sample>) {
      return {{word}};
    } else {
      return {{static_cast<uint32_t>(order_key(bits_as<float>(word)))}};
    }
  }

  IMGFILT_DEVICE uint32_t word() const {
    if constexpr (sizeof(Sample) == 1) {
      return join_bytes(parts[0], parts[1]);
    } else if constexpr (std::is_integral_v<Sample>) {
      return parts[0];
    } else {
      return static_cast<uint32_t>(flip_if_negative(static_cast<int32_t>(parts[0])));
    }
  }

  template <bool kGreatest>
  static IMGFILT_DEVICE uint32_t pick_part(uint32_t a, uint32_t b) {
    if constexpr (sizeof(Sample) <= 2) {
      return kGreatest ? __vmaxu2(a, b) : __vminu2(a, b);
    } else {
      const auto first = static_cast<int32_t>(a);
      const auto second = static_cast<int32_t>(b);
      return static_cast<uint32_t>(kGreatest ? max(first, second) : min(first, second));
    }
  }
};

template <bool kGreatest, class Sample>
IMGFILT_DEVICE Ranked<Sample> pick(Ranked<Sample> a, Ranked<Sample> b) {
#pragma unroll
  for (int i = 0; i < Ranked<Sample>::kParts; ++i)
    a.parts[i] = Ranked<Sample>::template pick_part<kGreatest>(a.parts[i], b.parts[i]);
  return a;
}

template <bool kGreatest, class Sample>
IMGFILT_DEVICE Ranked<Sample> pick(Ranked<Sample> a, Ranked<Sample> b, Ranked<Sample> c) {
  return pick<kGreatest>(pick<kGreatest>(a, b), c);
}

/// Calls `action(Sample{}, std::bool_constant<greatest>{})` for an Extremum.
template <class Action>
Algorithm with_extremum(const Node& node, const Action& action) {
  return with_file_sample_type(node.input.type, [&](auto sample) -> Algorithm {
    if (std::get<Extremum>(node.operation).greatest) return action(sample, std::true_type{});
    return action(sample, std::false_type{});
  });
}

}  // namespace imgfilt::cuda

// Medians of 5x5 and 7x7: a selection network in registers, for a word of samples in each of two rows.

#include <utility>

#include "backends/cuda/kernels/ranks.cuh"
#include "core/ops/median_network.h"

namespace imgfilt::cuda {
namespace {

constexpr int kMedianRows = 2;
using Code = NetworkInstruction::Code;

// Device code may use a host constant only if it is a scalar.
template <Code kCode, int kTarget, int kA, int kB>
struct Instruction {};
template <int kSize, int kIndex>
using InstructionAt = Instruction<kMedianNetwork<kSize, kMedianRows>.instructions[kIndex].code,
                                  kMedianNetwork<kSize, kMedianRows>.instructions[kIndex].target,
                                  kMedianNetwork<kSize, kMedianRows>.instructions[kIndex].a,
                                  kMedianNetwork<kSize, kMedianRows>.instructions[kIndex].b>;
template <int kSize>
constexpr int kLength = kMedianNetwork<kSize, kMedianRows>.length;
template <int kSize>
constexpr int kSlots = kMedianNetwork<kSize, kMedianRows>.slots;

/// Runs the network on one part of each word: for u8, its even or its odd samples.
template <class Sample, int kSize>
struct Machine {
  const KernelArgs& args;
  Place place;
  int part;
  uint32_t slots[kSlots<kSize>];
  uint32_t medians[kMedianRows];

  template <Code kCode, int kTarget, int kA, int kB>
  IMGFILT_DEVICE void execute(Instruction<kCode, kTarget, kA, kB> /*instruction*/) {
    if constexpr (kCode == Code::load) {
      const Sample* row = args.input.row<Sample>(place.y + kA - kSize / 2) + place.x;
      const auto word = bits_as<uint32_t>(load_shifted(row, (kB - kSize / 2) * args.channels + part));
      slots[kTarget] = Ranked<Sample>::from_word(word).parts[0];
    } else if constexpr (kCode == Code::store) {
      medians[kTarget] = slots[kA];
    } else {
      slots[kTarget] = Ranked<Sample>::template pick_part<kCode == Code::max>(slots[kA], slots[kB]);
    }
  }

  template <int... kIndex>
  IMGFILT_DEVICE void run(std::integer_sequence<int, kIndex...> /*all*/) {
    // An array, because a fold expression this long exceeds clang's nesting limit.
    [[maybe_unused]] const bool in_order[] = {(execute(InstructionAt<kSize, kIndex>{}), true)...};
  }
};

template <class Sample, int kSize>
__global__ void __launch_bounds__(kBlockThreads) select_medians(Patches patches, KernelArgs args) {
  Place place;
  if (!patches.find(place)) return;
  uint32_t words[kMedianRows] = {};
#pragma unroll 1
  for (int part = 0; part < Ranked<Sample>::kParts; ++part) {
    Machine<Sample, kSize> machine{args, place, part, {}, {}};
    machine.run(std::make_integer_sequence<int, kLength<kSize>>{});
#pragma unroll
    for (int y = 0; y < kMedianRows; ++y)
      words[y] |= Ranked<Sample>{{machine.medians[y]}}.word() << (8 * part);
  }
#pragma unroll
  for (int y = 0; y < kMedianRows; ++y) store(args.output.row<Sample>(place.y + y) + place.x, words[y]);
}

}  // namespace

Algorithm median_network(const Node& node) {
  return with_file_sample_type(node.input.type, [&](auto sample) -> Algorithm {
    using Sample = decltype(sample);
    const auto kernel =
        node.halo().x == 2 ? select_medians<Sample, 5> : select_medians<Sample, kLargestMedianNetwork>;
    return {"selection network in registers", 0.2 * std::pow(2 * node.halo().x + 1, 2),
            patch_launcher(kernel, kPerWord<Sample>, kMedianRows)};
  });
}

}  // namespace imgfilt::cuda

// Shows that the emulator can fail. `planted_faults NAME` reverses blocks of words with one fault planted in
// the work, and `planted_faults none` with none.

#include <iostream>
#include <numeric>
#include <string_view>

#include "backends/cuda/kernels/common.cuh"
#include "tests/cuda_emulation/runtime/controls.h"

namespace imgfilt::cuda {
namespace {

constexpr int kBlocks = 2;
constexpr int kWords = 4 * kBlockThreads * kBlocks;

struct Faults {
  bool missing_barrier;
  bool partial_barrier;
  bool global_overrun;
  bool shared_overrun;
  bool misaligned_load;
  bool misaligned_store;
};

__global__ void reverse_in_blocks(const uint32_t* input, uint32_t* output, Faults faults) {
  using Tile = Pack<Words, kBlockThreads>;
  IMGFILT_SHARED(Tile, tile);
  const int first = 4 * (block_index() * kBlockThreads + thread_index());
  Words* own = &tile[0] + thread_index() + (faults.shared_overrun ? 1 : 0);
  *own = load_words(input + first + (faults.global_overrun ? 4 : 0) +
                    (faults.misaligned_load && first == 0 ? 1 : 0));
  if (!faults.missing_barrier && !(faults.partial_barrier && thread_index() == 0)) __syncthreads();
  store(output + first + (faults.misaligned_store && first == 0 ? 2 : 0),
        tile[kBlockThreads - 1 - thread_index()]);
}

bool gives_right_result(std::string_view fault) {
  constexpr std::size_t kBytes = kWords * sizeof(uint32_t);
  std::vector<uint32_t> words(kWords);
  DeviceBuffer input_buffer;
  DeviceBuffer output_buffer;
  uint32_t* host = words.data();
  auto* input = reinterpret_cast<uint32_t*>(input_buffer.reserve(kBytes));
  auto* output = reinterpret_cast<uint32_t*>(output_buffer.reserve(kBytes));
  const Stream uploads = make_stream();
  const Stream work = make_stream();

  std::iota(host, host + kWords, 0);
  check(cudaMemcpyAsync(input, host, kBytes, cudaMemcpyHostToDevice, uploads.get()), "upload");
  if (fault != "missing-wait-between-streams") check(cudaStreamSynchronize(uploads.get()), "upload");
  const Faults faults{fault == "missing-barrier", fault == "partial-barrier", fault == "global-overrun",
                      fault == "shared-overrun",  fault == "misaligned-load", fault == "misaligned-store"};
  launch(reverse_in_blocks, kBlocks, kBlockThreads, work.get(), input, output, faults);
  check(cudaMemcpyAsync(host, output, kBytes, cudaMemcpyDeviceToHost, work.get()), "download");
  if (fault != "missing-wait-on-host") check(cudaStreamSynchronize(work.get()), "download");

  const uint32_t* result = fault == "host-reads-device" ? output : host;
  for (int word = 0; word < kWords; ++word) {
    if (result[word] != static_cast<uint32_t>(word ^ (4 * kBlockThreads - 4))) return false;
  }
  return true;
}

}  // namespace
}  // namespace imgfilt::cuda

int main(int /*count*/, char** arguments) {
  const auto verdict = [&](bool reversed) {
    emulation::controls().reversed = reversed;
    return imgfilt::cuda::gives_right_result(arguments[1]) ? "right" : "wrong";
  };
  std::cout << "forward " << verdict(false) << ", reversed " << verdict(true) << '\n';
}

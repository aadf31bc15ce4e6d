// Runs a grid, with one fiber for each thread of a block. Each warp runs all the way to the next block
// barrier before another starts, and each lane to its warp's next exchange, which is as far apart as a GPU
// may let them drift.

#include <algorithm>
#include <new>
#include <span>

#include "tests/cuda_emulation/runtime/fiber.h"
#include "tests/cuda_emulation/runtime/internals.h"

namespace emulation {
namespace {

constexpr unsigned kWarp = 32;
constexpr std::align_val_t kSharedAlignment{16};

enum class State : std::uint8_t { ready, at_exchange, at_barrier, done };

struct Thread {
  Fiber* fiber = nullptr;
  State state = State::done;
};

std::array<Thread, 1024> all_threads;
const std::function<void()>* kernel = nullptr;
void* shared = nullptr;
bool has_dissent = false;  // at the barrier that the block is coming to
bool had_dissent = false;  // at the last one
WarpValues offered;
WarpValues delivered;

unsigned in_order(unsigned index, unsigned count) { return controls().reversed ? count - 1 - index : index; }

void stop(State state) {
  Thread& thread = all_threads[threadIdx.x];
  thread.state = state;
  thread.fiber->pause();
}

void run_thread() {
  (*kernel)();
  stop(State::done);
}

void run_to_barrier(unsigned first, unsigned count) {
  const std::span lanes(&all_threads[first], count);
  for (;;) {
    for (unsigned index = 0; index < count; ++index) {
      threadIdx.x = first + in_order(index, count);
      if (all_threads[threadIdx.x].state == State::ready) all_threads[threadIdx.x].fiber->resume();
    }
    const auto waiting = std::ranges::count(lanes, State::at_exchange, &Thread::state);
    if (waiting == 0) return;
    if (waiting != kWarp) report_fault("only part of a warp reached a shuffle or __syncwarp");
    delivered = offered;
    for (Thread& lane : lanes) lane.state = State::ready;
  }
}

void run_block(unsigned count) {
  const std::span threads(all_threads.data(), count);
  const unsigned warps = (count + kWarp - 1) / kWarp;
  for (;;) {
    for (Thread& thread : threads) thread.state = State::ready;
    for (unsigned index = 0; index < warps; ++index) {
      const unsigned first = in_order(index, warps) * kWarp;
      run_to_barrier(first, min(kWarp, count - first));
    }
    const auto waiting = std::ranges::count(threads, State::at_barrier, &Thread::state);
    if (waiting == 0) break;
    if (waiting != count) report_fault("only part of a block reached __syncthreads");
    had_dissent = std::exchange(has_dissent, false);
  }
  ::operator delete(std::exchange(shared, nullptr), kSharedAlignment);
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread) {
  for (Thread& each : std::span(all_threads.data(), threads)) {
    if (each.fiber == nullptr) each.fiber = new Fiber(run_thread);
  }
  kernel = &thread;
  gridDim.x = blocks;
  for (unsigned index = 0; index < blocks; ++index) {
    blockIdx.x = in_order(index, blocks);
    run_block(threads);
  }
}

void* shared_memory(std::size_t bytes) {
  if (shared == nullptr) {
    shared = ::operator new(bytes, kSharedAlignment);
    fill_with_junk(shared, bytes);
  }
  return shared;
}

const WarpValues& exchange(unsigned mask, std::uint64_t value) {
  if (mask != 0xFFFFFFFF) report_fault("only whole warps are emulated");
  offered[lane()] = value;
  stop(State::at_exchange);
  return delivered;
}

}  // namespace emulation

int __syncthreads_and(bool vote) {
  emulation::has_dissent |= !vote;
  emulation::stop(emulation::State::at_barrier);
  return emulation::had_dissent ? 0 : 1;
}

#include "backends/tbb/column_chunks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/image/band.h"

namespace imgfilt::cpu {
namespace {

constexpr int kBatchRows = 128;
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;

class ColumnChunks final : public RowKernel {
 public:
  ColumnChunks(const Step& step, std::unique_ptr<RowKernel> kernel, int kernel_rows)
      : step_(step),
        kernel_(std::move(kernel)),
        kernel_rows_(kernel_rows),
        halo_(step.halo().y),
        input_(static_cast<std::size_t>(kBatchRows + 2 * halo_)),
        chunk_width_(round_up(static_cast<int>(kChunkBytes / input_.size() / step.input.pixel_bytes()) + 1,
                              static_cast<int>(kRowAlignment))) {}

  void run(const RowCall& call) override {
    for (int left = 0; left < call.width; left += chunk_width_) {
      const auto x = static_cast<std::size_t>(left);
      std::transform(call.input - halo_, call.input + kBatchRows + halo_, input_.begin(),
                     [&](const std::byte* row) { return row + x * step_.input.pixel_bytes(); });
      // The kernel goes down the rows, which the hardware's prefetcher cannot follow.
      const int width = std::min(chunk_width_, call.width - left);
      for (const std::byte* row : input_) {
        for (std::size_t line = 0; line < static_cast<std::size_t>(width) * step_.input.pixel_bytes();
             line += kRowAlignment) {
          __builtin_prefetch(row + line, 0, 2);
        }
      }
      std::byte* output[kBatchRows];
      std::transform(call.output, call.output + call.rows, output,
                     [&](std::byte* row) { return row + x * step_.output.pixel_bytes(); });
      for (int y = 0; y < call.rows; y += kernel_rows_) {
        kernel_->run({.input = input_.data() + halo_ + y,
                      .output = output + y,
                      .rows = std::min(kernel_rows_, call.rows - y),
                      .width = width,
                      .stream = call.stream});
      }
    }
  }

 private:
  const Step& step_;
  std::unique_ptr<RowKernel> kernel_;
  int kernel_rows_;
  int halo_;
  std::vector<const std::byte*> input_;
  int chunk_width_;
};

}  // namespace

Stage in_column_chunks(Stage stage) {
  stage.make_kernel = [make = std::move(stage.make_kernel), rows = stage.rows_per_call](const Step& step,
                                                                                        int max_width) {
    return std::make_unique<ColumnChunks>(step, make(step, max_width), rows);
  };
  stage.rows_per_call = kBatchRows;
  stage.algorithm += ", in chunks of columns";
  return stage;
}

}  // namespace imgfilt::cpu

#include "backends/tbb/row_kernel.h"

#include <cstring>

#include "backends/tbb/row_buffer.h"

namespace imgfilt::cpu {
namespace {

constexpr int kBatchRows = 128;
constexpr std::size_t kChunkBytes = std::size_t{128} << 10;

class ColumnChunks final : public RowKernel {
 public:
  ColumnChunks(const Node& node, std::unique_ptr<RowKernel> kernel, int kernel_rows)
      : node_(node), kernel_(std::move(kernel)), kernel_rows_(kernel_rows), halo_(node.halo().y) {
    const int rows = kBatchRows + 2 * halo_;
    const std::size_t column_bytes = static_cast<std::size_t>(rows) * node.input.pixel_bytes();
    chunk_width_ =
        round_up(static_cast<int>(kChunkBytes / column_bytes) + 1, static_cast<int>(kRowAlignment));
    // Copied together, a chunk's rows share memory pages. Left in place, each would take a TLB entry.
    const std::size_t stride =
        static_cast<std::size_t>(chunk_width_) * node.input.pixel_bytes() | kRowAlignment;
    chunk_ = RowBuffer(stride * static_cast<std::size_t>(rows), 1);
    for (int row = 0; row < rows; ++row)
      input_.push_back(chunk_.row(0) + stride * static_cast<std::size_t>(row));
  }

  void run(const RowCall& call) override {
    for (int left = 0; left < call.width; left += chunk_width_) {
      const auto x = static_cast<std::size_t>(left);
      const int width = std::min(chunk_width_, call.width - left);
      for (int row = 0; row < call.rows + 2 * halo_; ++row) {
        std::memcpy(input_[static_cast<std::size_t>(row)],
                    call.input[row - halo_] + x * node_.input.pixel_bytes(),
                    static_cast<std::size_t>(width) * node_.input.pixel_bytes());
      }
      std::byte* output[kBatchRows];
      std::transform(call.output, call.output + call.rows, output,
                     [&](std::byte* row) { return row + x * node_.output.pixel_bytes(); });
      for (int y = 0; y < call.rows; y += kernel_rows_) {
        kernel_->run({.input = input_.data() + halo_ + y,
                      .output = output + y,
                      .x = call.x + left,
                      .y = call.y + y,
                      .rows = std::min(kernel_rows_, call.rows - y),
                      .width = width,
                      .stream = call.stream,
                      .half_lines = call.half_lines});
      }
    }
  }

 private:
  const Node& node_;
  std::unique_ptr<RowKernel> kernel_;
  int kernel_rows_;
  int halo_;
  int chunk_width_ = 0;
  RowBuffer chunk_;
  std::vector<std::byte*> input_;
};

}  // namespace

Stage chunked_if_tall(const Node& node, Stage stage) {
  // A column of this many bytes no longer fits the cache once a tile is wide enough for its halo.
  constexpr std::size_t kTallColumnBytes = 600;
  const auto height = static_cast<std::size_t>(2 * node.halo().y);
  if (node.halo().x > 0 || height * node.input.pixel_bytes() < kTallColumnBytes) return stage;
  stage.scratch_bytes += kChunkBytes + (kBatchRows + height) * kRowAlignment * (node.input.pixel_bytes() + 2);
  stage.make_kernel = [make = std::move(stage.make_kernel), rows = stage.rows_per_call](const Node& node,
                                                                                        int max_width) {
    return std::make_unique<ColumnChunks>(node, make(node, max_width), rows);
  };
  stage.rows_per_call = kBatchRows;
  stage.algorithm += ", in chunks of columns";
  return stage;
}

}  // namespace imgfilt::cpu

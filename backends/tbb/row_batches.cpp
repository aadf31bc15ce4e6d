#include "backends/tbb/algorithms.h"

namespace imgfilt::cpu {
namespace {

class RowBatches final : public RowKernel {
 public:
  RowBatches(const Node& node, std::unique_ptr<RowKernel> kernel, int kernel_rows)
      : kernel_(std::move(kernel)), kernel_rows_(kernel_rows), inputs_(node.inputs.size()) {}

  void run(const RowCall& call) override {
    RowCall part = call;
    part.inputs = inputs_.data();
    part.upcoming = nullptr;
    for (int y = 0; y < call.rows; y += kernel_rows_, part.restart = false) {
      for (std::size_t place = 0; place < inputs_.size(); ++place) inputs_[place] = call.inputs[place] + y;
      part.input = call.input + y;
      part.output = call.output + y;
      part.y = call.y + y;
      part.rows = std::min(kernel_rows_, call.rows - y);
      kernel_->run(part);
    }
  }

 private:
  std::unique_ptr<RowKernel> kernel_;
  int kernel_rows_;
  std::vector<const std::byte* const*> inputs_;
};

}  // namespace

Stage batched_if_narrow(const Node& node, int width, Stage stage) {
  constexpr std::size_t kBatchBytes = 4096;
  constexpr std::size_t kMostRows = 16;
  const std::size_t row_bytes = static_cast<std::size_t>(width) * node.input.pixel_bytes();
  const int calls = static_cast<int>(std::min(kBatchBytes / row_bytes, kMostRows)) / stage.rows_per_call;
  if (calls < 2 || node.size()) return stage;
  stage.make_kernel = [make = std::move(stage.make_kernel), rows = stage.rows_per_call](const Node& own,
                                                                                        int max_width) {
    return std::make_unique<RowBatches>(own, make(own, max_width), rows);
  };
  stage.rows_per_call *= calls;
  return stage;
}

}  // namespace imgfilt::cpu

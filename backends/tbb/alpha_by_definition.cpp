// The vector kernels find a pixel's alpha among 2 or 4 lanes. With more channels, the definitions run
// instead.

#include "backends/tbb/kernels/kernels.h"

namespace imgfilt::cpu {
namespace {

template <class Op, class In, class Out>
class AlphaByDefinition final : public RowKernel {
 public:
  AlphaByDefinition(const Op& op, int channels) : op_(op), channels_(channels) {}

  void run(const RowCall& call) override {
    Samples v{call, channels_};
    for (; v.first < call.width * channels_; v.first += channels_) {
      for (v.channel = 0; v.channel < channels_; ++v.channel) {
        v.is_alpha = v.channel == channels_ - 1;
        reinterpret_cast<Out*>(call.output[0])[v.first + v.channel] = op_.template at<Out>(v);
      }
    }
  }

 private:
  struct Samples {
    const RowCall& call;
    int channels;
    int first = 0;  // of the pixel's samples
    int channel = 0;
    bool is_alpha = false;

    In operator()(int dx = 0, int dy = 0) const { return call.row<In>(dy)[first + dx * channels + channel]; }
    In alpha(int dx = 0, int dy = 0) const { return call.row<In>(dy)[first + (dx + 1) * channels - 1]; }
    auto second() const {
      return reinterpret_cast<const SecondInput<Op, Out>*>(call.second())[first + channel];
    }
  };

  const Op& op_;
  int channels_;
};

}  // namespace

std::unique_ptr<RowKernel> make_alpha_by_definition(const Node& node, int /*max_width*/) {
  std::unique_ptr<RowKernel> kernel;
  const auto make = [&]<class Op>(const Op& op) {
    if constexpr (ReadsAlpha<Op>) {
      with_sample_types<Op>(node, [&]<class In, class Out>(In, Out) {
        kernel = std::make_unique<AlphaByDefinition<Op, In, Out>>(op, node.input.channels());
      });
    }
  };
  std::visit(make, node.operation);
  return kernel;
}

}  // namespace imgfilt::cpu

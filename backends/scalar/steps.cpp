#include "backends/scalar/steps.h"

#include <algorithm>
#include <vector>

#include "core/ops/arithmetic.h"
#include "core/ops/forms.h"

namespace imgfilt::scalar {
namespace {

/// One step on samples of known types: `value` gives the output sample at (x, y, c) for each operation.
template <class In, class Out>
class Definitions {
 public:
  Definitions(const Node& node, ConstBand input, ConstBand original)
      : border_(node.border), input_(input), original_(original), channels_(node.input.channels()) {}

  Out value(const Convolve& op, int x, int y, int c) const {
    double sum = 0;
    auto weight = op.weights.begin();
    for (int row = 0; row < op.height; ++row) {
      for (int column = 0; column < op.width; ++column, ++weight) {
        if (*weight != 0) sum += *weight * at(x + column - op.anchor_x, y + row - op.anchor_y, c);
      }
    }
    return scale_sum<Out>(sum, op.scaling);
  }

  Out value(const Smooth& op, int x, int y, int c) const {
    const auto along = [&](int distance) {
      return static_cast<float>(op.axis == Axis::x ? at(x + distance, y, c) : at(x, y + distance, c));
    };
    const float base = op.centred ? smooth_base(along(0)) : 0;
    float sum = 0;
    for (auto k = static_cast<int>(op.weights.size()) - 1; k > 0; --k) {
      sum += op.weights[static_cast<std::size_t>(k)] * ((along(-k) + along(k)) - base);
    }
    return to_sample<Out>(sum + (op.centred ? along(0) : op.weights[0] * along(0)));
  }

  Out value(const FixedSmooth& op, int x, int y, int c) const {
    const auto along = [&](int distance) -> std::uint32_t {
      return op.axis == Axis::x ? at(x + distance, y, c) : at(x, y + distance, c);
    };
    std::uint32_t sum = 0;
    for (int k = 0; const std::int16_t weight : op.weights) {
      sum += fixed_smooth_term<In>(along(-k) + along(k), static_cast<std::uint32_t>(weight));
      ++k;
    }
    return fixed_smooth_sample<Out>(sum);
  }

  Out value(const Gradient& op, int x, int y, int c) const {
    const auto across = [&](int row) { return static_cast<double>(at(x + 1, row, c)) - at(x - 1, row, c); };
    const auto down = [&](int column) {
      return static_cast<double>(at(column, y + 1, c)) - at(column, y - 1, c);
    };
    return gradient_magnitude<Out>(directional_gradient(op, across(y - 1), across(y), across(y + 1)),
                                   directional_gradient(op, down(x - 1), down(x), down(x + 1)));
  }

  Out value(const SharpenVisible& /*op*/, int x, int y, int c) const {
    const In centre = at(x, y, c);
    const auto visible = [&](int column, int row) {
      return alpha(column, row) != 0 ? at(column, row, c) : centre;
    };
    if (is_alpha(c)) return centre;
    return sharpened(visible(x, y - 1), visible(x - 1, y), centre, visible(x + 1, y), visible(x, y + 1));
  }

  Out value(const Median& op, int x, int y, int c) {
    gather_keys(op.size, op.size, x, y, c);
    const auto middle = keys_.begin() + std::ssize(keys_) / 2;
    std::nth_element(keys_.begin(), middle, keys_.end());
    return from_order_key<Out>(*middle);
  }

  Out value(const Extremum& op, int x, int y, int c) {
    gather_keys(op.width, op.height, x, y, c);
    return from_order_key<Out>(op.greatest ? std::ranges::max(keys_) : std::ranges::min(keys_));
  }

  Out value(const Gray& /*op*/, int x, int y, int c) const {
    const bool is_cmyk = input_.shape.format.color == Color::cmyk;
    return c == 0 ? luma(input_.row<In>(y) + x * channels_, is_cmyk) : to_sample<Out, double>(alpha(x, y));
  }

  Out value(const Threshold& op, int x, int y, int c) const { return threshold(op, at(x, y, c)); }

  Out value(const Premultiply& op, int x, int y, int c) const {
    return is_alpha(c) ? static_cast<Out>(alpha(x, y)) : premultiply<Out>(op, at(x, y, c), alpha(x, y));
  }

  Out value(const Unpremultiply& op, int x, int y, int c) const {
    return is_alpha(c) ? unpremultiply_alpha<Out>(op, alpha(x, y))
                       : unpremultiply(op, at(x, y, c), alpha(x, y), original(x, y, c));
  }

  Out value(const KeepAlpha& /*op*/, int x, int y, int c) const {
    return is_alpha(c) ? original(x, y, c) : at(x, y, c);
  }

  Out value(const Unsharp& op, int x, int y, int c) const {
    return unsharp(op, static_cast<float>(at(x, y, c)), original(x, y, c));
  }

 private:
  In at(int x, int y, int c) const {
    const int column = map_border(border_, x, input_.shape.width);
    const int row = map_border(border_, y, input_.shape.height);
    return column == kOutside || row == kOutside ? In{0} : input_.row<In>(row)[column * channels_ + c];
  }

  bool is_alpha(int c) const { return c == channels_ - 1; }
  In alpha(int x, int y) const { return at(x, y, channels_ - 1); }
  Out original(int x, int y, int c) const { return original_.row<Out>(y)[x * channels_ + c]; }

  void gather_keys(int width, int height, int x, int y, int c) {
    keys_.clear();
    for (int row = y - height / 2; row <= y + height / 2; ++row) {
      for (int column = x - width / 2; column <= x + width / 2; ++column) {
        keys_.push_back(order_key(at(column, row, c)));
      }
    }
  }

  Border border_;
  ConstBand input_;
  ConstBand original_;
  int channels_;
  std::vector<decltype(order_key(In{}))> keys_;
};

}  // namespace

void apply_step(const Node& node, ConstBand input, ConstBand original, Band output) {
  std::visit(
      [&]<class Op>(const Op& op) {
        with_form<Op>(node, [&]<class In, class Out>(In, Out) {
          Definitions<In, Out> definitions(node, input, original);
          for (int y = output.rows.begin; y < output.rows.end; ++y) {
            Out* sample = output.row<Out>(y);
            for (int x = 0; x < output.shape.width; ++x) {
              for (int c = 0; c < node.output.channels(); ++c) *sample++ = definitions.value(op, x, y, c);
            }
          }
        });
      },
      node.operation);
}

}  // namespace imgfilt::scalar

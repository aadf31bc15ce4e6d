// The operations that read no neighbours, on vectors.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/pointwise.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// For a vector of samples from `index` on, the alpha of each one's pixel. Pixels have 2 or 4 channels.
template <class Lane, class Sample>
HWY_INLINE Vector<Lane> load_alpha(const Sample* row, int index, int channels) {
  if constexpr (kLanes<Lane> == 2) {
    return splat<Lane>(row[index | (channels - 1)]);
  } else {
    return hn::TableLookupLanes(load_as<Lane>(row + index), alpha_indices<Lane>(channels));
  }
}

template <class Op>
class KernelBase : public RowKernel {
 public:
  explicit KernelBase(const Node& node) : op_(std::get<Op>(node.operation)), input_(node.input) {}

 protected:
  const Op op_;
  const PixelFormat input_;
};

/// Runs an operation's own definition, and leaves the vectors to the compiler. Operations that gain from
/// vectors written by hand specialise it.
template <class Op, class In, class Out>
struct Kernel final : KernelBase<Op> {
  using Second = SecondInput<Op, Out>;
  /// Whole vectors, and whole pixels if they have alpha.
  static constexpr int kStep = 192 / (sizeof(In) > 2 ? 2 : 1);

  struct Samples {
    In value;
    In last_channel;
    Second second_value;
    bool is_alpha;

    In operator()() const { return value; }
    In alpha() const { return last_channel; }
    Second second() const { return second_value; }
  };

  using KernelBase<Op>::KernelBase;

  __attribute__((flatten)) void run(const RowCall& call) override {
    const Op op = this->op_;
    const int last = this->input_.channels() - 1;
    const bool has_alpha = ReadsAlpha<Op> && this->input_.has_alpha();
    const int count = call.width * (last + 1);
    In alphas[kStep] = {};
    for (int index = 0; index < count; index += kStep) {
      const In* first = call.row<In>(0) + index;
      const auto* second = reinterpret_cast<const Second*>(call.inputs[Op::kPointwiseInputs - 1][0]);
      for (int i = 0; has_alpha && i < kStep; ++i) alphas[i] = first[i | last];
      Out results[kStep];
      for (int i = 0; i < kStep; ++i) {
        results[i] = op.template at<Out>(Samples{first[i], alphas[i],
                                                 Op::kPointwiseInputs == 2 ? second[index + i] : Second{},
                                                 (i & last) == last});
      }
      std::copy_n(results, std::min(kStep, count - index), reinterpret_cast<Out*>(call.output[0]) + index);
    }
  }
};

template <class In, class Out>
struct Kernel<Premultiply, In, Out> final : KernelBase<Premultiply> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    // An f32 product is the exact one, rounded once.
    using Lane = std::conditional_t<std::is_integral_v<Out>, int32_t, Out>;
    const In* row = call.row<In>(0);
    const int channels = input_.channels();
    const auto centre = splat<Lane>(op_.centre);
    map_samples<In, Out, kLanes<Lane>>(call, channels, [&](int index) IMGFILT_LOOP_BODY {
      const auto alpha = load_alpha<Lane>(row, index, channels);
      auto color = hn::Mul(hn::Sub(load_as<Lane>(row + index), centre), alpha);
      if constexpr (std::is_floating_point_v<In>)
        color = hn::IfThenZeroElse(hn::And(hn::Eq(alpha, splat<Lane>(0)), hn::IsNaN(color)), color);
      const auto result = hn::IfThenElse(is_alpha_lane<Lane>(index, channels), alpha, color);
      if constexpr (std::is_same_v<Out, Lane>) {
        return result;
      } else {
        return hn::DemoteTo(hn::Rebind<Out, Tag<Lane>>{}, result);
      }
    });
  }
};

/// A shuffle of bytes brings each sample its alpha, and alpha a 1.
template <>
struct Kernel<Premultiply, uint8_t, uint16_t> final : KernelBase<Premultiply> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    const Tag<uint16_t> d;
    const auto* row = call.row<uint8_t>(0);
    const int channels = input_.channels();
    const auto is_alpha = is_alpha_lane<uint16_t>(0, channels);
    const auto alpha_bytes =
        hn::And(hn::Or(hn::Iota(Tag<uint8_t>{}, 0), splat<uint8_t>(2 * channels - 2)), splat<uint8_t>(15));
    map_samples<uint8_t, uint16_t, kLanes<uint16_t>>(call, channels, [&](int index) IMGFILT_LOOP_BODY {
      const auto samples = load_as<uint16_t>(row + index);
      const auto alpha =
          hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(Tag<uint8_t>{}, samples), alpha_bytes));
      return hn::IfThenElse(is_alpha, samples, hn::Mul(samples, alpha));
    });
  }
};

template <class Real, class Out>
struct Kernel<Unpremultiply, Real, Out> final : KernelBase<Unpremultiply> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    const Real* row = call.row<Real>(0);
    const auto* original = reinterpret_cast<const Out*>(call.second());
    const int channels = input_.channels();
    const auto divisor = splat<Real>(op_.divisor);
    const auto centre = splat<Real>(op_.centre);
    const auto same_color =
        hn::IfThenZeroElse(is_alpha_lane<Real>(0, channels), splat<Real>(Unpremultiply::kSameColor));
    map_values<Real, Out, Real>(call, channels, [&](int index) IMGFILT_LOOP_BODY {
      const auto is_alpha = is_alpha_lane<Real>(index, channels);
      const auto below = hn::IfThenElse(is_alpha, divisor, load_alpha<Real>(row, index, channels));
      auto result = hn::Div(load_as<Real>(row + index), below);
      if constexpr (std::is_integral_v<Out>)
        result = hn::Add(hn::Floor(hn::Add(result, splat<Real>(0.5))), hn::IfThenZeroElse(is_alpha, centre));
      const auto before = load_as<Real>(original + index);
      auto stays = hn::Eq(below, splat<Real>(0));
      if constexpr (std::is_same_v<Real, float> && std::is_same_v<Out, float>)
        stays = hn::Or(stays, hn::Lt(hn::Abs(hn::Sub(result, before)), hn::Mul(hn::Abs(before), same_color)));
      return hn::IfThenElse(stays, before, result);
    });
  }
};

/// Right to 11 bits.
HWY_INLINE Vector<float> rough_quotient(Vector<float> a, Vector<float> b) {
  return HWY_ARCH_X86 ? hn::Mul(a, hn::ApproximateReciprocal(b)) : hn::Div(a, b);
}

/// A rough quotient is close enough that the nearest level is its whole part or the next. The remainder
/// tells which.
template <>
struct Kernel<Unpremultiply, int32_t, uint8_t> final : KernelBase<Unpremultiply> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    const Tag<int32_t> d;
    const auto* row = call.row<int32_t>(0);
    const auto* original = reinterpret_cast<const uint8_t*>(call.second());
    const int channels = input_.channels();
    const auto divisor = splat<int32_t>(op_.divisor);
    const RowWriter<uint8_t> writer(call, channels);
    for_each_step<int32_t, kLanes<uint8_t>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Block<int32_t> levels;
#pragma GCC unroll 4
      for (int k = 0, at = index; k < kUnroll; ++k, at += kLanes<int32_t>) {
        const auto below = hn::IfThenElse(is_alpha_lane<int32_t>(at, channels), divisor,
                                          load_alpha<int32_t>(row, at, channels));
        const auto sum = load_as<int32_t>(row + at);
        const auto lower = truncate_in_range(
            rough_quotient(widen(Tag<float>{}, sum), widen(Tag<float>{}, hn::Max(below, splat<int32_t>(1)))));
        const auto rest = hn::Sub(sum, hn::Mul(lower, below));
        const auto level = hn::Add(hn::Add(lower, splat<int32_t>(1)),
                                   hn::VecFromMask(d, hn::Lt(hn::Add(rest, rest), below)));
        levels[k] = hn::IfThenElse(hn::Eq(below, hn::Zero(d)), load_as<int32_t>(original + at), level);
      }
      put_clamped(writer, levels, index);
    });
  }
};

/// Whole pixels fit a vector, so one mask of bytes serves every type.
template <class In, class Out>
struct Kernel<KeepAlpha, In, Out> final : KernelBase<KeepAlpha> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    const auto* row = call.row<uint8_t>(0);
    const auto* original = reinterpret_cast<const uint8_t*>(call.second());
    const auto pixel_bytes = static_cast<int>(input_.pixel_bytes());
    const auto byte_in_pixel = hn::And(hn::Iota(Tag<uint8_t>{}, 0), splat<uint8_t>(pixel_bytes - 1));
    const auto is_color = hn::Lt(byte_in_pixel, splat<uint8_t>(input_.pixel_bytes() - size_of(input_.type)));
    map_samples<uint8_t, uint8_t, kLanes<uint8_t>>(call, pixel_bytes, [&](int index) IMGFILT_LOOP_BODY {
      return hn::IfThenElse(is_color, load_as<uint8_t>(row + index), load_as<uint8_t>(original + index));
    });
  }
};

template <>
struct Kernel<Square, uint8_t, uint16_t> final : KernelBase<Square> {
  using KernelBase::KernelBase;

  void run(const RowCall& call) override {
    const auto* row = call.row<uint8_t>(0);
    map_samples<uint8_t, uint16_t, kLanes<uint16_t>>(
        call, input_.channels(), [&](int index) IMGFILT_LOOP_BODY {
          return hn::Mul(load_as<uint16_t>(row + index), load_as<uint16_t>(row + index));
        });
  }
};

/// `Gamma::at` on every lane.
template <class Sample, class Out>
struct Kernel<Gamma, Sample, Out> final : KernelBase<Gamma> {
  using KernelBase::KernelBase;
  using Floats = Vector<float>;

  void run(const RowCall& call) override {
    const auto* row = call.row<Sample>(0);
    const Floats exponent = splat<float>(op_.exponent);
    const Floats white = splat<float>(kWhite<Sample>);
    map_values<Sample, Sample, float>(call, input_.channels(), [&](int index) IMGFILT_LOOP_BODY {
      const Floats value = load_as<float>(row + index);
      const Floats x = std::is_integral_v<Sample> ? hn::Div(value, white) : hn::Abs(value);
      const auto is_ordinary = hn::And(hn::Gt(x, splat<float>(0)), hn::IsFinite(x));
      return hn::IfThenElse(is_ordinary, hn::CopySign(hn::Mul(white, power(x, exponent)), value), value);
    });
  }

  template <std::size_t kCount>
  static HWY_INLINE Floats series(const std::array<float, kCount>& terms, Floats x) {
    Floats sum = splat<float>(terms[0]);
    for (std::size_t k = 1; k < kCount; ++k) sum = hn::Add(hn::Mul(sum, x), splat<float>(terms[k]));
    return sum;
  }

  static HWY_INLINE Floats power(Floats x, Floats exponent) {
    const Tag<float> d;
    const Floats one = splat<float>(1);
    const auto is_tiny = hn::Lt(x, splat<float>(0x1p-126F));
    const auto bits =
        hn::BitCast(Tag<int32_t>{}, hn::IfThenElse(is_tiny, hn::Mul(x, splat<float>(0x1p24F)), x));
    const auto e = hn::ShiftRight<23>(hn::Sub(bits, splat<int32_t>(Gamma::kRootHalfBits)));
    const Floats m = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(e)));
    const Floats t = hn::Div(hn::Sub(m, one), hn::Add(m, one));
    const Floats whole_log = hn::Sub(hn::ConvertTo(d, e), hn::IfThenElseZero(is_tiny, splat<float>(24)));
    const Floats log =
        hn::Mul(exponent, hn::Add(whole_log, hn::Mul(t, series(Gamma::log2_terms(), hn::Mul(t, t)))));
    const Floats y =
        hn::Min(hn::Max(log, splat<float>(-Gamma::kLargestLog)), splat<float>(Gamma::kLargestLog));
    const Floats whole = hn::Floor(hn::Add(y, splat<float>(0.5)));
    const auto n = truncate_in_range(whole);
    const auto two_to = [&](Vector<int32_t> k) IMGFILT_LOOP_BODY {
      return hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(k, splat<int32_t>(127))));
    };
    const Floats half = hn::Mul(series(Gamma::exp2_terms(), hn::Sub(y, whole)), two_to(hn::ShiftRight<1>(n)));
    return hn::Mul(half, two_to(hn::Sub(n, hn::ShiftRight<1>(n))));
  }
};

/// Bytes are looked up in a table, sixteen entries at a time.
template <>
struct Kernel<Gamma, uint8_t, uint8_t> final : KernelBase<Gamma> {
  explicit Kernel(const Node& node) : KernelBase(node) {
    for (int level = 0; level < 256; ++level) table[level] = op_.at<uint8_t>([level] { return level; });
  }

  void run(const RowCall& call) override {
    const auto* row = call.row<uint8_t>(0);
    map_samples<uint8_t, uint8_t, kLanes<uint8_t>>(call, input_.channels(), [&](int index) IMGFILT_LOOP_BODY {
      auto levels = load_as<uint8_t>(row + index);
      auto result = splat<uint8_t>(0);
      for (int first = 0; first < 256; first += 16, levels = hn::Sub(levels, splat<uint8_t>(16)))
        result = hn::Or(result, look_up_first_16(table + first, levels));
      return result;
    });
  }

  alignas(16) uint8_t table[256];
};

}  // namespace

std::unique_ptr<RowKernel> make_pointwise(const Node& node, int /*max_width*/) {
  std::unique_ptr<RowKernel> kernel;
  const auto make = [&]<class Op>(const Op&) {
    if constexpr (Pointwise<Op>)
      with_sample_types<Op>(
          node, [&]<class In, class Out>(In, Out) { kernel = std::make_unique<Kernel<Op, In, Out>>(node); });
  };
  std::visit(make, node.operation);
  return kernel;
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_pointwise)

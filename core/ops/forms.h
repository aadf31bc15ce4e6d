#pragma once

#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "core/graph/graph.h"

namespace imgfilt {

template <class Type, class... Choices>
inline constexpr bool kIsAnyOf = (std::is_same_v<Type, Choices> || ...);

/// Whether lowering ever makes this operation with these input and output samples.
template <class Op, class In, class Out>
constexpr bool has_form() {
  using u8 = std::uint8_t;
  using u16 = std::uint16_t;
  constexpr bool kFromFile = kIsAnyOf<In, u8, u16, float>;
  constexpr bool kToFile = kIsAnyOf<Out, u8, u16, float>;
  constexpr bool kSame = std::is_same_v<In, Out>;
  if (kIsAnyOf<Op, Convolve>) return std::is_integral_v<In> || !kIsAnyOf<Out, std::int32_t>;
  if (kIsAnyOf<Op, Smooth>)
    return kIsAnyOf<In, u16, float> && kIsAnyOf<Out, u16, float> && (kIsAnyOf<float, In, Out>);
  if (kIsAnyOf<Op, FixedSmooth>) return kIsAnyOf<In, u8, u16> && kIsAnyOf<Out, u8, u16> && !kSame;
  if (kIsAnyOf<Op, Gradient>)
    return kFromFile && (kSame || (std::is_integral_v<In> && kIsAnyOf<Out, double>));
  if (kIsAnyOf<Op, Premultiply>) return kFromFile && (sizeof(Out) == 2 * sizeof(In) || kIsAnyOf<Out, float>);
  if (kIsAnyOf<Op, Unpremultiply>) return std::is_floating_point_v<In> && kToFile;
  if (kIsAnyOf<Op, Unsharp>) return kFromFile && kToFile && (kSame || sizeof(In) == 2 * sizeof(Out));
  return !kIsAnyOf<Op, Stretch> && kFromFile && kSame;
}

/// Calls `action(In{}, Out{})` with the step's sample types. It is compiled only for the forms that occur.
template <class Op, class Action>
void with_form(const Node& step, Action&& action) {
  with_sample_type(step.input.type, [&]<class In>(In) {
    with_sample_type(step.output.type, [&]<class Out>(Out) {
      if constexpr (has_form<Op, In, Out>()) {
        action(In{}, Out{});
      } else {
        throw std::logic_error("a backend was given a step in a form that it need not know");
      }
    });
  });
}

}  // namespace imgfilt

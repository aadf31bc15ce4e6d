#include "tests/support/random_graph.h"

#include "core/filters/expression/expression.h"
#include "tests/conformance/trial.h"

namespace imgfilt::test {
namespace {

OperationOrDirective random_window(Dice& dice) {
  const int length = dice.pick({3, 5, 9, 13});
  const int side = dice.pick({3, 5, 11});
  switch (dice.between(0, 6)) {
    case 0: return Rank::median(Window::centred(side, side));
    case 1: return Extremum{1, length, dice.one_in(2)};
    case 2: return Extremum{length, 1, dice.one_in(2)};
    case 3: return Gradient{};
    case 4: return Fold(Window::centred(length, side, WindowShape::disk), Fold::Kind::least);
    case 5: return Fold(Window::of_cells({{2, -1}, {3, -1}, {-1, 2}}), Fold::Kind::greatest);
    default: return Convolve{2, 3, 0, 2, {1, -2, 3, 4, 0, 1}, {.divisor = 7}};
  }
}

Value subtract(GraphBuilder& builder, Value other) {
  return add_expression(builder, "v - other", builder.type(), {{"other", other}});
}

/// Adds windows to any of the values so far, or joins two of them. All have one size.
void add_branches(GraphBuilder& builder, Dice& dice) {
  std::vector<Value> values{builder.result()};
  const auto any = [&] {
    return values[static_cast<std::size_t>(dice.between(0, static_cast<int>(values.size()) - 1))];
  };
  for (int count = dice.between(1, 7); count > 0; --count) {
    builder.resume_from(dice.one_in(2) ? values.back() : any());
    values.push_back(dice.one_in(3) ? subtract(builder, any())
                                    : builder.add(random_window(dice), builder.type()));
  }
  if (dice.one_in(2)) subtract(builder, any());
}

}  // namespace

Filter random_graph(std::uint64_t seed, const Shape& image) {
  return {"graph", [=](GraphBuilder& builder) {
            Dice dice(seed);
            add_branches(builder, dice);
            if (builder.settings().border == Border::wrap || dice.one_in(2)) return;
            const int width = dice.between(1, image.width);
            const int height = dice.between(1, image.height);
            const Value whole = builder.result();
            const auto crop = [&] {
              builder.resume_from(whole);
              const Span columns = Span{0, width}.moved(dice.between(0, image.width - width));
              builder.add(Crop{{columns, Span{0, height}.moved(dice.between(0, image.height - height))}},
                          builder.type());
              if (dice.one_in(2)) add_branches(builder, dice);
              return builder.result();
            };
            const Value first = crop();
            if (dice.one_in(2)) return;
            crop();
            subtract(builder, first);
          }};
}

}  // namespace imgfilt::test

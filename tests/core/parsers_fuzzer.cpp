// The libFuzzer target for the parsers and lowering; tests/core/fuzz builds and runs it.

#include "tests/core/parsers_fuzzer.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/catalogue.h"
#include "core/filters/expression/expression.h"
#include "core/filters/kernel.h"
#include "core/graph/integer_sums.h"
#include "core/graph/schedule.h"
#include "tests/core/definitions.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using KernelParser = Kernel (*)(std::string_view);

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

std::optional<Kernel> try_kernel(KernelParser parse, std::string_view text) {
  try {
    return parse(text);
  } catch (const UsageError& error) {
    expect(std::string_view(error.what()).starts_with("line "), "an error gives its line");
    return std::nullopt;
  }
}

std::string as_windows_saves_it(std::string_view text) {
  std::string saved = text.starts_with("\uFEFF") ? "" : "\uFEFF";
  for (const char character : text) saved += character == '\n' ? "\r\n" : std::string(1, character);
  return saved + "\r\n\r\n";
}

void check_kernel(const Kernel& kernel, const std::optional<Kernel>& from_windows) {
  expect(std::max(kernel.width, kernel.height) <= limits::kKernelSide, "the size is within the limit");
  expect(std::ssize(kernel.weights) == std::ptrdiff_t{kernel.width} * kernel.height,
         "every cell has a weight");
  expect(std::min(kernel.anchor_x, kernel.anchor_y) >= 0 && kernel.anchor_x < kernel.width &&
             kernel.anchor_y < kernel.height,
         "the anchor is inside");
  expect(kernel.divisor > 0 && std::isfinite(kernel.divisor + kernel.offset + kernel.absolute_sum()),
         "the numbers are finite");
  expect(from_windows && from_windows->width == kernel.width && from_windows->weights == kernel.weights,
         "a BOM and CRLF change nothing");
}

/// Black and white show the error of rounded weights at its largest.
void check_accuracy(const Kernel& kernel, std::size_t choice) {
  if (kernel.weights.size() > 25) return;
  const Weights weights{kernel.width,
                        kernel.height,
                        {kernel.weights.begin(), kernel.weights.end()},
                        kernel.divisor,
                        Real{kernel.offset} / kernel.divisor,
                        kernel.anchor_x,
                        kernel.anchor_y};
  const FilterSettings settings{.range = static_cast<RangeMode>(choice % 3)};
  const Image image = make_image(gray(6, 3, kFileTypes[choice / 3 % 2]), Content::extremes, choice);
  Image result(image.shape());
  const Graph graph = build_graph({kernel_filter(kernel, "kernel")}, settings, image.shape());
  reference_backend().prepare(graph)->filter(image.band(), result.band());
  expect(errors_of(result.band(), define::kernel(weights)(exact_copy(image.band()), settings)).largest < 1,
         "a kernel is within a level of the true value");
}

/// The text picks the settings, so that a corpus reaches all of them.
void lower_and_run(const Filter& filter, std::size_t choice) {
  const FilterSettings settings{kBorders[choice % 5], static_cast<RangeMode>(choice / 5 % 4),
                                static_cast<AlphaMode>(choice / 20 % 4), choice / 80 % 2 == 0};
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({2, 1, {type, kColors[choice / 160 % 5]}}, Content::noise, choice);
    Graph graph;
    try {
      graph = build_graph({filter}, settings, image.shape());
    } catch (const RunError&) {
      continue;  // it does not suit this image
    }
    const auto is_slow = [](const Node& node) { return node.halo().x > 8 || node.halo().y > 8; };
    if (graph.output().pixels() > 100 || graph.nodes.size() > 100 ||
        std::ranges::any_of(graph.nodes, is_slow))
      continue;
    for (const Node& node : graph.nodes) {
      if (packed_sums(node)) expect(is_exact_in_f64(node), "what fits 16 bits fits f64");
    }
    MemoryStore result{Image(graph.output())};
    try {
      apply(reference_backend(), {{filter}, settings}, image, result, 64 << 20);
    } catch (const RunError& error) {
      expect(error.hint == Hint::raise_memory_limit, "only memory can stop a graph");
    }
  }
}

}  // namespace

int try_every_parser(std::string_view text) {
  const std::size_t choice = std::hash<std::string_view>{}(text);
  std::vector<Filter> filters;
  for (const KernelParser parse : {parse_kernel, parse_vips_matrix}) {
    if (const std::optional<Kernel> kernel = try_kernel(parse, text)) {
      check_kernel(*kernel, try_kernel(parse, as_windows_saves_it(text)));
      check_accuracy(*kernel, choice);
      filters.push_back(kernel_filter(*kernel, "kernel"));
    }
  }
  try {
    filters.push_back(parse_filter(text, {parse_kernel}));
  } catch (const UsageError& error) {
    expect(std::string_view(error.what()).size() < 300, "an error is short");
  }
  try {
    filters.push_back(parse_expression(text, "expression", {}));
    parse_expression(as_windows_saves_it(text), "expression", {});
  } catch (const ExpressionError& error) {
    expect(filters.empty() || filters.back().text != "expression", "a BOM and CRLF change no expression");
    expect(error.column <= error.line.size() && error.line.size() < 200, "the caret is under a short line");
  } catch (const UsageError&) {
    expect(text.size() * 2 > limits::kExpressionBytes || text.find('\0') != std::string_view::npos,
           "a mistake has a place");
  }
  for (const Filter& filter : filters) lower_and_run(filter, choice);
  return static_cast<int>(filters.size());
}

}  // namespace imgfilt::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  imgfilt::test::try_every_parser({reinterpret_cast<const char*>(data), size});
  return 0;
}

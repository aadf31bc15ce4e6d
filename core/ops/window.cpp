#include "core/ops/window.h"

#include <fmt/format.h>

#include <array>

namespace imgfilt {
namespace {

/// Whether the shape contains the cell at `offsets`. Each offset is from 0 to its radius.
bool shape_contains(WindowShape shape, std::array<std::int64_t, 3> radii,
                    std::array<std::int64_t, 3> offsets) {
  // These are the offsets as fractions of their radii, over a common denominator.
  std::int64_t whole = 1;
  for (std::int64_t& radius : radii) whole *= radius = std::max<std::int64_t>(radius, 1);
  const auto [x, y, z] =
      std::array{whole / radii[0] * offsets[0], whole / radii[1] * offsets[1], whole / radii[2] * offsets[2]};
  switch (shape) {
    case WindowShape::disk: return x * x + y * y + z * z <= whole * whole;
    case WindowShape::diamond: return x + y + z <= whole;
    case WindowShape::cross: return std::ranges::count(offsets, 0) >= 2;
    case WindowShape::square: break;
  }
  return true;
}

Window layer_of(WindowShape shape, std::array<std::int64_t, 3> radii, int dz) {
  std::vector<int> reaches;
  auto reach = static_cast<int>(radii[0]);
  for (int dy = 0; dy <= radii[1] && shape_contains(shape, radii, {0, dy, dz}); ++dy) {
    while (!shape_contains(shape, radii, {reach, dy, dz})) --reach;
    reaches.push_back(reach);
  }
  Window window;
  for (auto dy = 1 - static_cast<int>(reaches.size()); dy < std::ssize(reaches); ++dy)
    window.runs.push_back({dy, Span{0, 1}.grown(reaches.begin()[std::abs(dy)])});
  return window;
}

}  // namespace

Window Window::centred(int width, int height, WindowShape shape) {
  return layer_of(shape, {width / 2, height / 2, 0}, 0);
}

Window Window::of_cells(const std::vector<Offset>& cells) {
  std::vector<Run> runs;
  for (const auto [dx, dy] : cells) {
    if (runs.empty() || runs.back().dy != dy || runs.back().columns.end != dx) runs.push_back({dy, {dx, dx}});
    ++runs.back().columns.end;
  }
  return {runs};
}

int Window::area() const {
  int count = 0;
  for (const Run& run : runs) count += run.columns.size();
  return count;
}

std::vector<Offset> Window::cells() const {
  std::vector<Offset> all;
  for (const Run& run : runs) {
    for (int dx = run.columns.begin; dx < run.columns.end; ++dx) all.push_back({dx, run.dy});
  }
  return all;
}

Halo Window::halo() const {
  Halo halo;
  for (const auto& [dy, columns] : runs)
    halo = {std::max({halo.x, -columns.begin, columns.end - 1}), std::max(halo.y, std::abs(dy))};
  return halo;
}

Window Window::mirrored() const {
  Window turned{{runs.rbegin(), runs.rend()}};
  for (Run& run : turned.runs) run = {-run.dy, {1 - run.columns.end, 1 - run.columns.begin}};
  return turned;
}

bool Window::is_rectangle() const { return area() == (2 * halo().x + 1) * (2 * halo().y + 1); }

std::vector<int> Window::reaches() const {
  if (std::ssize(runs) != 2 * halo().y + 1 || *this != mirrored()) return {};
  std::vector<int> found;
  for (std::size_t index = runs.size() / 2; index < runs.size(); ++index) {
    const auto& [dy, columns] = runs[index];
    const int reach = -columns.begin;
    if (dy != std::ssize(found) || columns.end != reach + 1 || (dy > 0 && reach > found.back())) return {};
    found.push_back(reach);
  }
  return found;
}

std::pair<std::vector<Offset>, std::vector<Offset>> Window::entering_and_leaving() const {
  const std::vector<Offset> now = cells();
  std::vector<Offset> before = now;
  for (Offset& cell : before) --cell.dy;
  const auto is_earlier = [](Offset a, Offset b) { return std::pair(a.dy, a.dx) < std::pair(b.dy, b.dx); };
  std::pair<std::vector<Offset>, std::vector<Offset>> changes;
  std::ranges::set_difference(now, before, std::back_inserter(changes.first), is_earlier);
  std::ranges::set_difference(before, now, std::back_inserter(changes.second), is_earlier);
  return changes;
}

std::string Window::describe() const {
  const std::string sides = fmt::format("{}x{}", 2 * halo().x + 1, 2 * halo().y + 1);
  return is_rectangle() ? sides : fmt::format("{} cells within {}", area(), sides);
}

Window3d Window3d::centred(int width, int height, int depth, WindowShape shape) {
  std::vector<Window> layers;
  for (int dz = -depth / 2; dz <= depth / 2; ++dz)
    layers.push_back(layer_of(shape, {width / 2, height / 2, depth / 2}, std::abs(dz)));
  return Window3d(std::move(layers));
}

double Window3d::area() const {
  double count = 0;
  for (const Window& layer : layers) count += layer.area();
  return count;
}

Window3d Window3d::mirrored() const {
  Window3d turned(std::vector(layers.rbegin(), layers.rend()));
  for (Window& layer : turned.layers) layer = layer.mirrored();
  return turned;
}

bool Window3d::has_centre() const {
  return std::ranges::any_of(layers[layers.size() / 2].runs, [](const Window::Run& run) {
    return run.dy == 0 && run.columns.contains({0, 1});
  });
}

}  // namespace imgfilt

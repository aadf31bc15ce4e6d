#include "core/ops/window.h"

#include <fmt/format.h>

namespace imgfilt {
namespace {

bool holds(WindowShape shape, std::int64_t rx, std::int64_t ry, std::int64_t dx, std::int64_t dy) {
  switch (shape) {
    case WindowShape::disk: return dx * dx * ry * ry + dy * dy * rx * rx <= rx * rx * ry * ry;
    case WindowShape::diamond: return dx * ry + dy * rx <= rx * ry;
    case WindowShape::cross: return dx == 0 || dy == 0;
    case WindowShape::square: break;
  }
  return true;
}

}  // namespace

Window Window::centred(int width, int height, WindowShape shape) {
  Window window;
  for (int dy = -height / 2; dy <= height / 2; ++dy) {
    int reach = width / 2;
    while (!holds(shape, width / 2, height / 2, reach, std::abs(dy))) --reach;
    window.runs.push_back({dy, {-reach, reach + 1}});
  }
  return window;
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

}  // namespace imgfilt

// Borders are made here and nowhere else.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

/// The halo's pixels, numbered: first both sides of every row, then the rows that lie outside the image.
struct Outline {
  Plane plane;
  int width;
  int height;
  Border border;
  int pixel_bytes;
  int first_row;  // the plane's
  int halo_x;
  Span rows;    // with the halo
  Span filled;  // those of them that hold pixels already

  int first_block = 0;  // of those that fill it

  constexpr std::int64_t side_pixels() const { return std::int64_t{rows.size()} * 2 * halo_x; }
  constexpr std::int64_t pixels() const {
    return side_pixels() + std::int64_t{rows.size() - filled.size()} * width;
  }

  IMGFILT_DEVICE Place place_of(std::int64_t index) const {
    if (index < side_pixels()) {
      const int x = static_cast<int>(index % (2 * halo_x)) - halo_x;
      return {x < 0 ? x : width + x, rows.begin + static_cast<int>(index / (2 * halo_x))};
    }
    const int y = rows.begin + static_cast<int>((index - side_pixels()) / width);
    return {static_cast<int>((index - side_pixels()) % width), y < filled.begin ? y : y + filled.size()};
  }
};

/// One launch fills the halos of all of a node's inputs, or of so many of them.
struct Outlines {
  static constexpr int kMost = 32;
  Outline each[kMost];
  int count = 0;
};

__global__ void __launch_bounds__(kBlockThreads) copy_border_pixels(Outlines all) {
  int own = all.count - 1;
  while (all.each[own].first_block > block_index()) --own;
  const Outline outline = all.each[own];
  const Plane plane = outline.plane;
  const std::int64_t index =
      std::int64_t{block_index() - outline.first_block} * kBlockThreads + thread_index();
  if (index >= outline.pixels()) return;
  const Place place = outline.place_of(index);
  const bool is_filled = place.y >= outline.filled.begin && place.y < outline.filled.end;
  const int x = map_border(outline.border, place.x, outline.width);
  const int y = is_filled ? place.y : map_border(outline.border, place.y, outline.height);
  const bool is_zero = x == kOutside || (!is_filled && y == kOutside);
  std::byte* to = plane.row(place.y - outline.first_row) + place.x * outline.pixel_bytes;
  for (int i = 0; i < outline.pixel_bytes; ++i)
    to[i] = is_zero ? std::byte{} : plane.row(y - outline.first_row)[x * outline.pixel_bytes + i];
}

}  // namespace

void fill_halos(std::span<const HaloArgs> halos, Border border, cudaStream_t stream) {
  while (!halos.empty()) {
    Outlines outlines{};
    int blocks = 0;
    for (; !halos.empty() && outlines.count < Outlines::kMost; halos = halos.subspan(1)) {
      const auto& [plane, image, rows, halo] = halos[0];
      const Span all = rows.grown(halo.y);
      const Outline outline{plane,
                            image.width,
                            image.height,
                            border,
                            static_cast<int>(image.format.pixel_bytes()),
                            rows.begin,
                            halo.x,
                            all,
                            border == Border::wrap ? all : all.within({0, image.height}),
                            blocks};
      if (outline.pixels() == 0) continue;
      outlines.each[outlines.count++] = outline;
      blocks += static_cast<int>(divide_up<std::int64_t>(outline.pixels(), kBlockThreads));
    }
    if (blocks > 0) launch(copy_border_pixels, blocks, kBlockThreads, stream, outlines);
  }
}

}  // namespace imgfilt::cuda

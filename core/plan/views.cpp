#include "core/plan/views.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

class View : public Frame {
 public:
  View(std::shared_ptr<Frame> source, const Shape& shape) : source_(std::move(source)), shape_(shape) {}

  Shape shape() const final { return shape_; }
  void start_pass(bool is_last) final { source_->start_pass(is_last); }
  int band_rows() const final { return source_->band_rows(); }
  bool is_computed() const final { return is_in_memory() || source_->is_computed(); }
  int skip_to(Region wanted) override {
    return is_in_memory() ? wanted.rows.begin : source_->skip_to(wanted);
  }

 protected:
  static constexpr std::size_t kTaskBytes = 64 << 10;

  bool is_in_memory() const { return source_->in_memory.data != nullptr; }
  int task_rows() const { return std::max(static_cast<int>(kTaskBytes / source_->shape().row_bytes()), 1); }
  void for_each_part(Span rows, const std::function<void(Span)>& work) const {
    const int height = task_rows();
    for_each_in_parallel(divide_up(rows.size(), height), [&](int task) {
      work(Span{0, height}.moved(rows.begin + task * height).within(rows));
    });
  }

  std::shared_ptr<Frame> source_;

 private:
  Shape shape_;
};

class Recolored final : public View {
 public:
  Recolored(const std::shared_ptr<Frame>& source, PixelFormat format, Recoloring apply)
      : View(source, source->shape().with(format)), apply_(std::move(apply)) {}

  void read(Band band) override {
    constexpr int kTasksAtOnce = 32;
    const int rows_at_once = std::min(task_rows() * kTasksAtOnce, band.rows.size());
    Image room(source_->shape(), is_in_memory() ? 0 : rows_at_once);
    for (int top = band.rows.begin; top < band.rows.end; top += rows_at_once) {
      const Span rows = Span{0, rows_at_once}.moved(top).within(band.rows);
      if (!is_in_memory()) source_->read(room.as_rows(rows));
      const ConstBand read = is_in_memory() ? source_->in_memory : ConstBand(room.as_rows(rows));
      for_each_part(rows, [&](Span part) { apply_(read, band.part(part)); });
    }
  }

 private:
  Recoloring apply_;
};

class Mirrored final : public View {
 public:
  explicit Mirrored(const std::shared_ptr<Frame>& source) : View(source, source->shape()) {}

  int skip_to(Region wanted) override { return View::skip_to(kMirror.source_of(wanted, shape().size())); }

  void read(Band band) override {
    if (!is_in_memory()) source_->read(band);
    for_each_part(band.rows, [&](Span rows) {
      is_in_memory() ? turn_pixels(kMirror, source_->in_memory.part(rows), band.part(rows))
                     : mirror_in_place(band.part(rows));
    });
  }

 private:
  static constexpr Orientation kMirror{.reverses_columns = true};
};

class Padded final : public View {
 public:
  Padded(const std::shared_ptr<Frame>& source, Pad op)
      : View(source, source->shape().with(op.size)), op_(std::move(op)) {}

  int skip_to(Region wanted) override {
    const auto nearest = [](Span span, Span inside) {
      return Span{std::clamp(span.begin, inside.begin, inside.end - 1),
                  std::clamp(span.end, inside.begin + 1, inside.end)}
          .moved(-inside.begin);
    };
    const Span inside = op_.inside.rows;
    const int first =
        View::skip_to({nearest(wanted.columns, op_.inside.columns), nearest(wanted.rows, inside)});
    return inside.contains({wanted.rows.begin, wanted.rows.begin + 1}) ? inside.begin + first
                                                                       : wanted.rows.begin;
  }

  void read(Band band) override {
    const auto [columns, inside] = op_.inside;
    // The source's rows are read to the left edge, where they are aligned, and then moved.
    const Span read = band.rows.within(inside);
    if (!read.empty() && !is_in_memory())
      source_->read(
          {source_->shape(), read.moved(-inside.begin), band.row(read.begin), band.stride, band.is_borrowed});
    for_each_part(band.rows, [&, columns = columns, inside = inside](Span part) {
      const auto fill = [&](Region region) {
        if (!region.empty()) fill_pixels(band.part(region.rows).only(region.columns), op_.fill.data());
      };
      const Span rows = part.within(inside);
      for (int y = rows.begin; y < rows.end; ++y)
        std::memmove(band.only(columns).row(y),
                     is_in_memory() ? source_->in_memory.row(y - inside.begin) : band.row(y),
                     source_->shape().row_bytes());
      const int width = band.shape.width;
      fill({{0, width}, part.within({0, inside.begin})});
      fill({{0, columns.begin}, rows});
      fill({{columns.end, width}, rows});
      fill({{0, width}, part.within({inside.end, part.end})});
    });
  }

 private:
  Pad op_;
};

}  // namespace

std::shared_ptr<Frame> view_of(const std::shared_ptr<Frame>& source, const Node& node) {
  if (node.is<Turn>()) return std::make_shared<Mirrored>(source);
  if (node.is<Pad>()) return std::make_shared<Padded>(source, std::get<Pad>(node.operation));
  return std::make_shared<Recolored>(source, node.output, std::get<Recolor>(node.operation).apply);
}

TileRecipe tiles_of(const Node& node, const Shape& input, const Context& context, MemoryLease& memory) {
  if (const auto* turn = std::get_if<Turn>(&node.operation)) return tiles_of_turn(turn->orientation, input);
  Graph graph{input, {node}};
  graph.nodes[0].inputs = {0};
  const std::shared_ptr<PreparedGraph> prepared = context.prepare(graph, memory.spare());
  const Warp& op = *graph.warp();
  // However a tile is turned or sheared, what it reads lies within a square of twice its side in steps.
  const auto bytes_for = [&](int side) {
    const auto reach = static_cast<int>(
        std::min<double>(2 * side * op.longest_step + op.sampler.taps + 2, limits::kImageSide));
    return Image::bytes_for(input.with(Size{std::min(reach, input.width), 1}), std::min(reach, input.height));
  };
  int side = 1024;
  while (side > 1 && (bytes_for(side) > 5 * prepared->backend.strip_bytes() ||
                      side > std::max(op.size.width, op.size.height)))
    side /= 2;
  memory.take(prepared->scratch_bytes(side, context.threads), "a tile for each thread");
  return {graph.output(),
          {side, side},
          bytes_for(side),
          std::bind_front(&Warp::source_of, op),
          [prepared, stop = context.stop](ConstBand source, Region from, Band target, Region made) {
            if (stop.stop_requested()) throw Cancelled();
            Sources sources(source);
            sources.source_left = from.columns.begin;
            sources.target_left = made.columns.begin;
            prepared->filter(sources, target);
          }};
}

}  // namespace imgfilt

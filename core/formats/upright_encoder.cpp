#include "core/formats/upright_encoder.h"

namespace imgfilt {
namespace {

/// The rows of a page that must be turned over wait in a temporary file until the last has come.
class UprightEncoder final : public Encoder {
 public:
  explicit UprightEncoder(std::unique_ptr<Encoder> inner) : inner_(std::move(inner)) {}

  int begin_page(const Header& header, MemoryLease& memory) override {
    block_rows_ = inner_->begin_page(header, memory);
    turns_over_ = header.meaning.grid.row_order == RowOrder::bottom_up;
    if (turns_over_)
      memory.take(2 * Image::bytes_for(header.shape, std::max(block_rows_, 1)), "turning it upright");
    return block_rows_;
  }

  Block encode(ConstBand rows) const override { return turns_over_ ? Block() : inner_->encode(rows); }

  void write(ConstBand rows, const Block& block) override {
    if (!turns_over_) return inner_->write(rows, block);
    if (!scratch_) scratch_ = open_scratch_file();
    std::vector<iovec> pieces = pieces_of(rows);
    if (!write_fully(scratch_.get(), pieces))
      throw_system_error("cannot keep its pixels in a temporary file (TMPDIR)");
    if (rows.rows.end == rows.shape.height) write_turned_over(rows.shape);
  }

  void finish() override { inner_->finish(); }

 private:
  void write_turned_over(const Shape& shape) {
    const InputFile waiting(std::exchange(scratch_, Descriptor()));
    const int height = std::clamp(block_rows_, 1, shape.height);
    Image block(shape, height);
    for (int top = 0; top < shape.height; top += height) {
      const Band rows = block.as_rows({top, std::min(top + height, shape.height)});
      for (int y = rows.rows.begin; y < rows.rows.end; ++y)
        waiting.read((shape.height - 1 - y) * shape.row_bytes(), rows.row(y), shape.row_bytes());
      inner_->write(rows, inner_->encode(rows));
    }
  }

  std::unique_ptr<Encoder> inner_;
  int block_rows_ = 0;
  bool turns_over_ = false;
  Descriptor scratch_;
};

}  // namespace

std::unique_ptr<Encoder> keep_upright(std::unique_ptr<Encoder> encoder) {
  return std::make_unique<UprightEncoder>(std::move(encoder));
}

}  // namespace imgfilt

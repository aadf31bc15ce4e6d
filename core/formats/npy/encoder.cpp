#include "core/formats/codecs.h"
#include "core/formats/npy/description.h"

namespace imgfilt {
namespace {

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(const EncodeRequest& request) : file_(request.file), losses_(request.losses) {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    if (!first_) {
      first_ = {shape, header.stored_type()};
      pages_left_ = count_pages(header.meaning.axes);
      NpyDescription array{header.stored_type(),
                           {std::uint64_t{1} * shape.height, std::uint64_t{1} * shape.width}};
      if (shape.format.channels() > 1 || !header.meaning.axes.empty() || header.storage.npy_lists_one_channel)
        array.shape.push_back(shape.format.channels());
      if (!header.meaning.axes.empty()) array.shape.insert(array.shape.begin(), pages_left_);
      if (std::ranges::count_if(header.meaning.axes, [](const StackAxis& axis) { return axis.length > 1; }) >
          1)
        losses_.push_back({"NPY is written with one axis for all its pages, in their order"});
      file_.write(array.text());
    }
    if (pages_left_-- == 0 || first_ != std::pair(shape, header.stored_type()))
      throw RunError("its pages are not one array of one size and type, which is all that NPY holds",
                     Hint::pick_page);
    return default_block_rows(shape);
  }

  void write(ConstBand rows, const Block& /*block*/) override { file_.write(rows); }

 private:
  OutputFile& file_;
  Losses& losses_;
  std::optional<std::pair<Shape, StoredType>> first_;
  std::int64_t pages_left_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> encode_npy(const EncodeRequest& request) {
  return std::make_unique<NpyEncoder>(request);
}

}  // namespace imgfilt

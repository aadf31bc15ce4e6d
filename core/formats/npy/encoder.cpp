#include "core/formats/codecs.h"
#include "core/formats/npy/description.h"

namespace imgfilt {
namespace {

/// Axes that the user named stay, unless a filter has reduced them to one page. Any other pages become the
/// first of four axes, which is read back as slices.
std::vector<std::uint64_t> array_shape(const Header& header) {
  const std::optional<StackAxes>& named = header.storage.named_axes;
  std::vector<std::uint64_t> lengths;
  for (const StackAxis& axis : header.meaning.axes) {
    const auto is_same = [&](const StackAxis& one) {
      return one.letter == axis.letter && one.length == axis.length;
    };
    if (axis.length > 1 || (named && std::ranges::any_of(*named, is_same))) lengths.push_back(axis.length);
  }
  const bool is_volume = !named && !header.meaning.axes.empty();
  if (is_volume) lengths = {static_cast<std::uint64_t>(count_pages(header.meaning.axes))};
  lengths.insert(lengths.end(),
                 {std::uint64_t{1} * header.shape.height, std::uint64_t{1} * header.shape.width});
  if (header.shape.format.channels() > 1 || is_volume || header.storage.npy_lists_one_channel)
    lengths.push_back(header.shape.format.channels());
  return lengths;
}

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(const EncodeRequest& request) : file_(request.file), losses_(request.losses) {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    if (!first_) {
      first_ = {shape, header.stored_type()};
      pages_left_ = count_pages(header.meaning.axes);
      const auto is_long = [](const StackAxis& axis) { return axis.length > 1; };
      if (!header.storage.named_axes && std::ranges::count_if(header.meaning.axes, is_long) > 1)
        losses_.push_back({"NPY is written with one axis for all its pages, in their order"});
      file_.write(NpyDescription{header.stored_type(), array_shape(header)}.text());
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

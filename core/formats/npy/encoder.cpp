#include "core/formats/codecs.h"
#include "core/formats/npy/description.h"
#include "core/formats/series.h"

namespace imgfilt {
namespace {

/// An array has each axis of its pages, unless a filter has reduced that to one page. A plain volume gets a
/// last axis for its channels even if it has one, so that it can be read back without naming its axes.
std::vector<std::uint64_t> array_shape(const Header& header) {
  const std::optional<StackAxes>& named = header.storage.named_axes;
  std::vector<std::uint64_t> lengths;
  for (const StackAxis& axis : header.meaning.axes) {
    const auto is_same = [&](const StackAxis& one) {
      return one.letter == axis.letter && one.length == axis.length;
    };
    if (axis.length > 1 || (named && std::ranges::any_of(*named, is_same))) lengths.push_back(axis.length);
  }
  const bool is_volume = !named && !header.meaning.axes.empty() && lengths.size() <= 1 &&
                         !find_axis(header.meaning.axes, 'C') && !find_axis(header.meaning.axes, 'T');
  if (is_volume) lengths = {static_cast<std::uint64_t>(count_pages(header.meaning.axes))};
  lengths.insert(lengths.end(),
                 {std::uint64_t{1} * header.shape.height, std::uint64_t{1} * header.shape.width});
  if (header.shape.format.channels() > 1 || is_volume || header.storage.npy_lists_one_channel)
    lengths.push_back(header.shape.format.channels());
  return lengths;
}

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(const EncodeRequest& request) : file_(request.file) {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    if (!first_) {
      first_ = {shape, header.stored_type()};
      pages_left_ = count_pages(header.meaning.axes);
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
  std::optional<std::pair<Shape, StoredType>> first_;
  std::int64_t pages_left_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> encode_npy(const EncodeRequest& request) {
  return std::make_unique<NpyEncoder>(request);
}

}  // namespace imgfilt

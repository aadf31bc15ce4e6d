#include "core/formats/codecs.h"
#include "core/formats/npy/memory_array.h"
#include "core/formats/series.h"

namespace imgfilt {
namespace {

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(const EncodeRequest& request)
      : file_(request.file), place_array_(request.settings.place_array) {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    if (!first_) {
      first_ = {shape, header.stored_type()};
      pages_ = count_pages(header.meaning.axes);
      const NpyDescription description = describe_as_array(header);
      place_array_ ? void(array_ = &place_array_(description)) : file_.write(description.text());
    }
    if (++page_ == pages_ || first_ != std::pair(shape, header.stored_type()))
      throw RunError("its pages are not one array of one size and type, which is all that NPY holds",
                     Hint::pick_page);
    return default_block_rows(shape);
  }

  Band in_memory() const override { return array_ != nullptr ? array_->rows_of(page_) : Band(); }

  Block encode(ConstBand rows) const override {
    if (array_ == nullptr) return {};
    Image reversed;
    if (array_->description.is_big_endian) {
      const Band copy = (reversed = Image(rows.shape, rows.rows.size())).as_rows(rows.rows);
      copy_rows(std::exchange(rows, copy), copy);
      for (int y = copy.rows.begin; y < copy.rows.end; ++y)
        reverse_numbers(copy.row(y), size_of(copy.shape.format.type), copy.shape.row_samples());
    }
    array_->page(page_)->write_rows(rows);
    return {};
  }

  void write(ConstBand rows, const Block& /*block*/) override {
    if (array_ == nullptr) file_.write(rows);
  }

 private:
  OutputFile& file_;
  decltype(EncodeSettings::place_array) place_array_;
  const MemoryArray* array_ = nullptr;
  std::optional<std::pair<Shape, StoredType>> first_;
  std::int64_t pages_ = 0;
  std::int64_t page_ = -1;
};

}  // namespace

// An array has each axis of its pages, unless a filter has reduced that to one page. A plain volume gets a
// last axis for its channels even if it has one, so that it can be read back without naming its axes.
NpyDescription describe_as_array(const Header& header) {
  const std::optional<StackAxes>& named = header.storage.named_axes;
  NpyDescription array{header.stored_type()};
  std::vector<std::uint64_t>& lengths = array.shape;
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
  array.lists_channels =
      header.shape.format.channels() > 1 || is_volume || header.storage.npy_lists_one_channel;
  if (array.lists_channels) lengths.push_back(header.shape.format.channels());
  return array;
}

std::unique_ptr<Encoder> encode_npy(const EncodeRequest& request) {
  return std::make_unique<NpyEncoder>(request);
}

}  // namespace imgfilt

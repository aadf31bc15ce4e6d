#include "core/formats/codecs.h"
#include "core/formats/tiff/ome.h"
#include "core/formats/zarr/image.h"

namespace imgfilt {
namespace {

class ZarrDecoder final : public Decoder {
 public:
  ZarrDecoder(const DecodeRequest& request, ZarrImage& image)
      : type_(image.array.type), nodata_(image.nodata) {
    const ZarrArray& array = image.array;
    const std::size_t rank = array.shape.size();
    const bool lists_channels = (request.page & NpyDescription::kListsChannels) != 0;
    std::string letters = image.letters;
    if (letters.empty())
      letters = std::string(rank - (lists_channels ? 3 : 2), 'I') + (lists_channels ? "YXS" : "YX");
    const PlaneAxes axes{letters.find('Y'), lists_channels ? std::optional(letters.find('S')) : std::nullopt};
    request.memory.admit(array.shape[axes.y + 1], array.shape[axes.y]);
    const Color color = !image.letters.empty()
                            ? image.color
                            : color_without_alpha(lists_channels ? static_cast<int>(array.shape.back()) : 1);
    header_.shape = {
        static_cast<int>(array.shape[axes.y + 1]), static_cast<int>(array.shape[axes.y]), {{}, color}};
    header_.store_as(type_, request.as_stored.bits);
    columns_ = {0, shape().width};

    Storage& storage = header_.storage;
    storage.zarr_version = array.version;
    storage.zarr_chunk = {static_cast<int>(array.chunk[axes.y + 1]), static_cast<int>(array.chunk[axes.y]),
                          1};
    ZarrIndex plane(rank);
    const PageKey page = request.page & ~NpyDescription::kListsChannels;
    for (PageKey rest = page, axis = axes.y; axis-- > 0;) {
      if (axis == axes.samples) continue;
      plane[axis] =
          static_cast<std::int64_t>(std::exchange(rest, rest / array.shape[axis]) % array.shape[axis]);
      header_.meaning.axes.insert(header_.meaning.axes.begin(), {letters[axis], array.shape[axis]});
      if (letters[axis] == 'Z' || (letters[axis] == 'I' && axis + 1 == axes.y))
        storage.zarr_chunk[2] = static_cast<int>(array.chunk[axis]);
    }
    describe(image, page == 0);
    request.memory.take(Image::bytes_for(stored_shape(), is_converted() ? default_block_rows(shape()) : 0),
                        "decoding its chunks");
    rows_.emplace(array, axes, plane, image.cache, request.memory);
  }

  int skip_to(Region wanted) override {
    columns_ = wanted.columns;
    return wanted.rows.begin;
  }

  void read(Band band) override {
    if (is_converted()) {
      const int height = default_block_rows(shape());
      Image room(stored_shape(), height);
      for (int top = band.rows.begin; top < band.rows.end; top += height) {
        const Band stored = room.as_rows(Span{top, top + height}.within(band.rows));
        rows_.value().read(stored, columns_);
        for (int y = top; y < stored.rows.end; ++y)
          rounded_ += load_numbers({type_, stored.only(columns_).row(y),
                                    static_cast<std::size_t>(stored.only(columns_).shape.row_samples())},
                                   nodata_, band.only(columns_).row<float>(y));
      }
    } else {
      rows_.value().read(band, columns_);
    }
    for (int y = band.rows.begin; type_ == kBit && y < band.rows.end; ++y) {
      for (std::uint8_t& bit :
           std::span(band.only(columns_).row<std::uint8_t>(y), band.only(columns_).shape.row_bytes()))
        bit = bit != 0 ? 255 : 0;
    }
    if (band.rows.end == shape().height) skip_rest(band.rows.end);
  }

  void skip_rest(int /*row*/) override {
    if (rounded_ > 0) header_.losses.push_back(rounding_to_floats(type_, rounded_));
  }

 private:
  bool is_converted() const { return shape().format.type == SampleType::f32 && header_.stored; }
  Shape stored_shape() const { return shape().with({type_.carrier(), shape().format.color}); }

  /// The first page gets an OME description, as in a TIFF, so that a TIFF that is made of it states the same.
  void describe(const ZarrImage& image, bool is_first) {
    Meaning& meaning = header_.meaning;
    meaning.kind = image.has_labels ? Meaning::Kind::labels : Meaning::Kind::measurement;
    meaning.is_labelled_by_slice = image.is_labelled_by_slice;
    meaning.grid.is_unread = image.is_map;
    meaning.sampling = image.sampling;
    header_.nodata = image.nodata;
    header_.storage.overviews = image.levels;
    if (!is_first || image.letters.empty()) return;
    if (!image.notes.data.empty()) header_.metadata.records.push_back(image.notes);
    if (long_axes(meaning.axes).size() > 3 || (type_.bits == 16 && type_.kind == StoredType::Kind::real) ||
        (type_.bits == 64 && type_.kind != StoredType::Kind::real))
      return;
    header_.storage.tiff_page = {shape().height, shape().width, shape().format.channels()};
    OmeMaker ome;
    ome.add(header_, count_pages(meaning.axes));
    set_description(header_, ome.text());
  }

  StoredType type_;
  std::optional<double> nodata_;
  Span columns_;
  std::optional<PlaneRows> rows_;
  std::uint64_t rounded_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> decode_zarr(const DecodeRequest& request) {
  return std::make_unique<ZarrDecoder>(request, *request.store);
}

}  // namespace imgfilt

// Each row of chunks gets a mark once it is written. Whichever process finds all marks there writes the
// metadata, and gives the store its name.

#include <deque>
#include <nlohmann/json.hpp>

#include "core/base/peers.h"
#include "core/formats/codecs.h"
#include "core/formats/overviews.h"
#include "core/formats/series.h"
#include "core/formats/zarr/image.h"
#include "core/formats/zarr/level_writer.h"
#include "core/formats/zarr/node.h"

namespace imgfilt {
namespace {

constexpr std::string_view kNgffLetters = "TCZ";

/// The letter that each axis has in the store. One of no stated meaning becomes the first of Z, T and C that
/// is free, and a short one 0.
std::string ngff_letters_of(const StackAxes& axes, bool has_samples) {
  std::string letters(axes.size(), 0);
  std::string free = has_samples ? "ZT" : "ZTC";
  for (const bool is_named : {true, false}) {
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      if (axes[axis].length == 1 || (kNgffLetters.find(axes[axis].letter) != kNgffLetters.npos) != is_named)
        continue;
      letters[axis] = is_named ? axes[axis].letter : free[0];
      if (std::erase(free, letters[axis]) == 0)
        throw RunError("it has more axes than the time, channels and slices that OME-Zarr holds",
                       Hint::write_tiff);
    }
  }
  return letters;
}

class ZarrEncoder final : public Encoder {
 public:
  explicit ZarrEncoder(const EncodeRequest& request) : request_(request), peers_(*request.peers) {
    const Compression wanted = request.settings.compression.value_or(Compression::fast);
    blosc_ = wanted == Compression::none   ? BloscSettings{}
             : wanted == Compression::fast ? BloscSettings{"lz4", 5}
                                           : BloscSettings{"zstd", 5};
    request.file.become_folder();
    check_holds_only_image(request.file.path());
    if (!request.memory.is_rehearsal())
      folder_.emplace(request.file.path(), request.file.store_work, peers_.count > 1);
  }

  void lay_out(const Header& header) override {
    axes_ = header.meaning.axes;
    letters_ = ngff_letters_of(axes_, header.shape.format.channels() > 1);
    const int depth = static_cast<int>(length_of('Z'));
    const std::vector<int>& wanted = request_.settings.chunk;
    chunk_ = depth > 1 ? std::array{256, 256, 16} : std::array{512, 512, 1};
    if (header.storage.zarr_version != 0) chunk_ = header.storage.zarr_chunk;
    std::ranges::copy(wanted, chunk_.begin());
    chunk_ = {std::min(chunk_[0], header.shape.width), std::min(chunk_[1], header.shape.height),
              std::min({chunk_[2], depth, INT_MAX / header.shape.height})};
    peers_.choose_axis(header.meaning.depth, header.shape.height, chunk_[2], chunk_[1]);
    // Shards start at any time, so none may remove what it finds.
    if (!folder_ || (peers_.count > 1 && !peers_.can_exchange())) return;
    if (peers_.index == 0) folder_->clear();
    wait_for_peers();
  }

  Span missing_rows(std::size_t page, Span rows) const override {
    while (folder_ && folder_->resumes() && !rows.empty() &&
           was_marked(mark_of(position_of(page), rows.begin)))
      rows.begin = std::min(rows.begin + chunk_[1], rows.end);
    return rows;
  }

  int begin_page(const Header& header, MemoryLease& memory) override {
    if (!first_) start(header);
    if (header.shape != first_.value().shape || header.stored_type() != first_.value().stored_type())
      throw RunError("its pages are not one array of one size and type, which is all that Zarr holds",
                     Hint::pick_page);
    if (!is_same_nodata(header.nodata, first_.value().nodata))
      throw RunError("its pages differ in their nodata value, and Zarr holds one", Hint::pick_page);
    const Span all{0, header.shape.height};
    position_ = position_of(header.number);
    writers_[0].begin_page(position_, header.shape, header.rows.value_or(all));
    overviews_.clear();
    if (header.rows.value_or(all) == all) begin_levels(memory);
    return chunk_[1];
  }

  Block encode(ConstBand rows) const override {
    writers_[0].add(rows);
    return {};
  }

  /// The mark comes after the levels, so that no shard finishes the store while another still writes to it.
  void write(ConstBand rows, const Block& /*block*/) override {
    shrink(0, rows);
    if (writers_[0].ends_layer()) folder_.value().mark(mark_of(position_, rows.rows.begin));
  }

  void finish() override {
    StoreFolder& folder = folder_.value();
    const bool is_shard = peers_.count > 1 && !peers_.can_exchange();
    if (!is_shard) wait_for_peers();
    if (is_shard ? !has_all_chunks() || !folder.claim(true) : peers_.index > 0) return;
    complete_levels();
    const auto write_json = [&](const std::string& name, const ZarrJson& json) {
      folder.write(name, json.dump(2, ' ', false, ZarrJson::error_handler_t::replace) + "\n");
    };
    const bool is_old = levels_[0].version == 2;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      write_json(fmt::format("{}/{}", level, is_old ? ".zarray" : "zarr.json"),
                 levels_[level].metadata(blosc_.method, blosc_.level));
      if (is_old && levels_[level].nodata)
        write_json(fmt::format("{}/.zattrs", level), levels_[level].attributes());
    }
    const ZarrJson attributes = ngff_attributes(first_.value(), levels_, request_.losses);
    if (is_old) write_json(".zattrs", attributes);
    write_json(is_old ? ".zgroup" : "zarr.json",
               is_old ? ZarrJson{{"zarr_format", 2}}
                      : ZarrJson{{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}});
    check_holds_only_image(request_.file.path());  // which may have been added to meanwhile
    request_.file.adopt(folder.finish());
  }

 private:
  void wait_for_peers() {
    peers_.exchange(0, [](const std::vector<int>& /*all*/) { return 0; });
  }

  std::int64_t length_of(char letter) const {
    return letters_.find(letter) != letters_.npos ? axes_[letters_.find(letter)].length : 1;
  }

  PagePosition position_of(std::size_t page) const {
    const auto along = [&](char letter) {
      return letters_.find(letter) == letters_.npos
                 ? 0
                 : static_cast<std::int64_t>(page / stride_of(axes_, letters_.find(letter))) %
                       length_of(letter);
    };
    return {along('T'), along('C'), along('Z')};
  }

  /// Without a row, it is the mark for the smaller levels of that layer.
  std::string mark_of(PagePosition position, std::optional<int> row = {}) const {
    return fmt::format("{}.{}.{}/{}", position.time, position.channel, position.z / chunk_[2],
                       row ? std::to_string(*row / chunk_[1]) : "levels");
  }

  /// Each mark is looked up once, so that those which this run makes do not change its plan midway.
  bool was_marked(const std::string& mark) const {
    const auto [known, is_new] = earlier_marks_.try_emplace(mark);
    if (is_new) known->second = folder_.value().has_mark(mark);
    return known->second;
  }

  void start(const Header& header) {
    first_ = header;
    const auto notes = std::ranges::find(header.metadata.records, Container::zarr, &Record::container);
    const std::string listed =
        notes != header.metadata.records.end() ? ZarrJson::parse(notes->data).value("letters", "") : "";
    ZarrArray array{.version = header.storage.zarr_version == 2 ? 2 : 3,
                    .type = header.stored_type(),
                    .nodata = header.nodata};
    if (array.version == 2) array.key_prefix.clear();
    if (blosc_.method != nullptr) array.codecs = {ChunkCodec::blosc};
    const auto add_axis = [&](char letter, std::int64_t length, int chunk) {
      array.names.emplace_back(1, static_cast<char>(std::tolower(letter)));
      array.shape.push_back(length);
      array.chunk.push_back(chunk);
    };
    for (const char letter : kNgffLetters) {
      const std::int64_t length = length_of(letter) * (letter == 'C' ? header.shape.format.channels() : 1);
      if (length > 1 || listed.find(letter) != listed.npos)
        add_axis(letter, length, letter == 'Z' ? chunk_[2] : 1);
    }
    add_axis('Y', header.shape.height, chunk_[1]);
    add_axis('X', header.shape.width, chunk_[0]);
    if (1.0 * chunk_[0] * chunk_[1] * chunk_[2] * static_cast<double>(array.type.bytes()) >
        ZarrArray::kMostChunkBytes)
      throw RunError("a chunk of {} would have more than the limit of {} bytes",
                     fmt::to_string(fmt::join(chunk_, "x")), ZarrArray::kMostChunkBytes);
    levels_.assign(header.storage.overviews.size() + 1, array);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      ZarrArray& own = levels_[level];
      own.store = folder_ ? folder_->path() : "";
      own.folder = fmt::format("{}/{}", own.store, level);
      if (level > 0)
        own.shape.back() = header.storage.overviews[level - 1].width,
        own.shape.end()[-2] = header.storage.overviews[level - 1].height;
      for (const std::size_t axis : {own.shape.size() - 2, own.shape.size() - 1})
        own.chunk[axis] = std::min(own.chunk[axis], own.shape[axis]);
      writers_.emplace_back(own, blosc_, folder_ ? &*folder_ : nullptr, request_.memory);
    }
  }

  void begin_levels(MemoryLease& memory) {
    overviews_.clear();
    if (levels_.size() == 1) return;
    const Header& first = first_.value();
    Header smaller{
        .shape = first.shape, .stored = first.stored, .nodata = first.nodata, .meaning = first.meaning};
    for (std::size_t level = 1; level < levels_.size(); ++level) {
      const int larger_width =
          std::exchange(smaller.shape, first.shape.with(first.storage.overviews[level - 1])).width;
      writers_[level].begin_page(position_, smaller.shape, {0, smaller.shape.height});
      memory.take(Overview::bytes_for(smaller.shape, larger_width, chunk_[1]), "making its smaller levels");
      if (!memory.is_rehearsal()) overviews_.emplace_back(smaller, larger_width, chunk_[1]);
    }
  }

  /// Makes the levels below this one from its rows.
  void shrink(std::size_t level, ConstBand rows) {
    if (level == overviews_.size()) return;
    overviews_[level].add(rows, [&](ConstBand made) {
      writers_[level + 1].add(made);
      shrink(level + 1, made);
      if (level == 0 && writers_[1].ends_layer() && made.rows.end == made.shape.height)
        folder_.value().mark(mark_of(position_));
    });
  }

  /// Calls `visit` with the first slice of each layer of chunks.
  void for_each_layer(const std::function<void(PagePosition)>& visit) const {
    for (std::int64_t time = 0; time < length_of('T'); ++time) {
      for (std::int64_t channel = 0; channel < length_of('C'); ++channel) {
        for (std::int64_t z = 0; z < length_of('Z'); z += chunk_[2]) visit({time, channel, z});
      }
    }
  }

  bool has_all_chunks() const {
    bool has_all = true;
    for_each_layer([&](PagePosition layer) {
      for (int row = 0; has_all && row < first_.value().shape.height; row += chunk_[1])
        has_all = folder_.value().has_mark(mark_of(layer, row));
    });
    return has_all;
  }

  /// Where the rows of a page came from several processes or runs, its levels are made from the chunks.
  void complete_levels() {
    const ZarrArray& largest = levels_[0];
    const Shape shape = first_.value().shape;
    const std::size_t channel_axis = std::ranges::find(largest.names, "c") - largest.names.begin();
    const PlaneAxes axes{largest.shape.size() - 2,
                         shape.format.channels() > 1 ? std::optional(channel_axis) : std::nullopt};
    LayerCache cache;
    for_each_layer([&](PagePosition layer) {
      if (levels_.size() == 1 || folder_.value().has_mark(mark_of(layer))) return;
      for (position_ = layer; position_.z < std::min(layer.z + chunk_[2], length_of('Z')); ++position_.z) {
        MemoryLease memory(&request_.memory);
        begin_levels(memory);
        ZarrIndex plane;
        for (const std::string& name : largest.names)
          plane.push_back(name == "t"   ? position_.time
                          : name == "c" ? position_.channel
                          : name == "z" ? position_.z
                                        : 0);
        PlaneRows page(largest, axes, plane, cache, memory);
        Image room(shape, default_block_rows(shape));
        for (int top = 0; top < shape.height; top += default_block_rows(shape)) {
          const Band rows =
              room.as_rows(Span{0, default_block_rows(shape)}.moved(top).within({0, shape.height}));
          page.read(rows, {0, shape.width});
          shrink(0, rows);
        }
      }
    });
  }

  EncodeRequest request_;
  Peers& peers_;
  BloscSettings blosc_{};
  std::optional<StoreFolder> folder_;  // unless it is a rehearsal
  StackAxes axes_;
  std::string letters_;         // of those axes
  std::array<int, 3> chunk_{};  // x, y and z
  std::optional<Header> first_;
  std::vector<ZarrArray> levels_;
  std::deque<LevelWriter> writers_;
  std::vector<Overview> overviews_;  // of the current page, if it comes whole
  PagePosition position_;
  mutable std::map<std::string, bool> earlier_marks_;
};

}  // namespace

std::unique_ptr<Encoder> encode_zarr(const EncodeRequest& request) {
  return std::make_unique<ZarrEncoder>(request);
}

}  // namespace imgfilt

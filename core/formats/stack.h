#pragma once

#include <deque>

#include "core/formats/series.h"

namespace imgfilt {

/// What the user says of how the input's pages belong together.
struct Arrangement {
  /// A letter for each axis, the slowest first. They end in YX, or in YXC if a pixel has the channels.
  std::string axes;
  std::vector<std::string>
      slices;  // if there are any, these files are one volume, and the input is the first
};

/// Throws a UsageError unless an Arrangement may have these axes. Returns them in upper case.
std::string checked_axes(std::string_view letters);

/// Where one page is.
struct Plane {
  /// The document must outlive the plane.
  static Plane of(const Document& document, PageKey key, const Series* series = nullptr) {
    return {std::shared_ptr<const Document>(std::shared_ptr<void>(), &document), key, series};
  }

  std::shared_ptr<const Document> document;
  PageKey key = 0;
  const Series* series = nullptr;
  std::string name;  // of its file, if that is not the input that messages name
};

/// All pages of an input, along their axes. The document and the arrangement must outlive it.
class Stack {
 public:
  /// Throws if the arrangement does not fit the file, or if an array's axes cannot be known without one.
  Stack(const Document& document, const Arrangement& arrangement, MemoryLease& memory);

  const std::vector<Series>& series() const { return series_; }
  const PageList& keys() const { return keys_ ? *keys_ : document_.all_pages(); }
  std::size_t size() const { return series_.back().first + series_.back().size(); }
  /// Whether the axes are the user's, so that the file's description does not state them.
  bool is_rearranged() const { return is_rearranged_; }

  Plane plane(const Series& series, std::size_t index) const;
  /// The page of this number, which counts through the file from 0.
  Plane plane(std::size_t number) const;
  /// What a message calls that page.
  std::string name_of(std::size_t number) const {
    return slices_.empty() ? fmt::format("page {}", number + 1) : slices_[number];
  }

 private:
  void arrange_array(NpyDescription array, const std::string& letters);
  void name_axes(const std::string& letters, MemoryLease& memory);

  const Document& document_;
  const std::vector<std::string>& slices_;
  std::optional<PageList> keys_;  // if they are not the document's
  std::vector<Series> series_;
  bool is_rearranged_ = false;
};

/// The rows of one page or, as the channels of one image, of several grey pages.
class PlaneReader final : public RowSource {
 public:
  PlaneReader(const std::vector<Plane>& planes, MemoryLease& memory, AsStored as_stored = {},
              DecodeSettings settings = {});

  /// The first page's, with all channels and what its series says of it.
  Header header() const;
  Shape shape() const override { return shape_; }
  void read(Band band) override;
  int skip_to(Region wanted) override { return pictures_.size() == 1 ? pictures_[0].skip_to(wanted) : 0; }
  int band_rows() const override { return pictures_[0].band_rows(); }
  Orientation left_turn() const { return pictures_[0].left_turn; }
  Losses late_losses();
  std::uint64_t end() const { return pictures_[0].end(); }
  ConstBand in_memory() const { return pictures_.size() == 1 ? pictures_[0].in_memory() : ConstBand(); }

 private:
  template <class Action>
  void naming_errors(const Action& action) const;

  std::vector<Plane> planes_;
  std::deque<Picture> pictures_;
  Shape shape_;
  int rows_at_once_ = 0;  // that are read of each channel
};

}  // namespace imgfilt

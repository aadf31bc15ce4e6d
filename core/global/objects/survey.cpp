#include "core/global/objects/survey.h"

#include <numeric>

#include "core/base/error.h"
#include "core/global/objects/labelling.h"

namespace imgfilt {
/// Threads prepare each band, and `take` then gets them in order.
template <class Prepared>
class BandSink : public FrameSink {
 public:
  Block encode(ConstBand rows) const final {
    Prepared made = prepare(rows);
    const std::scoped_lock lock(mutex_);
    waiting_[rows.rows.begin] = std::move(made);
    return {};
  }

  void write(ConstBand rows, const Block& /*block*/) final {
    std::unique_lock lock(mutex_);
    Prepared made = std::move(waiting_.extract(rows.rows.begin).mapped());
    lock.unlock();
    take(rows, std::move(made));
  }

 private:
  virtual Prepared prepare(ConstBand rows) const = 0;
  virtual void take(ConstBand rows, Prepared prepared) = 0;

  mutable std::mutex mutex_;
  mutable std::map<int, Prepared> waiting_;
};

/// The intensities of each run of a band, channel after channel.
struct RunIntensities {
  std::vector<Run> runs;
  std::vector<ObjectTable::Intensity> each;
};

class ObjectSurvey::LabelSink final : public BandSink<RunBand> {
 public:
  LabelSink(ObjectSurvey& survey, int z, const std::optional<WideNumbers>& wide)
      : survey_(survey), z_(z), finder_{{}, wide, true} {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    finder_.nodata = nodata;
    survey_.size_ = shape.size();
    return {.block_rows = RunFinder::band_rows(shape), .row_bytes = finder_.row_bytes(shape), .grows = true};
  }

 private:
  RunBand prepare(ConstBand rows) const override {
    RunBand band = finder_.find(rows);
    with_numbers(finder_, rows.shape.format.type, [&]<class Number>(Number number, auto /*is_valid*/) {
      for (std::uint64_t& value : band.values) {
        std::memcpy(&number, &value, sizeof number);
        if (const auto real = static_cast<double>(number);
            real != std::floor(real) || std::fabs(real) >= 0x1p63)
          throw RunError("{} is no label; labels are whole numbers of up to 63 bits", number);
        value = static_cast<std::uint64_t>(static_cast<std::int64_t>(number));
      }
    });
    return band;
  }

  void take(ConstBand rows, RunBand band) override {
    std::vector<ObjectTable::Outline>& objects = survey_.table.objects;
    const std::size_t known = objects.size();
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto starts = band.starts.begin() + (y - rows.rows.begin);
      for (std::size_t place = starts[0]; place < starts[1]; ++place) {
        Run& run = band.runs[place];
        const auto label = static_cast<std::int64_t>(band.values[place]);
        run.object = survey_.places_.try_emplace(label, objects.size()).first->second;
        if (run.object == objects.size()) objects.push_back({label});
        const std::int64_t size = run.size();
        objects[run.object].merge({label,
                                   static_cast<std::uint64_t>(size),
                                   {size * (run.begin + run.end - 1) / 2, size * y, size * z_},
                                   {{{run.begin, run.end}, {y, y + 1}, {z_, z_ + 1}}}});
      }
    }
    check_object_count(objects.size());
    // The list grows by copying, and is copied once more to be sorted.
    survey_.memory_.take((objects.size() - known) * 3 * sizeof objects[0] + 2 * sizeof(KeptRuns),
                         "measuring its objects");
    band.values = std::vector<std::uint64_t>();
    survey_.runs_[{z_, rows.rows.begin}] = {std::move(band), survey_.spill_};
  }

  ObjectSurvey& survey_;
  int z_;
  RunFinder finder_;
};

class ObjectSurvey::IntensitySink final : public BandSink<RunIntensities> {
 public:
  IntensitySink(ObjectSurvey& survey, int z, int first_channel, double scale,
                const std::optional<WideNumbers>& wide)
      : survey_(survey),
        z_(z),
        first_channel_(static_cast<std::size_t>(first_channel)),
        scale_(scale),
        finder_{{}, wide} {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    if (shape.size() != survey_.size_)
      throw RunError("its labels are {}x{}, and the image to measure is {}x{}", survey_.size_.width,
                     survey_.size_.height, shape.width, shape.height);
    finder_.nodata = nodata;
    colors_ = static_cast<std::size_t>(shape.format.color_channels());
    ObjectTable& table = survey_.table;
    while (table.intensities.size() < first_channel_ + colors_) {
      survey_.memory_.take(2 * table.objects.size() * sizeof(ObjectTable::Intensity),
                           "measuring its objects");
      table.intensities.emplace_back(table.objects.size());
    }
    return {RunFinder::band_rows(shape),
            static_cast<std::size_t>(shape.width) * (sizeof(Run) + colors_ * sizeof(ObjectTable::Intensity))};
  }

 private:
  RunIntensities prepare(ConstBand rows) const override {
    RunBand band = survey_.runs_.at({z_, rows.rows.begin}).read(survey_.spill_);
    RunIntensities found;
    found.each.reserve(band.runs.size() * colors_);
    const int step = rows.shape.format.channels();
    with_numbers(finder_, rows.shape.format.type, [&]<class Number>(Number, auto is_valid) {
      for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
        for (const Run& run : band.row(y).runs) {
          for (std::size_t c = 0; c < colors_; ++c) {
            ObjectTable::Intensity own;
            const Number* sample = rows.row<Number>(y) + c;
            for (int x = run.begin; x < run.end; ++x) {
              if (!is_valid(sample[x * step])) continue;
              const double value = static_cast<double>(sample[x * step]) / scale_;
              own = {own.count + 1, std::min(own.least, value), std::max(own.greatest, value),
                     own.sum + value};
            }
            found.each.push_back(own);
          }
        }
      }
    });
    found.runs = std::move(band.runs);
    return found;
  }

  void take(ConstBand /*rows*/, RunIntensities found) override {
    for (auto next = found.each.begin(); const Run& run : found.runs) {
      for (std::size_t c = 0; c < colors_; ++c)
        survey_.table.intensities[first_channel_ + c][run.object].merge(*next++);
    }
  }

  ObjectSurvey& survey_;
  int z_;
  std::size_t first_channel_;
  double scale_;
  RunFinder finder_;
  std::size_t colors_ = 1;
};

void ObjectSurvey::take_labels(int z, const Feed& feed, const std::optional<WideNumbers>& wide) {
  LabelSink sink(*this, z, wide);
  feed(sink);
}

void ObjectSurvey::take_intensities(int z, int first_channel, double scale, const Feed& feed,
                                    const std::optional<WideNumbers>& wide) {
  IntensitySink sink(*this, z, first_channel, scale, wide);
  feed(sink);
}

ObjectTable ObjectSurvey::finish() {
  std::vector<std::uint32_t> order(table.objects.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t place) { return table.objects[place].label; });
  const auto rearrange = [&](auto& list) {
    const auto before = list;
    std::ranges::transform(order, list.begin(), [&](std::uint32_t place) { return before[place]; });
  };
  rearrange(table.objects);
  std::ranges::for_each(table.intensities, rearrange);
  return std::move(table);
}

}  // namespace imgfilt

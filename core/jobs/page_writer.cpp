#include "core/jobs/page_writer.h"

namespace imgfilt {

PageWriter::PageWriter(Task task, Encoder& encoder, MemoryLease& memory,
                       std::function<void(const Losses&)> report)
    : task_(std::move(task)), encoder_(encoder), memory_(&memory), report_(std::move(report)) {}

Delivery PageWriter::begin_frame(const Shape& shape, std::optional<float> nodata) {
  const Graph& graph = task_.graph;
  Edit& edit = task_.edit;
  edit.result = shape;
  edit.meaning = graph.meaning();
  edit.nodata = edit.meaning.wide ? std::nullopt : nodata;  // wide numbers keep the value that they had
  Header header = output_header(task_.header, edit, task_.format);
  const bool loses_floats = shape.format.type == SampleType::f32 && is_integer(header.shape.format.type);
  if (loses_floats && edit.meaning.needs_floats)
    throw RunError(
        fmt::format("the result has fractions or can be negative, and {} holds no floats", task_.format.name),
        Hint::write_floats);
  // Floats that the filters made from integers are meant to be clipped.
  watches_range_ =
      loses_floats && (task_.header.shape.format.type == SampleType::f32 || edit.meaning.is_unscaled);
  floats_.begin_frame(shape, nodata);
  // A filter may have made indices that the palette lacks, so those get black.
  if (!header.palette.empty() && edit.meaning.fidelity > Fidelity::moved)
    header.palette.resize(std::max<std::size_t>(header.palette.size(), 256), {0, 0, 0, 65535});
  report_(header.losses);

  alpha_change_ = edit.result.format.has_alpha() ? alpha_change(task_.header, header) : AlphaChange::none;
  if (header.shape != edit.result || alpha_change_ != AlphaChange::none) converted_ = header.shape;
  recoloring_ = recoloring_for(task_.header, edit, task_.format);
  recolored_ = shape.with({header.meaning.color_space.is_linear ? SampleType::f32 : shape.format.type,
                           shape.format.color == Color::cmyk ? Color::rgb : shape.format.color});
  converter_ = converter_for(task_.header, edit, header);
  // Count the memory for the encoded rows, and for each converted copy of them.
  std::size_t row_bytes = converted_ ? Image::stride_for(header.shape) : 0;
  if (recoloring_) row_bytes += Image::stride_for(recolored_);
  header.shape.format.type = header.stored_type().carrier();
  const int block_rows = encoder_.begin_page(header, memory_);
  // The encoder's working copy counts if it is too large for a thread's reserve.
  row_bytes += (1 + (converter_ ? 1 : 0) + (block_rows > default_block_rows(header.shape) ? 1 : 0)) *
               Image::stride_for(header.shape);
  if (Band target = encoder_.in_memory();
      target.data != nullptr && !recoloring_ && !converted_ && !converter_) {
    target.shape = shape;  // the array does not know what its channels are
    return {.in_memory = target};
  }
  return {block_rows, row_bytes};
}

Block PageWriter::encode(ConstBand rows) const {
  if (watches_range_) floats_.encode(rows);
  Image ready;
  const auto change = [&](const Shape& shape, const auto& fill) {
    Image next(shape, rows.rows.size());
    fill(next.as_rows(rows.rows));
    rows = (ready = std::move(next)).as_rows(rows.rows);
  };
  if (recoloring_) change(recolored_, [&](Band target) { recoloring_(rows, target); });
  if (converted_ && (rows.shape != converted_ || alpha_change_ != AlphaChange::none))
    change(*converted_, [&](Band target) {
      convert_rows(rows, target, alpha_change_, task_.edit.background.value_or(kWhitePaper));
    });
  if (converter_) {
    const StoredType own = StoredType::of(rows.shape.format.type);
    change(rows.shape.with({converter_->type.carrier(), rows.shape.format.color}), [&](Band target) {
      const auto [clamped, rounded] = converter_->store(
          rows, own.exceeds_f32() ? carried_type(task_.header, task_.edit.meaning) : own, target);
      clamped_ += clamped;
      rounded_ += rounded;
    });
  }
  Block block = encoder_.encode(rows);
  block.converted = std::move(ready);
  return block;
}

void PageWriter::write(ConstBand rows, const Block& block) {
  encoder_.write(recoloring_ || converted_ || converter_ ? block.converted.as_rows(rows.rows) : rows, block);
}

void PageWriter::end_frame() {
  const Meaning& input = task_.header.meaning;
  if (!input.is_light() && floats_.is_mostly_beyond_white())
    throw RunError(
        "its numbers lie mostly beyond 0..1, which is all that {} can show; add the filter stretch",
        task_.format.name);
  if (input.kind == Meaning::Kind::measurement && floats_.is_too_faint())
    throw RunError("its numbers are so small that {} would show them all as black; add the filter stretch",
                   task_.format.name);
  Losses late;
  if (input.is_light() && floats_.has_highlights())
    late.push_back({"its highlights above white are clipped; to keep them, add the filter normalize",
                    Severity::appearance});
  if (alpha_change_ == AlphaChange::straighten && task_.page.has_light_without_alpha)
    late.push_back(
        {fmt::format("{} has straight alpha, which hides its light where alpha is 0", task_.format.name),
         Severity::data});
  if (!converter_) return report_(late);
  const StoredType type = converter_->type;
  if (task_.edit.meaning.kind == Meaning::Kind::labels && clamped_ + rounded_ > 0)
    throw RunError(fmt::format("it has labels that {} cannot hold", name_of(type)), Hint::choose_wider_type);
  if (clamped_ > 0) {
    const auto [zero, scale] = converter_->scale;
    late.push_back({fmt::format("values outside the range of {}, {:.10g} to {:.10g}, are clamped",
                                name_of(type), zero + scale * type.least(), zero + scale * type.greatest()),
                    Severity::data, Hint::choose_wider_type, clamped_});
  }
  // Every filter rounds its results to the input's precision, which is no loss.
  const StoredType read = task_.header.stored_type();
  const bool keeps_units =
      task_.edit.result.format.type == task_.header.shape.format.type || task_.edit.meaning.full_scale;
  const bool is_coarser =
      type.kind == StoredType::Kind::real
          ? type != read
          : read.kind == StoredType::Kind::real || task_.header.stored_scale != converter_->scale;
  if (rounded_ > 0 && type == kBit) {
    late.push_back(
        {"greys become black or white", Severity::appearance, Hint::make_black_and_white, rounded_});
  } else if (rounded_ > 0 && !type.is_packed() && (is_coarser || !keeps_units)) {
    late.push_back(
        {fmt::format("values are rounded to {}", name_of(type)), Severity::data, Hint::none, rounded_});
  }
  report_(late);
}

}  // namespace imgfilt
